"""Where benchmarks run. Each place gives a `Runtime`."""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..deploy.package import SOURCE, build
from ..deploy.repl import BoardError, Repl
from ..deploy.target import Target, connect
from ..errors import UserError

PLACES = ("pico", "pico-viper", "circuitpython", "unix", "cpython")
_SERVER = """
import sys
scope = {}
for line in sys.stdin:
    exec(eval(line), scope)
    print("\\0")
    getattr(sys.stdout, "flush", int)()
"""


@dataclass(frozen=True)
class Runtime:
    """`run` executes code, keeps its variables, and returns what it printed.

    `passes` is how often to repeat a timing, where other programs can disturb it.
    """

    title: str
    run: Callable[[str], str]
    passes: int = 1


def _board(repl: Repl, title: str) -> Runtime:
    def run(code: str) -> str:
        try:
            return repl.run(code, 600)
        except BoardError as error:
            if error.kind == "ImportError" and "onnorm" in error.reason:
                raise UserError("the board has no onnorm; run `onnorm flash` first") from error
            raise

    return Runtime(title, run)


@contextmanager
def on_port(port: str) -> Iterator[Runtime]:
    with connect(port) as target:
        target.repl.soft_reset()
        yield _board(target.repl, f"{target.runtime} on {target.machine}, at {port}")


@contextmanager
def _emulated(image: str, arch: str | None, compiler: str | None = None) -> Iterator[Runtime]:
    from ..emulator import Pico

    with Pico(image, files=build(arch, compiler)) as pico, Repl(pico.port, patience=300) as repl:
        title = f"{Target(repl).runtime} on the emulated Pico (125 MHz, counted cycles)"
        repl.soft_reset()
        yield _board(repl, title + f", built with {compiler}" * bool(compiler))


@contextmanager
def _process(command: list[str], title: str) -> Iterator[Runtime]:
    pipe, environment = subprocess.PIPE, os.environ | {"MICROPYPATH": str(SOURCE.parent)}
    with subprocess.Popen(
        [*command, "-c", _SERVER], stdin=pipe, stdout=pipe, text=True, env=environment
    ) as child:

        def run(code: str) -> str:
            assert child.stdin and child.stdout
            print(ascii(code), file=child.stdin, flush=True)
            lines = []
            while (line := child.stdout.readline()) != "\0\n":
                if not line:
                    raise UserError(f"{title} stopped; see its message above")
                lines.append(line)
            return "".join(lines)

        yield Runtime(f"{title} on this computer ({platform.machine()})", run, 7)


@contextmanager
def at(place: str) -> Iterator[Runtime]:
    """One of `PLACES`."""
    if place == "cpython":
        opened = _process([sys.executable], f"CPython {platform.python_version()}")
    elif place == "unix":
        folders = [str(Path(sys.prefix, "micropython", "bin")), *os.get_exec_path()]
        program = shutil.which("micropython", path=os.pathsep.join(folders))
        if not program:
            raise UserError("there is no `micropython` on PATH; install it, or run `make test`")
        opened = _process([program, "-X", "heapsize=16M"], "unix MicroPython")
    elif place.startswith("pico"):
        opened = _emulated("micropython", "armv6m", place.partition("-")[2] or None)
    else:
        opened = _emulated("circuitpython", None)
    with opened as runtime:
        yield runtime
