"""DFT bins by a sliding transform that cannot drift.

No state is ever multiplied. Each sample is weighted by the twiddle for its place in the stream,
so the term that it takes away on leaving is exactly the one that it added. Twiddles are Q9, and
terms lose `shift` bits so that sums stay below 2**30.
"""

from .._viper import const, micropython, ptr16, ptr32
from ..engine.context import (
    cell,
    hop_length,
    over_window,
    row_count,
    signal_count,
    slides,
    window_index,
    window_length,
    window_start,
)
from ..fixedpoint.arithmetic import excess_bits, int30
from ..fixedpoint.buffers import i32_zeros
from ..fixedpoint.trig import circle
from .amplitudes import BIAS
from .averages import averages
from .bins import bin_count, finish, first_bin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan

_TIME = const(0)  # state: the window's start modulo the window, then each signal's bins
_RE = const(0)
_IM = const(1)
_SUM_BIAS = const(0x3FFFFFFF)
_ONE = const(512)  # a twiddle's 1, which `circle` also adds to each


@micropython.viper
def _term(sample: int, weight: int, shift: int) -> int:
    return (sample - 32768) * weight + (1 << shift >> 1) >> shift


@micropython.viper
def _accumulate(
    state: ptr32,
    history: ptr16,
    twiddles: ptr16,
    at: int,
    end: int,
    hop: int,
    window: int,
    k: int,
    phase: int,
    shift: int,
):
    """Add to bin k the `hop` samples before `end`, and take away those a window earlier.

    With a `hop` of 0, sum the window afresh. `phase` is the first sample's twiddle.
    """
    re = im = 0
    if hop:
        re, im = state[at + _RE] - _SUM_BIAS, state[at + _IM] - _SUM_BIAS
    for index in range(end - (hop if hop else window), end):
        cos, sin = twiddles[2 * phase] - _ONE, _ONE - twiddles[2 * phase + 1]
        re += int(_term(history[index], cos, shift))
        im += int(_term(history[index], sin, shift))
        if hop:
            re -= int(_term(history[index - window], cos, shift))
            im -= int(_term(history[index - window], sin, shift))
        phase += k - window if phase + k >= window else k
    state[at + _RE], state[at + _IM] = re + _SUM_BIAS, im + _SUM_BIAS


@micropython.viper
def _bins(
    ctx: ptr32,
    state: ptr32,
    params: ptr32,
    history: ptr16,
    twiddles: ptr16,
    leaks: ptr32,
    values: ptr32,
    row: int,
    signal: int,
    mean: int,
):
    """One window's DFT values, less the mean's leak through the twiddles' rounding."""
    window, hop = int(window_length(ctx)), int(slides(ctx, row))
    end = int(window_start(ctx, row, signal)) + window
    first, count = int(first_bin(params)), int(bin_count(params))
    shift = int(excess_bits(window - 1, 6))
    time = (state[_TIME] - hop) % window  # of the first sample in, and out
    phase = first * time % window
    for index in range(count):
        k, at = first + index, 1 + 2 * (signal * count + index)
        re = im = 0
        if 0 < k < window:
            _accumulate(state, history, twiddles, at, end, hop, window, k, phase, shift)
            re = state[at + _RE] - _SUM_BIAS - (mean * int(int30(leaks[index])) >> shift)
            im = state[at + _IM] - _SUM_BIAS
        values[2 * index + _RE] = int(over_window(ctx, re, shift)) + int(BIAS)
        values[2 * index + _IM] = int(over_window(ctx, im, shift)) + int(BIAS)
        phase += time - window if phase + time >= window else time


@micropython.viper
def _slide(
    ctx: ptr32,
    params: ptr32,
    state: ptr32,
    history: ptr16,
    means: ptr32,
    twiddles: ptr16,
    leaks: ptr32,
    values: ptr32,
    amplitudes: ptr32,
    table: ptr32,
):
    window = int(window_length(ctx))
    for row in range(int(row_count(ctx))):
        time = state[_TIME]
        twiddle = twiddles[2 * time] << 19 | twiddles[2 * time + 1] << 4
        for signal in range(int(signal_count(ctx))):
            mean = (means[int(window_index(ctx, row, signal))] + 8192 >> 14) - 32768
            _bins(ctx, state, params, history, twiddles, leaks, values, row, signal, mean)
            finish(params, values, amplitudes, table, cell(ctx, row, signal), twiddle, window)
        state[_TIME] = (time + int(hop_length(ctx))) % window


def _leaks(twiddles: "array[int]", window: int, bins: range) -> "list[int]":
    """Each bin's response to a constant 1. Its sines cancel in pairs, but its cosines not quite."""
    leaks, by_divisor = [], {}
    for other in bins:
        divisor = window  # a bin visits every `divisor`th twiddle, `divisor` times
        while other:
            divisor, other = other, divisor % other
        if divisor not in by_divisor:
            cosines = sum(twiddles[at] - _ONE for at in range(0, 2 * window, 2 * divisor))
            by_divisor[divisor] = divisor * cosines
        leaks.append(by_divisor[divisor])
    return leaks


def build(plan: "Plan", params: "list[int]", bins: range, amplitudes: "array[int]") -> None:
    twiddles, (_, means) = circle(plan.window, 9), plan.need(averages)
    state = plan.state(plan.window_state, 1 + 2 * len(bins) * len(plan.signals))
    scratch = _leaks(twiddles, plan.window, bins), i32_zeros(2 * len(bins)), amplitudes, plan.table
    plan.step(_slide, params, state, plan.history, means, twiddles, *scratch)
