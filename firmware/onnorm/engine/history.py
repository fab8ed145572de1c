"""Copies unscaled frames into the history."""

from .._viper import micropython, ptr16, ptr32
from .context import arrival, frame_count, signal_count

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .plan import Plan


@micropython.viper
def _copy(frames: ptr16, history: ptr16, place: int, width: int, begin: int, end: int):
    for at in range(begin, end):
        history[at] = frames[place] + 32768 & 65535
        place += width


@micropython.viper
def _store(ctx: ptr32, frames: ptr16, places: ptr32, history: ptr16, width: int):
    """int16 frames to offset binary. Exact."""
    for signal in range(int(signal_count(ctx))):
        begin = int(arrival(ctx, signal))
        _copy(frames, history, places[signal], width, begin, begin + int(frame_count(ctx)))


def build(plan: "Plan") -> None:
    plan.step(_store, plan.frames, plan.places(), plan.history, len(plan.names))
