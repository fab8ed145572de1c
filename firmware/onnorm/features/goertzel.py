"""Amplitudes at any frequency, by Goertzel's recursion.

Over a whole window the recursion's state outgrows 32 bits, so it runs over at most 32 samples,
about their own mean and scaled to fill the word. Each run's result is turned to the stream's
phase and added to an exact sum. A run that leaves the window is computed again and taken away,
bit for bit, so the cost does not grow with the window and nothing drifts.
"""

from array import array

from .. import config_error
from .._viper import const, micropython, ptr16, ptr32
from ..engine.context import (
    cell,
    hop_length,
    lookback,
    over_window,
    row_count,
    signal_count,
    slides,
    window_length,
    window_start,
)
from ..fixedpoint.arithmetic import bit_length, int30, least, shifted
from ..fixedpoint.buffers import clear, i32_zeros
from ..fixedpoint.rational import nearest
from ..fixedpoint.trig import BITS, circle, phasor, rounded, turned
from . import SPECTRAL, Feature
from .amplitudes import BIAS, amplitude, cosine, sine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan

_RUN = const(32)
_TURN = const(0xFFFFFFF)  # phases are Q28 turns
_MASK = const(0x3FFFFFFF)  # signed sums are stored modulo 2**30

# The words of `params`; after the bins come the tones' columns
_TONES = const(0)
_BINS = const(1)  # one for each tone, or with the Hann taper three
_HEAD = const(2)
# of each bin
_STEP = const(0)  # its phase in a frame
_COEFFICIENT = const(1)  # 2 * cos - 2, or if mirrored 2 * cos + 2, in Q15
_SINE = const(2)
_MIRRORED = const(3)
_RESPONSES = const(4)  # of runs of 1 to 32 samples to a constant 1, as (re, im) in Q10
_BIN_WORDS = const(68)

# The state is each signal's sum, then for each bin
_PHASE = const(0)  # at the window's start
_UNIT = const(1)  # its response to a constant 1, as (re, im) in Q10, below 2**22
_DFTS = const(3)  # each signal's re and im in Q10, each as two words of base 2**13

# Scratch for each signal's run
_LEVEL = const(0)  # its mean
_SHIFT = const(1)  # scales its deviations, so that their absolute sum is at most 2**15 units
_RE = const(2)  # their DFT, at the phase of the last
_IM = const(3)


@micropython.viper
def _state_of(bin_: int, signals: int) -> int:
    return signals + bin_ * (_DFTS + 4 * signals)


@micropython.viper
def _phase_after(phase: int, step: int, frames: int) -> int:
    """phase + step * frames. The product is split at bit 14, to fit the word."""
    return phase + ((frames * (step >> 14) & 16383) << 14) + frames * (step & 16383) & _TURN


@micropython.viper
def _twiddle(twiddles: ptr16, phase: int) -> int:
    """A phase's point on the circle, interpolated between 256 of them."""
    at, part = phase >> 19 & 510, phase >> 8 & 4095
    after = at + 2 & 510
    cos = (twiddles[at] << 12) + (twiddles[after] - twiddles[at]) * part + 4096 >> 13
    sin = (twiddles[at + 1] << 12) + (twiddles[after + 1] - twiddles[at + 1]) * part + 4096 >> 13
    return cos << 15 | sin


@micropython.viper
def _measure(runs: ptr32, history: ptr16, run: int, begin: int, end: int) -> int:
    """Set a run's level and shift, and return its sum."""
    newest = history[end - 1]
    total = swing = 0
    for at in range(begin, end):
        change = history[at] - newest
        total += change
        swing |= change ^ change >> 31
    runs[run + _LEVEL] = newest + total // (end - begin)
    runs[run + _SHIFT] = 25 - int(bit_length(swing))
    return newest * (end - begin) + total


