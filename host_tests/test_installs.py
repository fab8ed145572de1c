"""Each way to install onnorm: on a board without our command, and on a computer."""

import ast
import os
import runpy
import subprocess
import sys
import venv
import zipfile
from importlib.metadata import PathDistribution, distribution
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement

import onnorm
from onnorm_host.compiler.program import Program
from onnorm_host.deploy import build, installs, selftest
from onnorm_host.deploy.package import plain, sources
from onnorm_host.sim import Playback
from support import ROOT

MODULES = sorted(path.relative_to(ROOT / "firmware") for path in ROOT.glob("firmware/**/*.py"))
CONFIG = '{"window": 16, "hop": 4, "warmup": 2, "features": ["min", "std", "10Hz"]}'
SELF_TEST = plain(Path(selftest.__file__).read_text()) + f"print(self_test({CONFIG!r}, 96))"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "arch, number",
    [("armv6m", 4), ("xtensawin", 10)]
    + [pytest.param(*pair, marks=pytest.mark.soak) for pair in [("armv7emsp", 7), ("rv32imc", 11)]],
)
def test_the_package_compiles(arch, number):
    compiled = build(arch)
    assert sorted(compiled) == sorted(f"lib/{path.with_suffix('.mpy')}" for path in MODULES)
    program = Program(sources())
    for module in program.modules():
        name, called = module.path, program.entries & set(module.kernels.values())
        native = called or "@micropython.native" in ast.unparse(module.tree)
        header = b"M\x06" + bytes([number << 2 | 3 if native else 0])
        assert compiled[f"lib/{name[:-3]}.mpy"][:3] == header, name


def test_builds_without_native_code_have_none():
    assert {data[:3] for data in build("bytecode").values()} == {b"M\x06\x00"}
    assert not any(b"@micropython" in data for data in build(None).values())


def test_package_json_is_up_to_date():
    advice = "run: python -m onnorm_host.deploy.installs mip"
    assert (ROOT / "package.json").read_text() == installs.package_json(), advice


def test_the_manifest_freezes_every_module():
    said = {}

    def package(name, base_path):
        said["modules"] = sorted((ROOT / base_path / name).rglob("*.py"))

    runpy.run_path(ROOT / "manifest.py", {"metadata": said.update, "package": package})
    assert said["modules"] == [ROOT / "firmware" / path for path in MODULES]
    assert said["version"] == onnorm.__version__


@pytest.mark.soak
def test_mip_installs_a_package_that_works(emulated):
    with emulated() as pico:
        mpremote = (sys.executable, "-m", "mpremote", "connect", pico.port)
        run(*mpremote, "mip", "install", "./package.json", cwd=ROOT)
        assert pico.run(SELF_TEST, timeout=600).strip() == str(selftest.self_test(CONFIG, 96))


def test_circup_installs_the_bundle(tmp_path):
    drive = tmp_path / "CIRCUITPY"
    (drive / "lib").mkdir(parents=True)
    (drive / "boot_out.txt").write_text(
        "Adafruit CircuitPython 10.0.0 on 2025-10-01; Raspberry Pi Pico with rp2040\n"
        "Board ID:raspberry_pi_pico\n"
    )
    bundle = run(sys.executable, "-m", "onnorm_host.deploy.installs", "circup", cwd=tmp_path)
    home = {"HOME": str(tmp_path)}  # whose circup has no bundle to download
    for folder in (".local/share", "Library/Application Support"):
        (tmp_path / folder / "circup").mkdir(parents=True)
        (tmp_path / folder / "circup/bundle_config.json").write_text("{}")
    circup = (Path(sys.executable).with_name("circup"), "--offline", "--path", drive)
    run(*circup, "install", bundle.strip(), cwd=tmp_path, env=home)
    installed = {str(path.relative_to(drive)): path.read_bytes() for path in drive.rglob("*.py")}
    assert installed == build(None)  # the files that the emulated CircuitPython runs


