"""Amplitudes at any frequency, by Goertzel's recursion.

Over a whole window the recursion's state outgrows 32 bits, so it runs over at most 32 samples,
about their own mean and scaled to fill the word. Each run's result is turned to the stream's
phase and added to an exact sum. A run that leaves the window is computed again and taken away,
bit for bit, so the cost does not grow with the window and nothing drifts.
"""

from array import array

from .. import config_error
from .._viper import const, micropython, ptr16, ptr32
from ..fixedpoint.buffers import clear, i32_zeros
from ..fixedpoint.rational import nearest
from ..fixedpoint.trig import BITS, circle, phasor, rounded, turned
from .amplitudes import amplitudes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan
    from . import Feature

_RUN = const(32)
_TURN = const(0xFFFFFFF)  # phases are Q28 turns
_BIAS = const(0x8000000)
_WORD = const(0x3FFFFFFF)  # signed sums are stored modulo 2**30
_SIGN = const(0x20000000)
_HEAD = const(3)  # setup: tones, bins to a tone, window % hop; the bins; the tones' columns
_BIN = const(68)  # setup of a bin: Q28 step, coefficient, sine, mirrored, 32 runs' response to 1


@micropython.viper
def _unit(phase: int, table: ptr16) -> int:
    """(cos + 2**13) << 15 | sin + 2**13 of a phase, in Q13."""
    at = phase >> 19 & 510
    after = at + 2 & 510
    phase = phase >> 8 & 4095
    cos = (table[at] << 12) + (table[after] - table[at]) * phase + 4096 >> 13
    return (
        cos << 15 | (table[at + 1] << 12) + (table[after + 1] - table[at + 1]) * phase + 4096 >> 13
    )


@micropython.viper
def _run(
    left: int,
    slope: int,
    now: ptr32,
    setup: ptr32,
    state: ptr32,
    history: ptr16,
    start: int,
    end: int,
    length: int,
    sign: int,
    more,
):
    """Add to the sums, or take away, the `length` samples that end `end` after the window's start.

    State of a signal: its sum. Of a bin: its phase at the window's start, its response to a
    constant 1 (re, im in Q10, below 2**22), and each signal's DFT (re, im in Q10, in two words of
    base 2**13). Deviations are scaled so that their absolute sum is at most 2**15 units, which
    holds `slope` (Q15 units) and the coefficient's product below 2**30 * 1.5.
    """
    scales = ptr32(more[0])
    signals = now[4]
    signal = 0
    while signal < signals:
        stop = now[5] * signal + start + end
        first = history[stop - 1]
        total = slope = 0
        left = length
        while left:
            value = history[stop - left] - first
            total += value
            slope |= value ^ value >> 16
            left -= 1
        left = 25
        if slope >> 8:
            slope >>= 8
            left = 17
        while slope:
            slope >>= 1
            left -= 1
        scales[2 * signal] = first + total // length
        scales[2 * signal + 1] = left
        state[signal] += sign * (first * length + total)
        signal += 1

    bins = setup[0] * setup[1]
    given = _HEAD
    at = signals
    while bins:
        left = setup[given]
        slope = (((end - 1) * (left >> 14) & 16383) << 14) + (end - 1) * (left & 16383)
        slope = int(_unit(slope + state[at] & _TURN, more[1]))
        cos = (slope >> 15) - 8192
        sin = (slope & 32767) - 8192
        coefficient = setup[given + 1] - _BIAS
        sine = setup[given + 2] - _BIAS
        left = setup[given + 2 * length + 2] - _BIAS
        slope = setup[given + 2 * length + 3] - _BIAS
        one_re = left * cos + slope * sin + 4096 >> 13
        one_im = slope * cos - left * sin + 4096 >> 13
        state[at + 1] = state[at + 1] + sign * one_re & _WORD
        state[at + 2] = state[at + 2] + sign * one_im & _WORD
        at += 3
        signal = 0
        while signal < signals:
            stop = now[5] * signal + start + end
            level = scales[2 * signal]
            shift = scales[2 * signal + 1]
            left = length
            slope = value = 0
            # Reinsch's form keeps its precision near 0 Hz, and its mirror image near half the rate.
            if setup[given + 3]:
                while left:
                    value = (slope >> 15) - value
                    slope = (history[stop - left] - level << shift) + value * coefficient - slope
                    left -= 1
            else:
                while left:
                    value += slope >> 15
                    slope += (history[stop - left] - level << shift) + value * coefficient
                    left -= 1
            slope = slope - (value * coefficient >> 1) + 16384 >> 15
            value = value * sine + 16384 >> 15
            re = slope * cos + value * sin
            im = value * cos - slope * sin
            if shift > 12:
                re >>= shift - 12
                im >>= shift - 12
            else:
                re <<= 12 - shift
                im <<= 12 - shift
            level -= 32768
            re = sign * (re + level * one_re) + state[at]
            im = sign * (im + level * one_im) + state[at + 2]
            state[at] = re & 8191
            state[at + 1] = state[at + 1] + (re >> 13) & _WORD
            state[at + 2] = im & 8191
            state[at + 3] = state[at + 3] + (im >> 13) & _WORD
            at += 4
            signal += 1
        given += _BIN
        bins -= 1


