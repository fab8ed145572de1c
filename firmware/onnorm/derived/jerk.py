"""The change of a signal from one frame to the next."""

from .._viper import micropython, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan
    from . import Formula


@micropython.viper
def _jerk(
    at: int, change: int, now: ptr32, setup: ptr32, state: ptr32, _, wide: ptr16, status: ptr32
):
    """Exact, but limited to int16; 0 at the first frame. State: the last sample plus one."""
    width = setup[0]
    source = setup[1]
    target = setup[2]
    saturated = 2
    last = state[0] - 1 if state[0] else wide[source] + 32768 & 65535
    end = now[0] * width
    at = 0
    while at - end:
        change = (wide[at + source] + 32768 & 65535) - last
        last += change
        if change + 32768 >> 16:
            change = 32767 ^ change >> 31
            status[saturated] = status[saturated] + 1 & 0x3FFFFFFF
        wide[at + target] = change
        at += width
    state[0] = last + 1


def jerk(plan: "Plan", formula: "Formula", wide: "array[int]") -> None:
    setup = len(plan.names), formula.inputs[0], formula.output
    plan.step(_jerk, setup, plan.state(plan.window_state, 1), plan.spare, wide, plan.status)
