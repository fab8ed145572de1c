"""The change of a signal from one frame to the next."""

from .._viper import const, micropython, ptr16, ptr32
from ..engine.context import frame_count
from ..fixedpoint.arithmetic import int16
from . import Formula, saturated

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan

_LAST = const(0)  # state: the last sample plus _BIAS, or 0 before the first
_BIAS = const(32769)


@micropython.viper
def _jerk(
    ctx: ptr32, state: ptr32, wide: ptr16, status: ptr32, width: int, source: int, target: int
):
    """Exact, but limited to int16; 0 at the first frame."""
    last = state[_LAST] - _BIAS if state[_LAST] else int(int16(wide[source]))
    for frame in range(int(frame_count(ctx))):
        sample = int(int16(wide[frame * width + source]))
        wide[frame * width + target] = int(saturated(status, sample - last))
        last = sample
    state[_LAST] = last + _BIAS


class Jerk(Formula):
    def build(self, plan: "Plan", wide: "array[int]") -> None:
        state = plan.state(plan.window_state, 1)
        plan.step(_jerk, state, wide, plan.status, len(plan.names), self.inputs[0], self.output)
