"""onnorm fit: a config with its constants frozen from recordings."""

import argparse

from .. import config, outputs
from ..console import notices, progress
from ..recording.options import FileOptions, add_file_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="+", help="recordings of normal use")
    config.add_config_argument(parser, required=True)
    parser.add_argument(
        "-o", "--output", metavar="FITTED.json", required=True, help="the config to write"
    )
    parser.add_argument(
        "--teach", action="store_true", help="keep the states of a fitted config, and add these"
    )
    outputs.add_force_argument(parser)
    add_file_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from ..batch import Batch
    from ..offline.fitting import fit, passes

    outputs.check(args.output, args.force, [*args.files, args.gyro])
    batch = Batch(args.files, args.config, FileOptions.from_args(args))
    with progress.bar("fit", batch.progress, passes(batch.settings)):
        fitted = fit(batch.settings, batch.recordings, notices.tell, args.teach)
    config.save(fitted, args.output, args.force)
    notices.tell(f"wrote {args.output}, with fingerprint {config.build(fitted).fingerprint}")