def lend(requirements, folder, extra=""):
    """Link what an install would download into `folder`, and nothing of any other extra."""
    for requirement in map(Requirement, requirements or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": extra}):
            found = distribution(requirement.name)
            for top in {path.parts[0] for path in found.files} - {"..", "__pycache__"}:
                if not (folder / top).exists():
                    (folder / top).symlink_to(found.locate_file(top))
            lend(found.requires, folder)


def installed(tmp_path, project, extra=""):
    """The command of a wheel in an environment of its own, and the options to run it with."""
    here = {"cwd": tmp_path, "env": {"PATH": os.environ["PATH"]}}
    pip = sys.executable, "-m", "pip", "--isolated"
    run(*pip, "wheel", "--no-index", "--no-deps", "--no-build-isolation", project, **here)
    venv.create(tmp_path / "venv", symlinks=True)
    [wheel], [site] = tmp_path.glob("*.whl"), tmp_path.glob("venv/lib/*/site-packages")
    [metadata] = [path for path in zipfile.Path(wheel).iterdir() if "dist-info" in path.name]
    lend(PathDistribution(metadata).requires, site, extra)
    run(*pip, "--python", "venv", "install", "--no-index", wheel, **here)
    return tmp_path / "venv/bin/onnorm", here


@pytest.mark.soak
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_plain_install_works_outside_the_checkout(emulated, tmp_path, source):
    command, here = installed(tmp_path, ROOT if source == "wheel" else f"git+{ROOT.as_uri()}")
    run(command, "stream", "--simulate", "--rows=9", "-o", "rows.csv", "--record=raw.csv", **here)
    rows = (tmp_path / "rows.csv").read_text()
    assert run(command, "replay", "raw.csv", **here) == rows and rows.count("\n") == 10
    for extra, arguments in [
        ("emulate", []),
        ("plot", ["raw.csv", "-o", "raw.png"]),
        ("train", ["raw.csv", "-o", "model.json"]),
    ]:
        failed = subprocess.run([command, extra, *arguments], capture_output=True, **here)
        [line] = failed.stderr.decode().splitlines()
        assert failed.returncode == 1 and "pip install" in line and f"[{extra}]" in line
    with emulated(files=build("armv6m")) as pico:
        assert "LSM6DSOX" in run(command, "flash", "--port", pico.port, **here)


@pytest.mark.soak
def test_record_train_flash_and_predict_from_a_wheel(emulated, tmp_path):
    command, here = installed(tmp_path, ROOT, "train")
    paces = {"sit": (1, 40), "walk": (2, 600), "run": (3, 1800)}  # Hz and counts

    def feel(name):
        turns = np.arange(104)[:, None] * paces[name][0] / 104 + np.arange(6) / 7
        counts = paces[name][1] * np.sin(2 * np.pi * turns) + [0, 0, 2049, 0, 0, 0]
        pico.play(Playback(counts.astype(int).ravel().tolist()))

    with emulated(files=build("armv6m")) as pico:
        port = "--port", pico.port
        stream = command, "stream", *port, "--timeout=300"
        run(command, "flash", *port, **here)
        feel("sit")
        keys, terminal = os.openpty()
        recording = *stream, "--record=anna.csv", "--label", *paces
        with subprocess.Popen(recording, stdin=terminal, stdout=subprocess.PIPE, **here) as process:
            for key, name in enumerate(paces, 1):
                feel(name)
                os.write(keys, b"%d" % key)
                assert all(process.stdout.readline() for _ in range(16))
            process.terminate()
        printed = run(command, "train", "anna.csv", "-o", "model.json", **here)
        printed += run(command, "flash", *port, "--config", "model.json", **here)
        print(printed)
        for name in ("walk", "run"):
            feel(name)
            rows = run(*stream, "--rows=6", "--record=raw.csv", "--force", **here)
            assert rows.splitlines()[-1].split(",")[-2] == name
            assert run(command, "replay", "raw.csv", **here) == rows
