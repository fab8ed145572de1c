"""DFT bins by a radix-2 integer FFT, for windows that are powers of two.

Even samples are the real parts and odd ones the imaginary, and a last pass parts them. Deviations
from the mean are scaled so that their absolute sum, which bounds every value of every stage, is
below 2**20. Twiddles are Q10.
"""

from .._viper import const, micropython, ptr16, ptr32
from ..engine.context import (
    cell,
    row_count,
    signal_count,
    window_index,
    window_length,
    window_start,
)
from ..fixedpoint.arithmetic import absolute, bit_length, least
from ..fixedpoint.buffers import i32_zeros, u16_zeros
from ..fixedpoint.trig import circle
from .amplitudes import BIAS, NO_TURN
from .averages import averages
from .bins import bin_count, finish, first_bin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan

_RE = const(0)
_IM = const(1)
_ONE = const(1024)  # a twiddle's 1, which `circle` also adds to each


@micropython.viper
def _headroom(history: ptr16, start: int, window: int, mean: int) -> int:
    """Deviations may be scaled by 2**(headroom - 8)."""
    total = 0
    for at in range(start, start + window):
        total += int(absolute(history[at] - mean))
    return int(least(28 - int(bit_length(total)), 22))


@micropython.viper
def _load(
    work: ptr32, order: ptr16, history: ptr16, start: int, window: int, mean: int, headroom: int
):
    """The scaled deviations, in bit-reversed order."""
    bias = int(BIAS)
    for index in range(window):
        work[order[index]] = ((history[start + index] - mean << headroom) + 128 >> 8) + bias


@micropython.viper
def _butterflies(work: ptr32, top: int, span: int, window: int, cos: int, sin: int):
    """(a, b) <- (a + b / w, a - b / w), for all of a stage's pairs with the twiddle w."""
    bias = int(BIAS)
    while top < window:
        low = top + span
        b_re, b_im = work[low + _RE] - bias, work[low + _IM] - bias
        re, im = b_re * cos + b_im * sin + 512 >> 10, b_im * cos - b_re * sin + 512 >> 10
        work[low + _RE], work[top + _RE] = work[top + _RE] - re, work[top + _RE] + re
        work[low + _IM], work[top + _IM] = work[top + _IM] - im, work[top + _IM] + im
        top = low + span


@micropython.viper
def _fft(work: ptr32, twiddles: ptr16, window: int):
    """The complex FFT of window / 2 points, in place."""
    span, step = 2, window
    while span < window:
        for point in range(span >> 1):
            cos, sin = twiddles[point * step] - _ONE, twiddles[point * step + 1] - _ONE
            _butterflies(work, 2 * point, span, window, cos, sin)
        span, step = span << 1, step >> 1


@micropython.viper
def _part(
    work: ptr32, twiddles: ptr16, values: ptr32, first: int, count: int, window: int, shift: int
):
    """X[k] = (Z[k] + Z*[-k]) + (Z[k] - Z*[-k]) / (i * w**k), times 2**(8 - shift). X[0] is 0."""
    bias = int(BIAS)
    for index in range(count):
        place = 2 * (first + index)
        re = im = 0
        if place:
            at, mirror = place & window - 1, 0 - place & window - 1
            odd_re = work[at + _IM] + work[mirror + _IM] - 2 * bias >> 1
            odd_im = work[mirror + _RE] - work[at + _RE] >> 1
            cos, sin = twiddles[place] - _ONE, twiddles[place + 1] - _ONE
            re = work[at + _RE] + work[mirror + _RE] - 2 * bias
            re += odd_re * cos + odd_im * sin + 256 >> 9
            im = work[at + _IM] - work[mirror + _IM] + (odd_im * cos - odd_re * sin + 256 >> 9)
        values[2 * index + _RE] = (re << 8 >> shift) + bias
        values[2 * index + _IM] = (im << 8 >> shift) + bias


@micropython.viper
def _transform(
    ctx: ptr32,
    params: ptr32,
    history: ptr16,
    means: ptr32,
    twiddles: ptr16,
    order: ptr16,
    work: ptr32,
    values: ptr32,
    amplitudes: ptr32,
    table: ptr32,
):
    window = int(window_length(ctx))
    for row in range(int(row_count(ctx))):
        for signal in range(int(signal_count(ctx))):
            start = int(window_start(ctx, row, signal))
            mean = means[int(window_index(ctx, row, signal))] + 8192 >> 14
            headroom = int(_headroom(history, start, window, mean))
            _load(work, order, history, start, window, mean, headroom)
            _fft(work, twiddles, window)
            shift = headroom - 8 + int(bit_length(window - 1))  # to 2 * DFT / window
            _part(work, twiddles, values, first_bin(params), bin_count(params), window, shift)
            finish(params, values, amplitudes, table, cell(ctx, row, signal), NO_TURN, window)


def build(plan: "Plan", params: "list[int]", bins: range, amplitudes: "array[int]") -> None:
    window, (_, means) = plan.window, plan.need(averages)
    order = u16_zeros(window)
    order[1] = 1
    for index in range(2, window):  # the pair's number, bit-reversed
        order[index] = order[index >> 2 << 1] >> 1 & -2 | (index & 2) * window >> 2 | index & 1
    scratch = i32_zeros(window), i32_zeros(2 * len(bins)), amplitudes, plan.table
    plan.step(_transform, params, plan.history, means, circle(window, 10), order, *scratch)
