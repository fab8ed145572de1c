"""`onnorm bench`."""

import argparse
from contextlib import ExitStack
from importlib import import_module
from typing import Any

from .. import outputs
from ..bench.runtimes import PLACES, at, on_port
from ..errors import UserError, require
from ..plot.output import picture_format, save_picture
from ..recording.options import FileOptions, add_file_arguments

SUITES = {
    "summary": "every feature, scaler and preset once, beside ulab",
    "sweep": "the same by window, hop, block, channels and signal",
    "application": "the whole board application, on the emulated Pico",
    "replay": "the host's replay, beside pandas",
    "floats": "the float scalers, beside River and ondil",
    "models": "the largest models of onnorm train, on the emulated Pico",
    "histogram": "the histogram sketch, on the emulated Pico",
    "detector": "the anomaly detector's time and RAM, on the emulated Pico",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    suites = "; ".join(f"{name}: {text}" for name, text in SUITES.items())
    parser.add_argument("suite", nargs="?", choices=SUITES, default="summary", help=suites)
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--on", choices=PLACES, help="where to run (default: pico, emulated)")
    place.add_argument("--port", help="run on your own board, after `onnorm flash`")
    parser.add_argument("--play", metavar="FILE", help="a recording, in place of generated motion")
    parser.add_argument("--plot", metavar="PICTURE", help="draw the summary beside ulab")
    outputs.add_force_argument(parser)
    add_file_arguments(parser)


def _recording(args: argparse.Namespace) -> Any:
    import numpy as np

    from ..bench.signals import FRAMES
    from ..recording.reader import Recording

    recording = Recording(args.play, None, FileOptions.from_args(args), any_rate=True)
    blocks: list[Any] = []
    for block in recording.counts():
        blocks.append(block)
        if sum(map(len, blocks)) >= FRAMES:
            break
    if not blocks or blocks[0].shape[1] != 6:
        raise UserError(f"{args.play} has no frames of six channels; play another file")
    return np.concatenate(blocks)[:FRAMES]


def run(args: argparse.Namespace) -> None:
    if args.plot and args.suite != "summary":
        raise UserError("--plot draws the summary only; leave it out")
    if args.suite not in ("summary", "sweep"):
        if args.on or args.port or args.play:
            raise UserError(f"{args.suite} takes no --on, --port or --play; leave them out")
        import_module(f"..bench.{args.suite}", __package__).run()
        return
    from ..bench import report
    from ..bench.measure import Meter
    from ..bench.signals import signals

    if args.plot:
        picture_format(args.plot)
        outputs.check(args.plot, args.force, [args.play])
        require("matplotlib", "plot")
    frames = signals(_recording(args) if args.play else None)
    place = None if args.port else args.on or "pico"
    with ExitStack() as stack:
        theirs = ours = stack.enter_context(at(place) if place else on_port(args.port))
        meter = Meter(ours, frames)
        print(f"Microseconds per frame through Pipeline.feed: {ours.title}")
        if meter.ram and place != "unix":  # whose machine code lies outside the heap
            print(f"The default pipeline takes {meter.ram:,} bytes of RAM, code included")
        if args.suite == "sweep":
            return report.sweep(meter)
        peer = meter if meter.has_ulab() else None
        if not peer and place == "pico":
            try:
                theirs = stack.enter_context(at("circuitpython"))
                peer = Meter(theirs, frames, peer=True)
            except UserError as error:
                print(f"Without ulab: {error}")
        if peer:
            print(f"ulab: {theirs.title}")
        elif args.plot:
            raise UserError("--plot compares with ulab, which is not here; leave it out")
        pairs = report.summary(meter, peer)
    if args.plot:
        from ..bench.picture import draw

        save_picture(draw(pairs, ours.title, theirs.title), args.plot, args.force)