@micropython.viper
def _finish(part: int, one: int, now: ptr32, setup: ptr32, state: ptr32, values: ptr32):
    """Take each window's mean out of its sums, scale them for `amplitudes`, and move on a hop."""
    window = now[6]
    bins = setup[0] * setup[1]
    signal = 0
    while signal < now[4]:
        mean = state[signal] // window
        fraction = (state[signal] - mean * window << 8) // window
        mean -= 32768
        part = 0  # re and im of each bin in turn
        while part < 2 * bins:
            at = now[4] + (part >> 1) * (3 + 4 * now[4])
            one = (state[at + 1 + (part & 1)] ^ _SIGN) - _SIGN
            at += 3 + 4 * signal + 2 * (part & 1)
            high = (state[at + 1] ^ _SIGN) - _SIGN - mean * (one >> 13)
            whole = high // window
            low = (high - whole * window << 13) + state[at] - mean * (one & 8191)
            low = (low - (fraction * one >> 8)) // window
            values[2 * bins * signal + part] = ((whole << 13) + low + 1 >> 1) + _BIAS
            part += 1
        signal += 1
    part = 0
    while part < bins:
        at = now[4] + part * (3 + 4 * now[4])
        one = setup[_HEAD + part * _BIN]
        one = ((now[7] * (one >> 14) & 16383) << 14) + now[7] * (one & 16383)
        state[at] = state[at] + one & _TURN
        part += 1


@micropython.viper
def _tones(end: int, length: int, now_, setup_, state_, history, rows, more):
    """Cut what entered and left each window into runs, the same way both times."""
    now = ptr32(now_)
    setup = ptr32(setup_)
    state = ptr32(state_)
    window = now[6]
    hop = now[7]
    tones = setup[0]
    row = 0
    while row < now[2]:
        start = now[3] + row * hop
        end = 0
        piece = setup[2] if now[8] else window  # a hop has two pieces, split where windows end
        if now[8] and row | now[12]:
            end = 0 - hop
        else:
            clear(state_, now[4] + tones * setup[1] * (3 + 4 * now[4]))
        sign = -1 if end else 1
        while end < window:
            edge = end + piece
            while end < edge:
                length = edge - end if edge - end < _RUN else _RUN
                end += length
                _run(0, 0, now_, setup_, state_, history, start, end, length, sign, more)
            piece = hop - piece
            if sign < 0 and not end:
                sign = 1
                end = window - hop
                piece = hop - setup[2]

        turn = 0
        if setup[1] > 1:
            at = now[4] + 3 + 4 * now[4]
            turn = int(_unit(state[at] - state[now[4]] & _TURN, more[1]))
        _finish(0, 0, now_, setup_, state_, more[2])
        at = setup[1] - 1
        bins = tones * setup[1]
        tone = 0
        while tone < tones:
            to = row * now[9] + setup[_HEAD + _BIN * bins + tone]
            amplitudes(0, 0, more[2], at, 2 * bins, now[4], rows, to, now[10], turn)
            at += 2 * setup[1]
            tone += 1
        row += 1


def _bin(step: int) -> "list[int]":
    """The setup of the bin that makes `step` Q28 turns a frame."""
    turn = cos, sin = phasor(step, _TURN + 1)
    coefficient = 2 * cos + (2 << BITS if cos < 0 else -2 << BITS)
    setup = [step, rounded(coefficient, 15) + _BIAS, rounded(sin, 15) + _BIAS, int(cos < 0)]
    response = (0, 0)
    for _ in range(_RUN):
        re, im = turned(response, turn)
        response = re + (1 << BITS), im
        setup += [rounded(part, 10) + _BIAS for part in response]
    return setup


def build(plan: "Plan", features: "list[Feature]") -> None:
    spacing = nearest(_TURN + 1, plan.window)
    beside = (-spacing, 0, spacing) if plan.config["taper"] == "hann" else (0,)
    setup = array("i", (len(features), len(beside), plan.window % plan.hop))
    for feature in features:
        top, bottom = plan.turns("features", feature.name, feature.numbers[0])
        if not top:
            raise config_error("features", feature.name, 'a frequency above 0, or "mean"')
        for offset in beside:
            setup.extend(array("i", _bin(nearest(top << 28, bottom) + offset & _TURN)))
    setup.extend(array("i", [feature.column for feature in features]))
    signals, bins = len(plan.signals), len(features) * len(beside)
    state = plan.state(plan.window_state, signals + bins * (3 + 4 * signals))
    more = i32_zeros(2 * signals), circle(256, 14), i32_zeros(2 * signals * bins)
    plan.step(_tones, setup, state, plan.history, plan.rows, more)
