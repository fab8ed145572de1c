"""`onnorm emulate`: a Pico with a simulated sensor, on a serial port of this computer."""

import signal
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from .. import config
from ..console.notices import tell
from ..errors import UserError
from ..recording.options import FileOptions, add_file_arguments
from ..sim import MODELS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--image",
        metavar="UF2",
        help="a Pico's firmware, or micropython (default) or circuitpython",
    )
    parser.add_argument(
        "--play", metavar="FILE", help="a recording for the sensor to play in a loop"
    )
    parser.add_argument(
        "--chip", type=str.lower, choices=[*MODELS, "none"], default="lsm6dsox", help="the sensor"
    )
    config.add_config_argument(parser)
    add_file_arguments(parser)


def run(args: Namespace) -> None:
    from ..emulator.pico import Pico
    from ..recording.playback import playback
    from ..recording.reader import Recording

    options = FileOptions.from_args(args)
    if not args.play and (args.config or options != FileOptions()):
        raise UserError("--config and the file options describe a recording; add --play FILE")
    recording = args.play and Recording(args.play, args.config, options, any_rate=True)
    source = playback(recording) if recording else None
    named = f" --chip {args.chip}" if source and args.chip != "none" else ""  # it may never rest
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sensor = args.chip != "none" and {"model": args.chip}
    with suppress(KeyboardInterrupt), Pico(args.image, source, sensor=sensor) as pico:
        print(pico.port, flush=True)
        step = f"onnorm flash --port {pico.port}{named}"
        tell(f"running until Ctrl-C; in another terminal, run: {step}")
        pico.wait()
