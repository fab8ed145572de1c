"""DFT bins by a sliding transform that cannot drift.

No state is ever multiplied. Each sample is weighted by the table entry for its place in the
stream, so the term that it takes away on leaving is exactly the one that it added.
"""

from array import array

from .._viper import const, micropython, ptr16, ptr32
from ..fixedpoint.buffers import i32_zeros
from ..fixedpoint.trig import circle
from .spectrum import finish

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan

_BIAS = const(0x8000000)
_SUM_BIAS = const(0x3FFFFFFF)


@micropython.viper
def _slide(left: int, value: int, now_, setup_, state_, history_, rows, more):
    """Weights are Q9, and terms lose `shift` bits so that sums stay below 2**30.

    State: the window's start modulo the window, then re and im of each signal's bins. `leaks`
    is each bin's response to a constant 1, which the table's rounding makes not quite 0.
    """
    now = ptr32(now_)
    setup = ptr32(setup_)
    state = ptr32(state_)
    history = ptr16(history_)
    moments = ptr32(more[0])
    values = ptr32(more[1])
    table = ptr16(more[3])
    leaks = ptr32(more[4])
    window = now[6]
    bins = setup[1] + 2 * setup[2]
    shift = leaks[2 * bins]
    half = 1 << shift >> 1
    lap = 2 * window
    row = 0
    while row < now[2]:
        time = state[0]
        state[0] = (time + now[7]) % window
        turn = table[2 * time] << 19 | table[2 * time + 1] << 4
        at = 1
        signal = 0
        while signal < now[4]:
            start = now[5] * signal + now[3] + row * now[7]
            mean = (moments[3 * (row * now[4] + signal) + 1] + 8192 >> 14) - 32768
            sliding = now[8] and row | now[12]
            length = now[8] if sliding else window
            behind = (time - length) % window  # the place of the first sample in, and out
            step = 2 * (setup[0] - setup[2])
            phase = step * behind % lap
            part = 0
            while part < 2 * bins:
                re = im = 0
                if step and step - lap:
                    place = phase
                    stop = start + window
                    left = length
                    while left:
                        cos = table[place] - 512
                        sin = 512 - table[place + 1]
                        value = history[stop - left] - 32768
                        re += value * cos + half >> shift
                        im += value * sin + half >> shift
                        if sliding:
                            value = history[start - left] - 32768
                            re -= value * cos + half >> shift
                            im -= value * sin + half >> shift
                        place += step
                        if not place - lap >> 16:
                            place -= lap
                        left -= 1
                    if sliding:
                        re += state[at] - _SUM_BIAS
                        im += state[at + 1] - _SUM_BIAS
                    state[at] = re + _SUM_BIAS
                    state[at + 1] = im + _SUM_BIAS
                    re -= mean * (leaks[part] - _BIAS) >> shift
                    im -= mean * (leaks[part + 1] - _BIAS) >> shift
                value = re // window
                values[part] = (value << shift) + (re - value * window << shift) // window + _BIAS
                value = im // window
                value = (value << shift) + (im - value * window << shift) // window
                values[part + 1] = value + _BIAS
                step += 2
                phase += 2 * behind
                if phase >= lap:
                    phase -= lap
                at += 2
                part += 2
            finish(setup_, more[1], turn, rows, row * now[9] + signal * now[10], more[2], window)
            signal += 1
        row += 1


def build(plan: "Plan", setup: "list[int]", bins: int, scratch: "tuple[array[int], ...]") -> None:
    window = plan.window
    table = circle(window, 9)
    leaks, by_divisor = i32_zeros(2 * bins + 1), {}
    for index in range(bins):
        # A bin visits every `divisor`th entry, `divisor` times. Its sines cancel in pairs.
        divisor, other = window, setup[0] - setup[2] + index
        while other:
            divisor, other = other, divisor % other
        if divisor not in by_divisor:
            cosines = sum(table[at] - 512 for at in range(0, 2 * window, 2 * divisor))
            by_divisor[divisor] = divisor * cosines
        leaks[2 * index], leaks[2 * index + 1] = by_divisor[divisor] + _BIAS, _BIAS
    leaks[-1] = max(len(bin(window - 1)) - 8, 0)
    state = plan.state(plan.window_state, 1 + 2 * bins * len(plan.signals))
    plan.step(_slide, array("i", setup), state, plan.history, plan.rows, scratch + (table, leaks))
