"""The adaptive z-score of 16-bit samples: the default scaler, and the hottest loop.

    d = x - mean    z = d / sqrt(variance)
    mean += k * d   variance = (1 - k) * (variance + k * d**2)

Scores are Q10 offset binary, limited to +-16, and within 0.001 + 0.002 * |z| of that recursion.

The mean is Q14, and a carry holds what it has not yet moved, so that a tiny k cannot stall it.
Deviations are in units of 2**exponent of that. `variance` is 192 times the variance in those units
and is held in [2**28, 5 * 2**28), so sigma is 1182 to 2643 units. The factor 192 puts the floor of
1/12 count squared exactly at the bottom of that range when the exponent is at its least, 2.
"""

import sys

from .. import unload_since
from .._viper import const, micropython, ptr16, ptr32
from ..engine.context import arrival, frame_count, signal_count
from ..fixedpoint.arithmetic import bit_length, excess_bits, greatest, int16, least, shifted
from .gains import (
    FIRST_GAIN,
    gain_count,
    gain_mantissa,
    gain_of,
    gain_shift,
    same_shift,
    schedule_gains,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan

# A signal's state
MEAN = const(0)  # plus twice BIAS, since a board cannot hold 2**30 as a constant
CARRY = const(1)
VARIANCE = const(2)
EXPONENT = const(3)  # less LEAST_EXPONENT
WORDS = const(4)

BIAS = const(0x20000000)
LEAST_EXPONENT = const(2)
_MID = const(32768)  # 0 in offset binary
_LIMIT = const(16384)  # a score of 16


@micropython.viper
def _mean_gain(gain: int) -> int:
    """k, with one bit less."""
    return int(gain_mantissa(gain)) + 1 >> 1


@micropython.viper
def _variance_gain(gain: int) -> int:
    """k * (1 - k) * 192 / 256."""
    k = int(gain_mantissa(gain))
    return (k - (k * k >> int(gain_shift(gain)))) * 3 + 2 >> 2


@micropython.viper
def _dropped_bits(gain: int) -> int:
    """Under a small k, the variance's change has so many more bits, and is then rounded."""
    return int(greatest(int(gain_shift(gain)) - 23, 0))


@micropython.viper
def _usual_bits(gain: int) -> int:
    """A deviation of more bits is an outlier. With these, no product passes 2**30 * 1.5."""
    return int(least(gain_shift(gain), 23)) + 5 >> 1


@micropython.viper
def _deviation(state: ptr32, at: int, word: int) -> int:
    mean = state[at + MEAN] - BIAS - BIAS
    return (int(int16(word)) << 14) - mean >> state[at + EXPONENT] + LEAST_EXPONENT


@micropython.viper
def _track(
    state: ptr32,
    frames: ptr16,
    history: ptr16,
    inverses: ptr16,
    gains: ptr32,
    at: int,
    slot: int,
    width: int,
    first: int,
    gain: int,
    frame: int,
    end: int,
) -> int:
    """Score a signal from `frame` on, until an outlier comes or the variance leaves its range.

    Returns the frame that it got to. Up to `end`, all gains have the shift of `gain`.
    """
    mean, carry = state[at + MEAN] - BIAS - BIAS, state[at + CARRY]
    variance, exponent = state[at + VARIANCE], state[at + EXPONENT] + LEAST_EXPONENT
    falling = int(gain_count(gains)) - 1
    k = int(gain_mantissa(gain))
    k_mean, k_variance = int(_mean_gain(gain)), int(_variance_gain(gain))
    # The shifts that bring each product with k back to the units of its sum
    drop, carried = int(_dropped_bits(gain)), int(gain_shift(gain)) - 1
    decay, growth = carried - 14 - drop, carried - 7 - drop
    bits, rounding, mask = int(_usual_bits(gain)), 1 << drop >> 1, (1 << carried) - 1
    lowest = -256 if state[at + EXPONENT] else 0  # else a low variance counts as the floor
    while frame != end:
        rung = (variance >> 20) - 256  # its place among the 1024 inverse roots
        if rung >> 10:
            if rung >= lowest:
                break
            rung = 0
        deviation = ((frames[slot + frame * width] + _MID & 65535) - _MID << 14) - mean >> exponent
        if (deviation ^ deviation >> 31) >> bits:
            break
        history[first + frame] = (deviation * inverses[rung] + 16384 >> 15) + _MID
        if falling:
            gain = int(gain_of(gains, frame))
            k = int(gain_mantissa(gain))
            k_mean, k_variance = int(_mean_gain(gain)), int(_variance_gain(gain))
        forgotten = (variance >> 15) * k >> decay
        variance += (deviation * k_variance >> growth) * deviation - forgotten + rounding >> drop
        carry += deviation * k_mean
        mean += carry >> carried << exponent
        carry &= mask
        frame += 1
    state[at + MEAN], state[at + CARRY] = mean + BIAS + BIAS, carry
    state[at + VARIANCE] = variance
    return frame


@micropython.viper
def _normalize(state: ptr32, at: int):
    """Bring the variance back into its range."""
    variance, octaves = state[at + VARIANCE], 0
    if variance >> 28 >= 5:
        octaves = 1
    elif variance < 1 << 28 and state[at + EXPONENT]:
        octaves = 0 - state[at + EXPONENT]
        if variance:
            octaves = int(greatest(int(bit_length(variance)) - 29 >> 1, octaves))
    state[at + VARIANCE] = variance >> 2 if octaves > 0 else variance << -2 * octaves
    state[at + EXPONENT] += octaves


@micropython.viper
def _limited_score(deviation: int, inverse_root: int) -> int:
    if not -45000 < deviation < 45000:
        return _LIMIT if deviation > 0 else -_LIMIT
    return int(greatest(least((deviation * inverse_root >> 14) + 1 >> 1, _LIMIT), -_LIMIT))


@micropython.viper
def _widen(state: ptr32, at: int, deviation: int, excess: int, gain: int) -> int:
    """Update the variance for deviation * 2**excess. Returns how far that raised the exponent."""
    drop, shift = int(_dropped_bits(gain)), int(gain_shift(gain))
    forgotten = (state[at + VARIANCE] >> 15) * int(gain_mantissa(gain)) >> shift - 15 - drop
    kept = state[at + VARIANCE] - (forgotten + (1 << drop >> 1) >> drop)
    added = (deviation * int(_variance_gain(gain)) >> 15) * deviation
    power = 2 * excess + 23 - shift
    octaves = 0
    if added and power > 0:  # added * 2**power is to stay below 2**29
        octaves = int(greatest(power - 29 + int(bit_length(added)), 0)) + 1 >> 1
    state[at + VARIANCE] = (kept >> octaves >> octaves) + int(shifted(added, power - 2 * octaves))
    state[at + EXPONENT] += octaves
    return octaves


@micropython.viper
def _move_mean(state: ptr32, at: int, deviation: int, excess: int, gain: int):
    """mean += k * deviation * 2**excess."""
    carried, exponent = int(gain_shift(gain)) - 1, state[at + EXPONENT] + LEAST_EXPONENT
    step, mask = deviation * int(_mean_gain(gain)), (1 << carried) - 1
    if excess > 0:  # the whole step would not fit the word
        state[at + MEAN] += step >> carried - excess << exponent
        step &= mask >> excess
    carry = state[at + CARRY] + int(shifted(step, excess))
    state[at + MEAN] += carry >> carried << exponent
    state[at + CARRY] = carry & mask


@micropython.viper
def _absorb(state: ptr32, inverses: ptr16, at: int, deviation: int, gain: int) -> int:
    """Score an outlier, and update the statistics by the top 15 bits of its deviation."""
    rung = int(greatest((state[at + VARIANCE] >> 20) - 256, 0))
    excess = int(excess_bits(deviation ^ deviation >> 31, 14))
    octaves = int(_widen(state, at, deviation >> excess, excess, gain))
    _move_mean(state, at, deviation >> excess, excess - octaves, gain)
    return int(_limited_score(deviation, inverses[rung]))


@micropython.viper
def _follow(
    state: ptr32,
    frames: ptr16,
    history: ptr16,
    inverses: ptr16,
    gains: ptr32,
    at: int,
    slot: int,
    width: int,
    first: int,
    frame: int,
    end: int,
):
    """Score a signal from `frame` to `end`. Its samples start at `slot`, its scores at `first`."""
    gain = int(gain_of(gains, frame))
    while frame < end:
        frame = int(
            _track(
                state, frames, history, inverses, gains, at, slot, width, first, gain, frame, end
            )
        )
        _normalize(state, at)
        while frame < end:
            deviation = int(_deviation(state, at, frames[slot + frame * width]))
            if not (deviation ^ deviation >> 31) >> int(_usual_bits(gain)):
                break
            score = int(_absorb(state, inverses, at, deviation, gain_of(gains, frame)))
            history[first + frame] = score + _MID
            _normalize(state, at)
            frame += 1


@micropython.viper
def _score(
    ctx: ptr32,
    frames: ptr16,
    slots: ptr32,
    state: ptr32,
    history: ptr16,
    inverses: ptr16,
    weight: ptr32,
    gains: ptr32,
    width: int,
):
    """Score each sample by the statistics before it, then update them."""
    schedule_gains(ctx, weight, gains)
    signals, count = int(signal_count(ctx)), int(frame_count(ctx))
    if int(gain_of(gains, 0)) == int(FIRST_GAIN):  # the first sample is the mean
        for signal in range(signals):
            state[signal * WORDS + MEAN] = (int(int16(frames[slots[signal]])) << 14) + BIAS + BIAS
    begin = 0
    while begin < count:
        end = int(same_shift(gains, begin, count))
        for signal in range(signals):
            at, slot, first = signal * WORDS, slots[signal], int(arrival(ctx, signal))
            _follow(state, frames, history, inverses, gains, at, slot, width, first, begin, end)
        begin = end


def build(plan: "Plan") -> None:
    loaded = list(sys.modules)
    from .inverse_roots import table
    from .schedules import adaptive

    state = plan.state(plan.stream_state, WORDS * len(plan.signals))
    buffers = plan.frames, plan.places(), state, plan.history, table()
    plan.step(_score, *buffers + adaptive(plan) + (len(plan.names),))
    unload_since(loaded)
    plan.scaler = state, []
