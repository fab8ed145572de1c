"""The `onnorm` command. Only the chosen command's module is imported."""

import argparse
import atexit
import gc
import os
import signal
import sys
from importlib import import_module
from typing import NoReturn

from onnorm import __version__

from .console import signals
from .errors import UserError

COMMANDS = {
    "flash": "install onnorm and a config on a board",
    "stream": "show or save a board's rows",
    "pull": "fetch the log of a board that works alone",
    "replay": "run the pipeline over recordings",
    "fit": "freeze a config's constants from recordings",
    "train": "make a model for the board from labelled recordings",
    "plot": "draw a recording and what the pipeline makes of it",
    "doctor": "check a board's wiring, sensor, speed and results",
    "emulate": "run an emulated Pico with a simulated sensor",
    "bench": "time the pipeline",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"onnorm: {message}; see '{self.prog} --help'\n")


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="onnorm", description="Normalized motion features, board and laptop.")
    parser.add_argument("--version", action="version", version=f"onnorm {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if argv[:1] == [name]:
            module = import_module(f".commands.{name}", __package__)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(argv)


def _leave(number: int, _: object) -> NoReturn:
    """Unwind as Ctrl-C does, so that no partial file stays. No later signal cuts that short."""
    for ending in signals.ENDING:
        signal.signal(ending, signal.SIG_IGN)
    raise SystemExit(128 + number)


def main(argv: list[str] | None = None) -> int:
    if argv is None:  # the process is ours; sweeping the libraries' objects is 1/5 of a short run
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    try:
        args = _parse(sys.argv[1:] if argv is None else argv)
        with signals.handled(_leave, signals.ENDING):
            return args.run(args) or 0
    except BrokenPipeError:
        # The reader has what it wanted. Keep the flush at exit from failing again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except UserError as error:
        print(f"onnorm: {error}", file=sys.stderr)
    except FileNotFoundError as error:
        print(f"onnorm: there is no {error.filename or error}; check its name", file=sys.stderr)
    except OSError as error:
        print(f"onnorm: {error}; check the path, its permissions and free space", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1
