"""`onnorm flash`: put the package, a board description and a config on a board."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path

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
        help="found by its ID, except that an lsm6dso32 must be named",
    )
    parser.add_argument(
        "--address", type=str.lower, choices=["0x6a", "0x6b"], help="if there are two sensors"
    )
    parser.add_argument("--text", action="store_true", help="print numbers, for a serial plotter")
    parser.add_argument(
        "--watchdog", type=float, default=0, metavar="S", help="reset after a hang of 2 to 8 s"
    )
    parser.add_argument("--drive", type=Path, help="the CIRCUITPY drive, if it is not found")
    program = parser.add_mutually_exclusive_group()
    program.add_argument("--main", type=Path, metavar="FILE", help="run your program at power-on")
    program.add_argument("--no-main", action="store_true", help="leave the board's program alone")
    program.add_argument(
        "--package-only", action="store_true", help="install the library; no sensor is needed"
    )
    program.add_argument("--restore", action="store_true", help="put back the program it replaced")


def run(args: Namespace) -> None:
    from ..deploy.install import Job, flash
    from ..deploy.target import connect

    if args.restore:
        with connect(args.port) as target:
            files.restore(target.writable_disk(args.drive), tell)
        return
    if args.package_only:
        with connect(args.port) as target:
            package = target.package()
            files.install_package(target.writable_disk(args.drive), package, tell, _progress)
        print(printable(f"onnorm is in /{files.PACKAGE} on {target.machine}, {target.runtime}"))
        return
    if args.watchdog and not 2 <= args.watchdog <= 8:
        raise UserError(f"--watchdog is {args.watchdog:g}; give 2 to 8 seconds")
    job = Job(
        config.load(args.config).settings,
        args.port,
        boards.load(args.board) if args.board else None,
        args.chip,
        int(args.address, 16) if args.address else None,
        args.text,
        args.watchdog,
        None if args.no_main else _program(args.main) if args.main else files.MAIN,
        args.drive,
    )
    print(printable(flash(job, _progress)))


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
