"""onnorm plot: a recording, and what the pipeline makes of it."""

import argparse
from pathlib import Path

from .. import config, outputs
from ..console import progress
from ..console.notices import printable
from ..errors import UserError, require
from ..plot.output import add_picture_arguments, picture_format, save_picture
from ..recording.options import FileOptions, add_file_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a recording, or the trend.csv of onnorm pull")
    add_options(parser)


def add_options(parser: argparse.ArgumentParser) -> None:
    config.add_config_argument(parser)
    add_picture_arguments(parser)
    parser.add_argument("--show", metavar="A,B", default="", help="signals to draw (default: all)")
    parser.add_argument("--start", metavar="S", type=float, default=0, help="draw from this second")
    parser.add_argument("--end", metavar="S", type=float, help="draw up to this second")
    add_file_arguments(parser)


def run(args: argparse.Namespace) -> None:
    output = args.output or f"{Path(args.file).stem}.png"
    picture_format(output)
    outputs.check(output, args.force, [args.file, args.gyro, args.config])
    if not 0 <= args.start < (float("inf") if args.end is None else args.end):
        raise UserError(
            "--start and --end leave nothing to draw; give 0 <= start < end, in seconds"
        )
    require("matplotlib", "plot")
    from ..plot.draw import draw
    from ..plot.gather import Survey, passes
    from ..plot.trend import draw_trend, is_trend
    from ..recording.reader import Recording

    show = args.show.replace(",", " ").split()
    if Path(args.file).is_file() and is_trend(args.file):
        if args.config:
            raise UserError("a trend holds rows, not frames, so no config applies; drop --config")
        save_picture(draw_trend(args.file, show, args.start, args.end), output, args.force)
    else:
        recording = Recording(args.file, args.config, FileOptions.from_args(args))
        with progress.bar("plot", lambda: recording.progress, passes(recording.settings)):
            save_picture(draw(Survey(recording, show, args.start, args.end)), output, args.force)
    print(printable(output))
