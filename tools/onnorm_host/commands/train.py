"""onnorm train: from labelled recordings to a config with a model."""

import argparse
import os

from .. import config, outputs
from ..console import notices, progress
from ..errors import UserError, require
from ..plot.output import picture_format, save_picture
from ..recording.options import FileOptions, add_file_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", metavar="FILE", nargs="+", help="labelled recordings")
    add("-o", "--output", metavar="MODEL.json", required=True, help="the config to write")
    config.add_config_argument(parser)
    add("--group", metavar="REGEX", help=r"the person or session in a file's name, such as 's\d+'")
    labels = parser.add_mutually_exclusive_group().add_argument
    labels("--label-from", choices=("name", "folder"), help="label each file as a whole")
    labels("--labels", metavar="SPANS.csv", help="a table of file, start, end and label")
    add("--events", action="store_true", help="for one-shot gestures: a row for each movement")
    add("--other", metavar="LABEL", help="with --events, the class of all that is no gesture")
    add("--any-way-up", action="store_true", help="for a sensor that may be worn at any angle")
    add("--steady", metavar="N", type=int, default=1, help="average the model over N rows")
    add("--plot", metavar="PICTURE", help="draw the confusion matrix")
    outputs.add_force_argument(parser)
    add_file_arguments(parser)


def run(args: argparse.Namespace) -> None:
    fixed = _checked(args)
    from threadpoolctl import threadpool_limits

    from ..classifier import dataset, report
    from ..classifier.events import Events
    from ..classifier.examples import Sliding
    from ..classifier.search import Trainer

    trainers: list[Trainer] = []
    with (
        progress.bar("train", lambda: sum(trainer.done for trainer in trainers)),
        threadpool_limits(1),  # the matrices are small, and threads only wait for each other
    ):
        options, labelling = FileOptions.from_args(args), (args.label_from, args.labels)
        data = dataset.read(args.files, fixed, options, notices.tell, *labelling, args.group)
        fixed |= data.settings
        given = data, fixed, args.any_way_up
        source = Events(*given, args.other) if args.events else Sliding(*given)
        trainers.append(Trainer(data, fixed, source, args.steady))
        result = trainers[0].run(notices.tell)
    config.save(result.settings, args.output, args.force)
    if args.plot:
        save_picture(report.picture(result), args.plot, args.force)
    print(report.text(result))
    notices.tell(f"wrote {args.output}; install it with: onnorm flash --config {args.output}")


def _checked(args: argparse.Namespace) -> config.Settings:
    """Refuse what can be known before any work. Returns the settings that the user has fixed."""
    from onnorm.models.stored import MOST_STEADY

    if args.labels:  # *.csv also matches the table
        table = os.path.realpath(args.labels)
        args.files = [path for path in args.files if os.path.realpath(path) != table] or args.files
    inputs = [*args.files, args.gyro, args.config, args.labels]
    outputs.check(args.output, args.force, inputs)
    if args.plot:
        picture_format(args.plot)
        outputs.check(args.plot, args.force, inputs)
        if os.path.realpath(args.plot) == os.path.realpath(args.output):
            raise UserError(f"-o and --plot both write {args.plot}; give each its own file")
        require("matplotlib", "plot")
    if not 1 <= args.steady <= MOST_STEADY:
        raise UserError(f"--steady is {args.steady}; give 1 to {MOST_STEADY} rows")
    require("sklearn", "train")
    given, defaults = config.load(args.config), config.load(None).settings
    keys = given.stated | {
        key for key, value in given.settings.items() if value != defaults.get(key)
    }
    if "preset" in keys or (given.given and args.config in config.PRESETS):
        keys |= {"channels", "window", "hop", "derived", "features", "scale"}
    fixed = {key: given.settings[key] for key in keys & set(given.settings) - {"model"}}
    if fixed.get("policy") == "frozen" and "constants" not in fixed:
        raise UserError('"policy" is frozen, but there are no constants; run onnorm fit first')
    args.events |= "trigger" in fixed
    if args.other and not args.events:
        raise UserError("--other names what is no gesture; add --events, or leave it out")
    if args.events and args.steady > 1:
        raise UserError("--steady would mix one gesture with the last; leave it out")
    if args.events and "trigger" not in fixed and "hop" in given.stated:
        raise UserError('the trigger of --events decides when rows come; remove "hop"')
    return fixed
