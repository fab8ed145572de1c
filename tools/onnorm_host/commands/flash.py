"""`onnorm flash`: put the package, a board description and a config on a board."""

import re
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from onnorm.app import log
from onnorm.config.presets import PRESETS

from .. import config
from ..console.notices import printable, tell
from ..deploy import boards, files
from ..errors import UserError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", help="the board's serial port (default: the only board's)")
    parser.add_argument(
        "--board", metavar="NAME", help=f"a JSON file, or: {', '.join(boards.names())}"
    )
    config.add_config_argument(parser)
    parser.add_argument(
        "--chip",
        type=str.lower,
        choices=boards.CHIP_NAMES,
        metavar="CHIP",
        help="found by its ID and by gravity, unless the sensor is moving",
    )
    parser.add_argument(
        "--address", type=str.lower, choices=boards.ADDRESSES, help="if there are two sensors"
    )
    parser.add_argument(
        "--source", type=Path, metavar="FILE", help="read your own sensor, in place of a chip"
    )
    parser.add_argument(
        "--text", action=BooleanOptionalAction, help="print numbers, for a serial plotter"
    )
    parser.add_argument(
        "--watchdog", type=float, metavar="S", help="reset after a hang of 2 to 8 s; 0 for never"
    )
    parser.add_argument(
        "--compiler", choices=["auto", "viper"], help="auto (at first) gives the fastest build"
    )
    alone = parser.add_argument_group("a board that works alone").add_argument
    alone("--alarm-pin", metavar="GPIO", help="set by an alarm or a dead sensor; off for none")
    alone("--alarm-level", choices=["high", "low"], help="the pin's level then (at first, high)")
    alone(
        "--log",
        nargs="?",
        const="trend",
        choices=["trend", "frames", "off"],
        help="keep events in flash, with a trend of the rows or the raw frames",
    )
    alone("--log-size", type=int, metavar="KB", help=f"its bound (at first, {log.DEFAULT_KB})")
    alone(
        "--log-every", type=int, metavar="S", help=f"between rows (at first, {log.DEFAULT_EVERY_S})"
    )
    parser.add_argument("--drive", type=Path, help="the CIRCUITPY drive, if it is not found")
    program = parser.add_mutually_exclusive_group()
    program.add_argument("--main", type=Path, metavar="FILE", help="run your program at power-on")
    program.add_argument("--stream", action="store_true", help="run onnorm's in place of yours")
    program.add_argument("--no-main", action="store_true", help="leave the board's program alone")
    program.add_argument(
        "--package-only", action="store_true", help="install the library; no sensor is needed"
    )
    program.add_argument("--restore", action="store_true", help="put back the program it replaced")
    parser.epilog = "What you leave out stays as the board has it."


def run(args: Namespace) -> None:
    from ..deploy.install import Job, flash, flash_package
    from ..deploy.target import connect

    if args.drive and not (args.drive / "boot_out.txt").is_file():
        raise UserError(f"{args.drive} has no boot_out.txt; give the CIRCUITPY drive's folder")
    if args.restore:
        _refuse_all_but(args, "restore")
        with connect(args.port) as target:
            files.restore(target.writable_disk(args.drive), tell)
        return
    if args.package_only:
        _refuse_all_but(args, "package_only", "compiler")
    if args.source and (args.chip or args.address):
        raise UserError("--source takes the place of a chip; leave out --chip and --address")
    job = Job(
        config=None if args.config is None else config.load(args.config).settings,
        preset=args.config in PRESETS,
        port=args.port,
        board=boards.load(args.board) if args.board else None,
        chip=args.chip,
        address=int(args.address, 16) if args.address else None,
        source=_program(args.source) if args.source else None,
        options=_options(args),
        main=_program(args.main) if args.main else files.MAIN if args.stream else None,
        no_main=args.no_main,
        drive=args.drive,
    )
    print(printable((flash_package if args.package_only else flash)(job, _progress)))


def _options(args: Namespace) -> dict[str, Any]:
    """The options that were stated, by their keys in /onnorm.json."""
    options: dict[str, Any] = {}
    if args.text is not None:
        options["output"] = "text" if args.text else "binary"
    if args.watchdog is not None:
        if args.watchdog and not 2 <= args.watchdog <= 8:
            raise UserError(f"--watchdog is {args.watchdog:g}; give 2 to 8 seconds, or 0")
        options["watchdog_s"] = args.watchdog
    if args.compiler:
        options["compiler"] = None if args.compiler == "auto" else args.compiler
    return options | _alone_options(args)


def _alone_options(args: Namespace) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if (pin := args.alarm_pin) is not None:
        number = re.fullmatch(r"(?i)(?:GP|GPIO)?(\d{1,3})", pin)
        options["alarm_pin"] = None if pin == "off" else int(number[1]) if number else pin
    if args.alarm_level:
        options["alarm_level"] = int(args.alarm_level == "high")
    if args.log:
        options["log"] = None if args.log == "off" else args.log
    if args.log_size is not None:
        if not 128 <= args.log_size <= 1 << 16:
            raise UserError(f"--log-size is {args.log_size}; give 128 to 65536 KB")
        options["log_kb"] = args.log_size
    if args.log_every is not None:
        if not 10 <= args.log_every <= 86400:
            raise UserError(
                f"--log-every is {args.log_every}; give 10 to 86400 seconds, "
                "since more writes would wear the flash out"
            )
        options["log_every_s"] = args.log_every
    return options


def _refuse_all_but(args: Namespace, mode: str, *used: str) -> None:
    """An option that `mode` would ignore is a mistake."""
    parser = ArgumentParser()
    add_arguments(parser)
    for name, default in vars(parser.parse_args([])).items():
        if name not in ("port", "drive", mode, *used) and getattr(args, name) is not default:
            flags = [f"--{flag.replace('_', '-')}" for flag in (mode, name)]
            raise UserError(f"{flags[0]} has no use for {flags[1]}; leave one of them out")


def _program(path: Path) -> bytes:
    """The file as a board's compiler needs it: UTF-8 with no byte-order mark."""
    import tokenize

    try:
        with tokenize.open(path) as file:
            text = file.read()
        compile(text, path, "exec")
    except (SyntaxError, ValueError) as error:
        raise UserError(f"{path} is not Python in UTF-8: {error}; correct it") from error
    return text.encode()


def _progress(paths: list[str]) -> Iterable[str]:
    from rich.console import Console
    from rich.progress import track

    hidden = not sys.stderr.isatty()
    return track(paths, "Copying", console=Console(stderr=True), transient=True, disable=hidden)
