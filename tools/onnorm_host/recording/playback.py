"""A recording as the motion that a simulated sensor feels."""

from array import array

from ..errors import UserError
from ..sim.sources import AXES, Playback
from .reader import Recording


def playback(recording: Recording) -> Playback:
    counts, settings = array("h"), recording.settings
    for block in recording.counts():
        counts.frombytes(block.tobytes())
    ranges = settings["accel_range_g"], settings["gyro_range_dps"]
    try:
        return Playback(counts, settings["channels"], ranges)
    except ValueError:
        axes = " ".join(AXES)
        raise UserError(f"{recording.path} has no frames of {axes}; play another file") from None
