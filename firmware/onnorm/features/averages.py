"""Each window's sum and mean, from an exact running sum. Nothing drifts."""

from .._viper import const, micropython, ptr16, ptr32
from ..engine.context import (
    row_count,
    signal_count,
    slides,
    window_index,
    window_length,
    window_start,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan

SUM_WORDS = const(3)  # of state for each signal: the sum, then two for `deviations`


@micropython.viper
def _total(history: ptr16, begin: int, end: int) -> int:
    total = 0
    for at in range(begin, end):
        total += history[at]
    return total


@micropython.viper
def nearest_count(total: int, window: int) -> int:
    """The mean, rounded to a whole count."""
    return (total + (window >> 1)) // window


@micropython.viper
def _sums(ctx: ptr32, state: ptr32, history: ptr16, totals: ptr32, means: ptr32):
    """A sum is below 2**28, and a mean is rounded to Q14."""
    window = int(window_length(ctx))
    for row in range(int(row_count(ctx))):
        hop = int(slides(ctx, row))
        for signal in range(int(signal_count(ctx))):
            start, at = int(window_start(ctx, row, signal)), signal * int(SUM_WORDS)
            if hop:
                state[at] += int(_total(history, start + window - hop, start + window))
                state[at] -= int(_total(history, start - hop, start))
            else:
                state[at] = int(_total(history, start, start + window))
            whole = state[at] // window
            fraction = int(nearest_count(state[at] - whole * window << 14, window))
            index = int(window_index(ctx, row, signal))
            totals[index], means[index] = state[at], (whole << 14) + fraction


def running_sums(plan: "Plan") -> "array[int]":
    return plan.state(plan.window_state, SUM_WORDS * len(plan.signals))


def averages(plan: "Plan") -> "tuple[array[int], array[int]]":
    """Each window's sum and its Q14 mean, in offset binary."""
    totals, means = plan.per_window(), plan.per_window()
    plan.step(_sums, plan.need(running_sums), plan.history, totals, means)
    return totals, means
