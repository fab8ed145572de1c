"""`scale: samples` under any method and policy: frames pass through the table scaler."""

from .._viper import micropython, ptr16, ptr32
from ..features import COUNTS
from ..fixedpoint.buffers import i32_zeros
from . import table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan


@micropython.viper
def _widen(cell: int, source: int, now: ptr32, setup: ptr32, _, frames: ptr16, cells: ptr32, __):
    """`setup` is the width of a frame, each signal's place in it, and then each one's zero."""
    signals = now[4]
    width = setup[0]
    end = now[0] * signals
    signal = 0
    while signal < signals:
        place = setup[signal + 1]
        zero = setup[signal + 1 + signals]
        cell = source = 0
        while cell - end:
            cells[cell + signal] = (frames[source + place] + 32768 & 65535) - zero
            cell += signals
            source += width
        signal += 1


@micropython.viper
def _narrow(cell: int, left: int, now: ptr32, _, __, cells: ptr32, history: ptr16, ___):
    signals = now[4]
    signal = 0
    while signal < signals:
        end = now[5] * signal + now[1] + now[0]
        left = now[0]
        cell = 0
        while left:
            history[end - left] = cells[cell + signal] + 32768 & 65535
            cell += signals
            left -= 1
        signal += 1


def build(plan: "Plan", frames: "array[int] | None", layout: "list[int]") -> None:
    """`layout` is the width of a frame, then each signal's place in it."""
    cells = i32_zeros(plan.block * len(plan.signals))
    zeros = [0 if name in plan.unsigned else 32768 for name in plan.signals]
    plan.step(_widen, layout + zeros, None, frames, cells)
    table.build(plan, cells, plan.signals, [(0, 1, COUNTS)] * len(plan.signals))
    plan.step(_narrow, plan.spare, None, cells, plan.history)
