"""Copies unscaled frames into the history."""

from .._viper import micropython, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from .plan import Plan


@micropython.viper
def _store(
    left: int, past: int, now: ptr32, layout: ptr32, _, frames: ptr16, history: ptr16, __
):  # fmt: skip
    """int16 frames to offset binary, one run for each signal. Exact."""
    width = layout[0]
    end = now[1] + now[0]
    signal = 0
    while signal < now[4]:
        signal += 1
        past = layout[signal]
        left = now[0]
        while left:
            past += width
            history[end - left] = frames[past - width] + 32768 & 65535
            left -= 1
        end += now[5]


def build(plan: "Plan", frames: "array[int] | None", layout: "list[int]") -> None:
    """`layout` is the width of a frame, then each signal's place in it."""
    plan.step(_store, layout, None, frames, plan.history)
