"""`mad`, the mean absolute deviation, and `crossings`. Both ask what lies above the mean."""

from .._viper import micropython, ptr16, ptr32
from ..engine.context import (
    cell,
    row_count,
    signal_count,
    window_index,
    window_length,
    window_start,
)
from . import COUNTS, Feature
from .averages import averages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan


@micropython.viper
def _mean_deviation(history: ptr16, window: int, start: int, total: int) -> int:
    """mad = 2 * (the sum of the deviations above 0) / window. Exact, then rounded to Q8."""
    level = total // window  # the mean is level + part / window
    part = total - level * window
    above = excess = 0
    for at in range(start, start + window):
        if history[at] > level:
            above += 1
            excess += history[at] - level
    owed = above * part // window  # the sum above the mean is excess - owed - owed_q9 / 2**9
    owed_q9 = (above * part - owed * window << 9) // window
    whole = (excess - owed) // window
    rest_q9 = (excess - owed - whole * window << 9) - owed_q9
    return (whole << 9) + (rest_q9 + (window >> 1)) // window


@micropython.viper
def _crossings(history: ptr16, window: int, start: int, total: int) -> int:
    """Neighbours of which just one lies above the mean. Exact."""
    level = total // window
    count = 0
    before = level - history[start]  # negative above the mean
    for at in range(start + 1, start + window):
        now = level - history[at]
        count -= (before ^ now) >> 31
        before = now
    return count


@micropython.viper
def _about_mean(ctx: ptr32, history: ptr16, totals: ptr32, table: ptr32, column: int, mad: int):
    window = int(window_length(ctx))
    for row in range(int(row_count(ctx))):
        for signal in range(int(signal_count(ctx))):
            start, to = int(window_start(ctx, row, signal)), int(cell(ctx, row, signal)) + column
            total = totals[int(window_index(ctx, row, signal))]
            if mad:
                table[to] = int(_mean_deviation(history, window, start, total))
            else:
                table[to] = int(_crossings(history, window, start, total))


class AboutMean(Feature):
    def __init__(self, name: str, numbers: "list[tuple[int, int]]", plan: "Plan") -> None:
        super().__init__(name, numbers, plan)
        if name == "crossings":
            self.bits, self.power, self.floor = 0, 0, COUNTS

    @staticmethod
    def build(plan: "Plan", features: "list[Feature]") -> None:
        totals, _ = plan.need(averages)
        for feature in features:
            mad = int(feature.name == "mad")
            plan.step(_about_mean, plan.history, totals, plan.table, feature.column, mad)
