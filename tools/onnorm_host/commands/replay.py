"""onnorm replay: the board's pipeline over recordings."""

import argparse
import sys

from .. import config, outputs, progress
from ..recording.options import FileOptions, add_file_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="+", help="recordings")
    config.add_config_argument(parser)
    parser.add_argument(
        "-o", "--output", metavar="ROWS.csv", help="a .csv or .parquet file (default: print CSV)"
    )
    outputs.add_force_argument(parser)
    add_file_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from ..replay import open_all, replay_into
    from ..rows import RowsWriter

    outputs.check(args.output, args.force, [*args.files, args.gyro, args.config])
    recordings = open_all(args.files, args.config, FileOptions.from_args(args))
    pipeline = config.build(recordings[0].settings, true_rate_hz=recordings[0].rate_hz)
    work = sum(recording.length for recording in recordings)
    files, labels = len(recordings) > 1, any(recording.labelled for recording in recordings)
    with (
        RowsWriter(args.output, pipeline, args.force, files, labels, live=False) as rows,
        progress.bar("replay", recordings, wanted=bool(args.output) or not sys.stdout.isatty()),
    ):
        for recording in recordings:
            replay_into(rows, recording, work)
