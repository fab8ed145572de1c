"""`onnorm doctor`: check a real board's wiring, sensor, speed and results."""

from argparse import ArgumentParser, Namespace

from ..console.notices import printable
from ..errors import UserError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", help="the board's serial port (default: the only board's)")
    parser.add_argument("--board", metavar="NAME", help="a description other than the flashed one")


def run(args: Namespace) -> None:
    from ..deploy import boards
    from ..deploy.doctor import examine
    from ..deploy.target import connect

    board = boards.load(args.board) if args.board else None
    faults = []
    with connect(args.port, board) as target:
        for name, facts, fault in examine(target, board):
            print(printable(f"{'FAIL' if fault else 'ok':5}{name:11}{facts}"), flush=True)
            faults += [fault] if fault else []
    if faults:
        raise UserError(faults[0])
