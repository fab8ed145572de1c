"""`scale: samples` under any method and policy: frames pass through the table scaler."""

from .._viper import micropython, ptr16, ptr32
from ..engine.context import arrival, frame_count, signal_count
from ..features import COUNTS
from ..fixedpoint.buffers import i32_zeros
from . import table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan


@micropython.viper
def _widen(ctx: ptr32, frames: ptr16, places: ptr32, zeros: ptr32, cells: ptr32, width: int):
    """Each signal's samples, as words in its column."""
    signals, count = int(signal_count(ctx)), int(frame_count(ctx))
    for signal in range(signals):
        place, zero = places[signal], zeros[signal]
        for frame in range(count):
            cells[frame * signals + signal] = (frames[frame * width + place] + 32768 & 65535) - zero


@micropython.viper
def _narrow(ctx: ptr32, cells: ptr32, history: ptr16):
    """Their scores, as offset binary."""
    signals, count = int(signal_count(ctx)), int(frame_count(ctx))
    for signal in range(signals):
        first = int(arrival(ctx, signal))
        for frame in range(count):
            history[first + frame] = cells[frame * signals + signal] + 32768 & 65535


def build(plan: "Plan") -> None:
    count = len(plan.signals)
    cells = i32_zeros(plan.block * count)
    plan.step(_widen, plan.frames, plan.places(), plan.zeros(), cells, len(plan.names))
    table.build(plan, cells, count, plan.signals, [(0, 1, COUNTS)] * count)
    plan.step(_narrow, cells, plan.history)
