"""onnorm replay: the board's pipeline over recordings."""

import argparse
import sys

from .. import config, outputs
from ..console import progress
from ..recording.options import FileOptions, add_file_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="+", help="recordings")
    config.add_config_argument(parser)
    parser.add_argument(
        "-o", "--output", metavar="ROWS.csv", help="a .csv or .parquet file (default: print CSV)"
    )
    outputs.add_force_argument(parser)
    parser.add_argument(
        "--jobs", metavar="N", type=int, default=1, help="files to run at once; -1 for every core"
    )
    add_file_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from ..batch import Batch
    from ..offline.rows import RowsWriter

    outputs.check(args.output, args.force, [*args.files, args.gyro, args.config])
    batch = Batch(args.files, args.config, FileOptions.from_args(args), args.jobs or 1)
    pipeline = batch.pipeline()
    with (
        RowsWriter(
            args.output, pipeline, args.force, batch.files, batch.labels, live=False
        ) as rows,
        progress.bar("replay", batch.progress, wanted=bool(args.output) or not sys.stdout.isatty()),
    ):
        batch.run(rows)
