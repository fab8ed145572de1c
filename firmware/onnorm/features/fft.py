"""DFT bins by a radix-2 integer FFT, for windows that are powers of two."""

from .._viper import const, micropython, ptr16, ptr32
from ..fixedpoint.buffers import i32_zeros, u16_zeros
from ..fixedpoint.trig import circle
from .spectrum import finish

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan

_BIAS = const(0x8000000)
_NO_TURN = const(0x20002000)  # phases count from the window's start


@micropython.viper
def _butterflies(top: int, re: int, work: ptr32, table: ptr16, window: int):
    """The complex FFT of window/2 points, in place, from bit-reversed order. Values carry _BIAS."""
    span = 2
    step = window
    while span < window:
        first = place = 0
        while first < span:
            cos = table[place] - 1024
            sin = table[place + 1] - 1024
            top = first + 1  # the upper input's imaginary part
            while top - window >> 16:
                low = top + span
                im = work[low] - _BIAS
                re = work[low - 1] - _BIAS
                if first:
                    re, im = re * cos + im * sin + 512 >> 10, im * cos - re * sin + 512 >> 10
                upper = work[top - 1]
                work[top - 1] = upper + re
                work[low - 1] = upper - re
                re = work[top + 0]
                work[top + 0] = re + im
                work[low] = re - im
                top = low + span
            first += 2
            place += step
        span <<= 1
        step >>= 1


@micropython.viper
def _transform(left: int, value: int, now_, setup_, _, history_, rows, more):
    """Even samples are the real parts and odd ones the imaginary, and a last pass parts them.

    Deviations from the mean are scaled so that their absolute sum, which bounds every value of
    every stage, is below 2**20. Twiddles are Q10.
    """
    now = ptr32(now_)
    setup = ptr32(setup_)
    history = ptr16(history_)
    moments = ptr32(more[0])
    values = ptr32(more[1])
    table = ptr16(more[3])
    work = ptr32(more[4])
    order = ptr16(more[5])
    window = now[6]
    row = 0
    while row < now[2]:
        signal = 0
        while signal < now[4]:
            stop = now[5] * signal + now[3] + row * now[7] + window
            mean = moments[3 * (row * now[4] + signal) + 1] + 8192 >> 14
            total = 0
            left = window
            while left:
                value = history[stop - left] - mean
                total += (value ^ value >> 16) - (value >> 16)
                left -= 1
            up = 8  # deviations are scaled by 2**(up - 8)
            while total >> 20:
                total >>= 1
                up -= 1
            while up < 22 and not total >> 19:
                total <<= 1
                up += 1
            left = window
            while left:
                value = (history[stop - left] - mean << up) + 128 >> 8
                work[order[window - left]] = value + _BIAS
                left -= 1
            _butterflies(0, 0, more[4], more[3], window)

            shift = up - 8  # from twice the DFT to 2*DFT/window in Q8, after << 8
            left = window
            while left >> 1:
                left >>= 1
                shift += 1
            place = 2 * (setup[0] - setup[2])
            part = 0
            while part < 2 * setup[1] + 4 * setup[2]:
                left = place & window - 1
                value = 0 - place & window - 1
                re = work[left + 0] + work[value + 0] - 2 * _BIAS
                im = work[left + 1] - work[value + 1]
                odd_re = work[left + 1] + work[value + 1] - 2 * _BIAS
                odd_im = work[value + 0] - work[left + 0]
                left = table[place] - 1024
                value = table[place + 1] - 1024
                re += (odd_re >> 1) * left + (odd_im >> 1) * value + 256 >> 9
                im += (odd_im >> 1) * left - (odd_re >> 1) * value + 256 >> 9
                if not place:
                    re = im = 0
                values[part] = (re << 8 >> shift) + _BIAS
                values[part + 1] = (im << 8 >> shift) + _BIAS
                place += 2
                part += 2
            at = row * now[9] + signal * now[10]
            finish(setup_, more[1], _NO_TURN, rows, at, more[2], window)
            signal += 1
        row += 1


def build(plan: "Plan", setup: "list[int]", bins: int, scratch: "tuple[array[int], ...]") -> None:
    window = plan.window
    order = u16_zeros(window)
    order[1] = 1
    for index in range(2, window):  # the pair's number, bit-reversed
        order[index] = order[index >> 2 << 1] >> 1 & -2 | (index & 2) * window >> 2 | index & 1
    more = scratch + (circle(window, 10), i32_zeros(window), order)
    plan.step(_transform, setup, None, plan.history, plan.rows, more)