@micropython.viper
def _recur(params: ptr32, runs: ptr32, history: ptr16, given: int, run: int, begin: int, end: int):
    """Reinsch's form keeps its precision near 0 Hz, and its mirror image near half the rate.

    The slope is Q15, and stays below 2**30 * 1.5, as does the coefficient's product.
    """
    level, shift = runs[run + _LEVEL], runs[run + _SHIFT]
    coefficient = int(int30(params[given + _COEFFICIENT]))
    value = slope = 0
    if params[given + _MIRRORED]:
        for at in range(begin, end):
            value = (slope >> 15) - value
            slope = (history[at] - level << shift) + value * coefficient - slope
    else:
        for at in range(begin, end):
            value += slope >> 15
            slope += (history[at] - level << shift) + value * coefficient
    runs[run + _IM] = value * int(int30(params[given + _SINE])) + 16384 >> 15 & _MASK
    runs[run + _RE] = slope - (value * coefficient >> 1) + 16384 >> 15 & _MASK


@micropython.viper
def _accumulate(state: ptr32, runs: ptr32, at: int, run: int, part: int, unit: int, sign: int):
    """Add one part of a run's DFT: its deviations', and its level times the unit response."""
    amount = int(shifted(part, 12 - runs[run + _SHIFT])) + (runs[run + _LEVEL] - 32768) * unit
    low = state[at] + sign * amount
    state[at], state[at + 1] = low & 8191, state[at + 1] + (low >> 13) & _MASK


@micropython.viper
def _add_unit(
    params: ptr32, state: ptr32, response: int, at: int, by_re: int, by_im: int, sign: int
) -> int:
    """Add one part of a run's response to a constant 1, at the stream's phase. Returns it."""
    re, im = int(int30(params[response])), int(int30(params[response + 1]))
    unit = re * by_re + im * by_im + 4096 >> 13
    state[at] = state[at] + sign * unit & _MASK
    return unit


@micropython.viper
def _add_to_bin(
    ctx: ptr32,
    params: ptr32,
    state: ptr32,
    history: ptr16,
    twiddles: ptr16,
    runs: ptr32,
    row: int,
    bin_: int,
    end: int,
    length: int,
    sign: int,
):
    signals, given = int(signal_count(ctx)), _HEAD + bin_ * _BIN_WORDS
    at = int(_state_of(bin_, signals))
    phase = int(_phase_after(state[at + _PHASE], params[given + _STEP], end - 1))
    twiddle = int(_twiddle(twiddles, phase))
    cos, sin = int(cosine(twiddle)), int(sine(twiddle))
    response = given + _RESPONSES + 2 * (length - 1)
    unit_re = int(_add_unit(params, state, response, at + _UNIT, cos, sin, sign))
    unit_im = int(_add_unit(params, state, response, at + _UNIT + 1, 0 - sin, cos, sign))
    for signal in range(signals):
        run, stop = 4 * signal, int(window_start(ctx, row, signal)) + end
        _recur(params, runs, history, given, run, stop - length, stop)
        re, im = int(int30(runs[run + _RE])), int(int30(runs[run + _IM]))
        _accumulate(state, runs, at + _DFTS + run, run, re * cos + im * sin, unit_re, sign)
        _accumulate(state, runs, at + _DFTS + run + 2, run, im * cos - re * sin, unit_im, sign)


@micropython.viper
def _add_piece(
    ctx: ptr32,
    params: ptr32,
    state: ptr32,
    history: ptr16,
    twiddles: ptr16,
    runs: ptr32,
    row: int,
    begin: int,
    end: int,
):
    """Add samples `begin` to `end` of a window, in runs. Those before its start are taken away."""
    sign = -1 if begin < 0 else 1
    for first in range(begin, end, _RUN):
        last = int(least(first + _RUN, end))
        for signal in range(int(signal_count(ctx))):
            start = int(window_start(ctx, row, signal))
            total = int(_measure(runs, history, 4 * signal, start + first, start + last))
            state[signal] += sign * total
        for bin_ in range(params[_BINS]):
            _add_to_bin(
                ctx, params, state, history, twiddles, runs, row, bin_, last, last - first, sign
            )


@micropython.viper
def _centred(ctx: ptr32, state: ptr32, at: int, unit: int, mean: int) -> int:
    """2 * (DFT - mean * unit) / window in Q8, for one part of one bin. `mean` is Q8."""
    high = int(int30(state[at + 1])) - (mean >> 8) * (unit >> 13)
    whole = int(over_window(ctx, high, 0))
    low = (high - whole * int(window_length(ctx)) << 13) + state[at] - (mean >> 8) * (unit & 8191)
    return (whole << 13) + int(over_window(ctx, low - ((mean & 255) * unit >> 8), 0)) + 1 >> 1


