"""The length of a vector of up to three signals."""

from .._viper import micropython, ptr16, ptr32
from ..fixedpoint.sqrt import root

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan
    from . import Formula


@micropython.viper
def _magnitude(
    value: int, quarters: int, now: ptr32, setup: ptr32, _, __, wide: ptr16, status: ptr32
):
    """Whole counts, right to 0.5 + 0.007%, and at most 65535. Squares are summed in quarters.

    `setup` is the frame's width, the output's place, the end of the list, then each input's place
    and zero.
    """
    saturated = 2
    at = 0
    end = now[0] * setup[0]
    while at - end:
        quarters = odd = 0
        given = 3
        while given - setup[2] and not quarters >> 30:
            value = (wide[at + setup[given]] + 32768 & 65535) - setup[given + 1]
            odd += value & 1
            quarters += (value >> 1) * (value + 1 >> 1)
            given += 2
        if quarters > 0x3FFF0000:
            value = 65535
            status[saturated] = status[saturated] + 1 & 0x3FFFFFFF
        elif quarters >> 28:
            value = int(root(quarters, 1))
        else:
            value = int(root(quarters << 2 | odd, 0))
        wide[at + setup[1]] = value - 32768
        at += setup[0]


def magnitude(plan: "Plan", formula: "Formula", wide: "array[int]") -> None:
    setup = [len(plan.names), formula.output, 3 + 2 * len(formula.inputs)]
    for place in formula.inputs:
        setup += [place, 0 if plan.names[place] in plan.unsigned else 32768]
    plan.step(_magnitude, setup, None, plan.spare, wide, plan.status)
