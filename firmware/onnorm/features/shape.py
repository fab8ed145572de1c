"""`skew` and `kurtosis`, in Q12: the means of z**3 and z**4, with z = (x - mean) / std in Q9.

No sample lies over 64 sigma out, so |z| <= 2**15, and the squares sum to window * 2**18. Each
square is split at bit 15, which keeps the sums of third and fourth powers below 2**31.
"""

from .._viper import micropython, ptr16, ptr32
from ..engine.context import (
    cell,
    row_count,
    signal_count,
    window_index,
    window_length,
    window_start,
)
from ..fixedpoint.arithmetic import excess_bits, shifted
from . import Feature
from .averages import averages
from .deviations import deviations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan


@micropython.viper
def _standardized(sample: int, centre: int, shift: int, inverse: int) -> int:
    return ((sample << 14) - centre >> shift) * inverse + 16384 >> 15


@micropython.viper
def _skew(history: ptr16, start: int, window: int, centre: int, shift: int, inverse: int) -> int:
    cubes = 0
    for at in range(start, start + window):
        z = int(_standardized(history[at], centre, shift, inverse))
        square = z * z
        cubes += z * (square >> 15) + (z * (square & 32767) >> 15)
    return (cubes + window) // window


@micropython.viper
def _kurtosis(
    history: ptr16, start: int, window: int, centre: int, shift: int, inverse: int
) -> int:
    coarse = fine = 0  # the fourth powers sum to coarse * 2**6 + fine
    for at in range(start, start + window):
        z = int(_standardized(history[at], centre, shift, inverse))
        high, low = z * z >> 15, z * z & 32767
        coarse += high * high
        fine += (high << 1) * low + (low * low >> 15) >> 9
    whole = coarse // window
    return (whole << 6) + ((coarse - whole * window << 6) + fine) // window


@micropython.viper
def _shape(
    ctx: ptr32, history: ptr16, means: ptr32, stds: ptr32, table: ptr32, column: int, fourth: int
):
    window = int(window_length(ctx))
    for row in range(int(row_count(ctx))):
        for signal in range(int(signal_count(ctx))):
            index, start = int(window_index(ctx, row, signal)), int(window_start(ctx, row, signal))
            moment = 0
            if stds[index]:
                shift = int(excess_bits(stds[index], 10))  # brings sigma to 2**8 to 2**10 units
                inverse = (1 << 29) // int(shifted(stds[index], 5 - shift))
                centre = means[index] - (1 << shift >> 1)
                if fourth:
                    moment = int(_kurtosis(history, start, window, centre, shift, inverse))
                else:
                    moment = int(_skew(history, start, window, centre, shift, inverse))
            table[int(cell(ctx, row, signal)) + column] = moment


class Shape(Feature):
    bits, power = 12, 0

    @staticmethod
    def build(plan: "Plan", features: "list[Feature]") -> None:
        (_, means), stds = plan.need(averages), plan.need(deviations)
        for feature in features:
            fourth = int(feature.name == "kurtosis")
            plan.step(_shape, plan.history, means, stds, plan.table, feature.column, fourth)
