"""The length of a vector of up to three signals."""

from .._viper import const, micropython, ptr16, ptr32
from ..engine.context import frame_count
from ..fixedpoint.sqrt import root
from . import Formula, saturated

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan

_PLACE = const(0)  # the words of each input
_ZERO = const(1)
_MOST_QUARTERS = const(0x3FFF0000)  # beyond this, the length would round to 65535 or more


@micropython.viper
def _length(inputs: ptr32, wide: ptr16, frame: int, count: int) -> int:
    """Whole counts, right to 0.5 + 0.007%; 65536 if too long. Squares are summed in quarters."""
    quarters = odd = 0
    for given in range(0, 2 * count, 2):
        value = (wide[frame + inputs[given + _PLACE]] + 32768 & 65535) - inputs[given + _ZERO]
        odd += value & 1
        quarters += (value >> 1) * (value + 1 >> 1)
        if quarters > _MOST_QUARTERS:
            return 65536
    return int(root(quarters, 1)) if quarters >> 28 else int(root(quarters << 2 | odd, 0))


@micropython.viper
def _magnitude(
    ctx: ptr32, inputs: ptr32, wide: ptr16, status: ptr32, count: int, width: int, target: int
):
    for frame in range(int(frame_count(ctx))):
        length = int(_length(inputs, wide, frame * width, count))
        wide[frame * width + target] = int(saturated(status, length - 32768))


class Magnitude(Formula):
    usage, signals = "x, y, z", range(1, 4)

    def never_negative(self, plan: "Plan") -> bool:
        return True

    def build(self, plan: "Plan", wide: "array[int]") -> None:
        inputs = []
        for place in self.inputs:
            inputs += [place, 0 if plan.names[place] in plan.unsigned else 32768]
        plan.step(
            _magnitude, inputs, wide, plan.status, len(self.inputs), len(plan.names), self.output
        )
