"""Each window's standard deviation, from an exact running sum of squares."""

from .._viper import const, micropython, ptr16, ptr32
from ..engine.context import (
    row_count,
    signal_count,
    slides,
    window_index,
    window_length,
    window_start,
)
from ..fixedpoint.arithmetic import bit_length, least
from ..fixedpoint.sqrt import root
from .averages import SUM_WORDS, averages, nearest_count, running_sums

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan

_HIGH = const(1)  # state: the sum of signed squares, below 2**43, as two words of base 2**30
_LOW = const(2)
_MASK = const(0x3FFFFFFF)


@micropython.viper
def _add_squares(state: ptr32, history: ptr16, at: int, begin: int, end: int, sign: int):
    low = 0
    for index in range(begin, end):
        value = history[index] - 32768
        low += value * value
        if low >> 30:
            low &= _MASK
            state[at + _HIGH] += sign
    low = state[at + _LOW] + sign * low
    state[at + _HIGH] += low >> 30
    state[at + _LOW] = low & _MASK


@micropython.viper
def _root_mean(high: int, low: int, rest: int, window: int) -> int:
    """sqrt((high * 2**15 + low - rest**2 / window) / window) in Q14, right to 1 part in 2**13."""
    whole = rest * rest // window
    high += low - whole >> 15
    low = low - whole & 32767
    if high >> 3:  # the sum of squares is mantissa * 2**power
        power = 15 - int(least(30 - int(bit_length(high)), 15))
        mantissa = high << 15 - power | low >> power
    else:
        power = -12
        mantissa = ((high << 15 | low) << 12) - (rest * rest - whole * window << 12) // window
    while 0 < mantissa < 1 << 26:
        mantissa <<= 4
        power -= 4
    return int(root((mantissa >> (power & 1)) // window, 14 + (power + 1 >> 1)))


@micropython.viper
def _std(state: ptr32, at: int, total: int, window: int) -> int:
    """With m the rounded mean, sum((x - m)**2) = sum(x**2) - m * (2 * sum(x) - m * window)."""
    level = int(nearest_count(total, window))
    rest = total - level * window  # the sum of x - m
    mean = level - 32768
    factor = mean * window + 2 * rest
    high = (state[at + _HIGH] << 15) + (state[at + _LOW] >> 15) - mean * (factor >> 15)
    low = (state[at + _LOW] & 32767) - mean * (factor & 32767)
    return int(_root_mean(high + (low >> 15), low & 32767, rest, window))


@micropython.viper
def _deviations(ctx: ptr32, state: ptr32, history: ptr16, totals: ptr32, stds: ptr32):
    window = int(window_length(ctx))
    for row in range(int(row_count(ctx))):
        hop = int(slides(ctx, row))
        for signal in range(int(signal_count(ctx))):
            start, at = int(window_start(ctx, row, signal)), signal * int(SUM_WORDS)
            if hop:
                _add_squares(state, history, at, start + window - hop, start + window, 1)
                _add_squares(state, history, at, start - hop, start, -1)
            else:
                state[at + _HIGH] = state[at + _LOW] = 0
                _add_squares(state, history, at, start, start + window, 1)
            index = int(window_index(ctx, row, signal))
            stds[index] = int(_std(state, at, totals[index], window))


def deviations(plan: "Plan") -> "array[int]":
    """Each window's population standard deviation, in Q14."""
    (totals, _), stds = plan.need(averages), plan.per_window()
    plan.step(_deviations, plan.need(running_sums), plan.history, totals, stds)
    return stds