@micropython.viper
def _write(
    ctx: ptr32, params: ptr32, state: ptr32, values: ptr32, table: ptr32, row: int, twiddle: int
):
    signals = int(signal_count(ctx))
    beside = 1 if twiddle else 0
    for signal in range(signals):
        mean = int(over_window(ctx, state[signal], 8)) - (32768 << 8)
        for part in range(2 * params[_BINS]):  # re and im of each bin in turn
            at = int(_state_of(part >> 1, signals))
            unit, dft = int(int30(state[at + _UNIT + (part & 1)])), at + _DFTS + 4 * signal
            values[part] = int(_centred(ctx, state, dft + 2 * (part & 1), unit, mean)) + int(BIAS)
        for tone in range(params[_TONES]):
            to = int(cell(ctx, row, signal)) + params[_HEAD + params[_BINS] * _BIN_WORDS + tone]
            table[to] = int(amplitude(values, 2 * (tone * (1 + 2 * beside) + beside), twiddle))


@micropython.viper
def _tones(
    ctx: ptr32,
    params: ptr32,
    state: ptr32,
    history: ptr16,
    twiddles: ptr16,
    runs: ptr32,
    values: ptr32,
    table: ptr32,
):
    """What enters and what leaves a window is cut into pieces in the same way both times.

    Where windows slide, each hop has two pieces, split where a window ends.
    """
    window, hop, signals = int(window_length(ctx)), int(hop_length(ctx)), int(signal_count(ctx))
    split = window % hop
    for row in range(int(row_count(ctx))):
        begin, piece = 0, split if int(lookback(ctx)) else window
        if int(slides(ctx, row)):
            begin = 0 - hop
        else:
            clear(state, _state_of(params[_BINS], signals))
        while begin < window:
            _add_piece(ctx, params, state, history, twiddles, runs, row, begin, begin + piece)
            if begin < 0 and begin + piece == 0:  # all has left; on to what entered
                begin, piece = window - hop, hop - split
            else:
                begin, piece = begin + piece, hop - piece
        twiddle = 0
        if params[_BINS] > params[_TONES]:
            apart = state[int(_state_of(1, signals)) + _PHASE] - state[signals + _PHASE]
            twiddle = int(_twiddle(twiddles, apart & _TURN))
        _write(ctx, params, state, values, table, row, twiddle)
        for bin_ in range(params[_BINS]):
            at, step = int(_state_of(bin_, signals)), params[_HEAD + bin_ * _BIN_WORDS + _STEP]
            state[at + _PHASE] = int(_phase_after(state[at + _PHASE], step, hop))


def _bin(step: int) -> "array[int]":
    """The params of the bin that makes `step` Q28 turns a frame."""
    turn = cos, sin = phasor(step, _TURN + 1)
    coefficient = 2 * cos + (2 << BITS if cos < 0 else -2 << BITS)
    words = [step, rounded(coefficient, 15), rounded(sin, 15), int(cos < 0)]
    response = (0, 0)
    for _ in range(_RUN):
        re, im = turned(response, turn)
        response = re + (1 << BITS), im
        words += [rounded(part, 10) for part in response]
    return array("i", words)


class Tones(Feature):
    floor = SPECTRAL

    @staticmethod
    def build(plan: "Plan", features: "list[Feature]") -> None:
        spacing = nearest(_TURN + 1, plan.window)
        beside = (-spacing, 0, spacing) if plan.config["taper"] == "hann" else (0,)
        signals, bins = len(plan.signals), len(features) * len(beside)
        params = array("i", (len(features), bins))
        for feature in features:
            top, bottom = plan.turns("features", feature.name, feature.numbers[0])
            if not top:
                raise config_error("features", feature.name, 'a frequency above 0, or "mean"')
            for offset in beside:
                params.extend(_bin(nearest(top << 28, bottom) + offset & _TURN))
        params.extend(array("i", [feature.column for feature in features]))
        state = plan.state(plan.window_state, signals + bins * (_DFTS + 4 * signals))
        scratch = circle(256, 14), i32_zeros(4 * signals), i32_zeros(2 * bins)
        plan.step(_tones, params, state, plan.history, *scratch + (plan.table,))
