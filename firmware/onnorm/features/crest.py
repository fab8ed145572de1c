"""`crest`: how many standard deviations the farthest sample lies from the mean."""

from .._viper import micropython, ptr32
from ..engine.context import cell, row_count, signal_count, window_index
from ..fixedpoint.arithmetic import excess_bits, greatest
from . import Feature
from .averages import averages
from .deviations import deviations
from .extrema import extremes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan


@micropython.viper
def _ratio_q12(top: int, bottom: int) -> int:
    """top / bottom in Q12, or 0 if bottom is 0. Both lose low bits until top << 12 fits."""
    shift = int(excess_bits(top, 18))
    return (top >> shift << 12) // (bottom >> shift) if bottom >> shift else 0


@micropython.viper
def _crest(
    ctx: ptr32, lows: ptr32, highs: ptr32, means: ptr32, stds: ptr32, table: ptr32, column: int
):
    """crest = max(high - mean, mean - low) / std, in Q12; right to 1 part in 500."""
    for row in range(int(row_count(ctx))):
        for signal in range(int(signal_count(ctx))):
            window = int(window_index(ctx, row, signal))
            above = (highs[window] << 14) - means[window]
            below = means[window] - (lows[window] << 14)
            crest = int(_ratio_q12(greatest(above, below), stds[window]))
            table[int(cell(ctx, row, signal)) + column] = crest


class Crest(Feature):
    bits, power = 12, 0

    @staticmethod
    def build(plan: "Plan", features: "list[Feature]") -> None:
        lows, highs = plan.need(extremes)
        _, means = plan.need(averages)
        stds = plan.need(deviations)
        plan.step(_crest, lows, highs, means, stds, plan.table, features[0].column)
