"""`onnorm pull`: a board's log, as files."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from .. import outputs
from ..console import progress
from ..console.notices import printable, tell
from ..errors import UserError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", help="the board's serial port (default: the only board's)")
    parser.add_argument(
        "-o", "--output", metavar="FOLDER", type=Path, default="log", help="(default: log)"
    )
    parser.add_argument(
        "--erase", action="store_true", help="empty the board's log, once the files are written"
    )
    parser.add_argument("--timeout", type=float, metavar="S", help="wait this long for an answer")
    outputs.add_force_argument(parser)


def run(args: Namespace) -> None:
    from ..link.log import LogReader
    from ..link.serial_port import SerialPort

    _check(args)
    with closing(LogReader(SerialPort(args.port, args.timeout), args.erase)) as reader:
        with progress.bar("pull", lambda: reader.fetched / max(reader.size, 1)):
            data = reader.fetch()
        if not data:
            raise UserError("the board has no log; start one with `onnorm flash --log`")
        _write(data, args.output, args.force)
        if args.erase and hasattr(os, "sync"):  # ours must be on the disk before the board's goes
            os.sync()
        if args.erase and not reader.erase():
            raise UserError("the board has restarted, so its log is not erased; pull it again")


def _check(args: Namespace) -> None:
    folder: Path = args.output
    if args.timeout is not None and not args.timeout > 0:
        raise UserError(f"--timeout is {args.timeout:g}; give a time above 0 seconds")
    if not folder.exists():
        outputs.check(folder, False)
    elif not folder.is_dir():
        raise UserError(f"{folder} is not a folder; name one after -o")
    else:
        for path in (folder / "events.csv", folder / "trend.csv", *folder.glob("frames-*.csv")):
            outputs.check(path, args.force)


def _write(data: bytes, folder: Path, force: bool) -> None:
    from ..offline.log import Log, write_recording, write_table

    log = Log(data)
    folder.mkdir(exist_ok=True)
    events, trend = log.events(), log.trend()
    write_table(events, folder / "events.csv", force)
    alarms = events.filter(event="alarm")
    lines = {"events.csv": f"{len(events)} events, of which {len(alarms)} are alarms"}
    if len(trend):
        write_table(trend, folder / "trend.csv", force)
        lines["trend.csv"] = f"{len(trend)} rows"
    for name, entries in log.recordings().items():
        lines[name] = f"{write_recording(entries, folder / name, force)} frames"
    for name, line in lines.items():
        print(printable(f"{folder / name}: {line}"))
    for time, start, seconds, _, text in alarms.tail(1).rows():
        print(f"the last alarm, {time or f'{seconds:.0f} s after start {start}'}: {text}")
    if log.damaged:
        tell(f"skipped {log.damaged} damaged entries of the log")
