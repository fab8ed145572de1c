"""`onnorm stream`: a board's rows, live, to the terminal or to files."""

import os
import signal
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from .. import config, outputs
from ..console import signals
from ..console.notices import tell
from ..errors import UserError

if TYPE_CHECKING:
    from ..link import Board


def add_arguments(parser: ArgumentParser) -> None:
    from ..recording.options import add_file_arguments

    source = parser.add_mutually_exclusive_group()
    source.add_argument("--port", help="the board's serial port (default: the only board's)")
    source.add_argument(
        "--simulate",
        nargs="?",
        const="",
        metavar="FILE",
        help="no board: a simulated sensor plays generated motion, or FILE in a loop",
    )
    config.add_config_argument(parser)
    parser.add_argument("--rows", type=int, metavar="N", help="stop after N rows")
    parser.add_argument("-o", "--output", metavar="ROWS.csv", help="write the rows to a file")
    parser.add_argument("--record", metavar="RAW.csv", help="keep the raw frames too")
    parser.add_argument(
        "--label",
        action="extend",
        nargs="+",
        metavar="NAME",
        help="label the recording with the first NAME; keys switch to the others",
    )
    learning = parser.add_mutually_exclusive_group()
    learning.add_argument(
        "--relearn", action="store_true", help="make the board learn a new baseline"
    )
    learning.add_argument(
        "--teach",
        nargs="?",
        const=0,
        type=int,
        metavar="S",
        help="take the next S seconds, or a minute, as one more healthy state",
    )
    parser.add_argument("--timeout", type=float, metavar="S", help="wait this long for an answer")
    outputs.add_force_argument(parser)
    add_file_arguments(parser)


def run(args: Namespace) -> None:
    from ..link.capture import Capture
    from ..link.keys import Labels, keyboard
    from ..link.view import View, summary
    from ..offline.rows import RowsWriter
    from ..recording.raw import RawWriter

    _check(args)
    watching = sys.stdout.isatty()
    labels = Labels(args.label) if args.label else None
    with ExitStack() as stack:
        board = stack.enter_context(_connect(args, watching))
        stopped = stack.enter_context(_between_packets())
        raw = rows = None
        if args.record:
            raw = stack.enter_context(RawWriter(args.record, board.pipeline, args.force))
        if args.output or not watching:
            writer = RowsWriter(args.output, board.pipeline, args.force, labels=bool(labels))
            rows = stack.enter_context(writer)
        capture = Capture(rows, raw, args.rows)
        pressed = stack.enter_context(keyboard()) if labels else str
        if watching:
            from rich.live import Live

            view = View(board, capture, labels)
            live = Live(view, auto_refresh=False, redirect_stderr=sys.stderr.isatty())
            stack.enter_context(live)
        drawn = 0.0
        while not capture.done and not stopped():
            if labels:
                for key in pressed():
                    labels.press(key)
                if labels.current != capture.label:
                    if capture.label and not watching:
                        tell(f"label: {labels.current}")
                    capture.set_label(labels.current)
            capture.take(board.poll())
            if watching and time.monotonic() - drawn > 0.1:
                live.refresh()
                drawn = time.monotonic()
    tell(f"{capture.count} rows, {summary(board)}")


def _check(args: Namespace) -> None:
    """Refuse all that can be known without the board, before it or any file is touched."""
    from ..offline import rows
    from ..recording.options import FileOptions

    if args.rows is not None and args.rows < 1:
        raise UserError(f"--rows is {args.rows}; give 1 or more, or leave it out")
    if args.timeout is not None and not args.timeout > 0:
        raise UserError(f"--timeout is {args.timeout:g}; give a time above 0 seconds")
    if args.teach is not None and not 0 <= args.teach <= 10**7:
        raise UserError(f"--teach is {args.teach}; give 1 to 10,000,000 seconds, or no number")
    if args.label and not args.record:
        raise UserError("--label names the frames of a recording; add --record RAW.csv")
    if args.label and not all(name.strip() for name in args.label):
        raise UserError("a --label is empty; give each a name")
    if not args.simulate and FileOptions.from_args(args) != FileOptions():
        raise UserError("the options for reading a file need one to play; add --simulate FILE")
    if args.record and rows.is_parquet(args.record):
        raise UserError("a recording is CSV; end the name after --record with .csv")
    inputs = [args.simulate, args.gyro, args.config]
    outputs.check(args.record, args.force, inputs)
    rows.check(args.output, args.force, inputs)
    if args.record and args.output:
        taken = map(os.path.realpath, (args.output, rows.journal(args.output)))
        if os.path.realpath(args.record) in taken:
            raise UserError(f"-o and --record both write {args.record}; give each its own file")


def _connect(args: Namespace, watching: bool) -> "Board":
    from ..link import Board, connect

    options = {"record": bool(args.record), "relearn": args.relearn, "teach": args.teach}
    if args.simulate is None:
        return connect(args.port, args.config, args.timeout, **options)
    from ..link.simulated import simulate
    from ..recording.options import FileOptions

    paced = watching or not args.rows  # a set number of rows for a program need not wait
    return Board(
        simulate(args.simulate, args.config, FileOptions.from_args(args), paced), **options
    )


@contextmanager
def _between_packets() -> Iterator[Callable[[], bool]]:
    """Hold back the signals that end a command, so that both files end whole and at one frame.

    A second Ctrl-C gets in.
    """
    caught: list[int] = []
    terminals = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def note(number: int, _: object) -> None:
        if caught and number == signal.SIGINT:
            raise KeyboardInterrupt
        caught.append(number)
        for descriptor in terminals:
            if not os.isatty(descriptor):  # it has been closed, and a write to it would fail
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)

    with signals.handled(note, (signal.SIGINT, *signals.ENDING)):
        yield lambda: bool(caught)
