"""Where tests find the project, real recordings and unix MicroPython."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("ONNORM_DATA", ROOT.parent / "shared" / "data"))
MICROPYTHON = Path(sys.prefix) / "micropython" / "bin" / "micropython"


def real_data(name):
    """The path of a real recording; skips the test where there is none."""
    if not (DATA / name).exists():
        pytest.skip(f"no real recording {name}: set ONNORM_DATA to a folder that has it")
    return DATA / name


def run_micropython(code, timeout=120, heap="64M"):
    """Run `code` on unix MicroPython with the package importable, and return what it printed."""
    if not MICROPYTHON.exists():
        pytest.skip("no unix MicroPython: `make test` installs it")
    done = subprocess.run(
        [MICROPYTHON, "-X", f"heapsize={heap}"],
        input=code,
        env={"MICROPYPATH": f"{ROOT / 'firmware'}:{ROOT / 'host_tests'}"},
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout
