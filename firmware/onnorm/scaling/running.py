"""One column's running mean and spread, for values that span far more than 16 bits.

A variance runs from 2**-16 to 2**30. So a value is lifted to 60 bits, held as high * 2**30 + low,
and the rest are floats with 15-bit mantissas, whose products fit the word:

    a deviation   size | negative << 15 | power << 16, for +-size * 2**power
    a scale       (exponent << 14) + a mantissa in [2**14, 2**15), so that it compares as an int
"""

from .._viper import const, micropython, ptr32
from ..fixedpoint.arithmetic import bit_length, greatest, rounded_shift
from ..fixedpoint.sqrt import root
from .gains import FIRST_GAIN, gain_mantissa, gain_shift

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

# A column's state
_MEAN_HIGH = const(0)  # plus 2**29
_MEAN_LOW = const(1)
_SPREAD = const(2)  # the variance or the mean absolute deviation: a mantissa in [2**29, 2**30)
_EXPONENT = const(3)  # plus 64
_SCALE = const(4)
_INVERSE = const(5)  # 2**29 over the scale's mantissa
WORDS = const(6)

_MASK = const(0x3FFFFFFF)
_HALF = const(0x20000000)
_NEGATIVE = const(32768)
_LIMIT = const(16384)  # a score of 16


@micropython.viper
def size_of(deviation: int) -> int:
    return deviation & 32767


@micropython.viper
def power_of(deviation: int) -> int:
    return deviation >> 16


@micropython.viper
def _top_bits(high: int, low: int) -> int:
    """high * 2**30 + low, which is 0 or more, as a deviation."""
    top, power = high, 30
    if not high:
        top, power = low, 0
    elif high < 1 << 15:
        top, power = high << 15 | low >> 15, 15
    excess = int(bit_length(top >> 15))
    return top >> excess | power + excess << 16


@micropython.viper
def deviation_of(state: ptr32, at: int, word: int, lift: int, gain: int) -> int:
    """How far word * 2**(30 + lift), or with no lift word**2 * 2**14, lies from the mean."""
    high, low = word << lift, 0
    if not lift:
        whole, part = word >> 8, word & 255
        middle = 2 * whole * part + (part * part >> 8)
        high, low = whole * whole + (middle >> 8), (middle & 255) << 22 | (part * part & 255) << 14
    if gain == int(FIRST_GAIN):
        state[at + _MEAN_HIGH], state[at + _MEAN_LOW] = high + _HALF, low
    low -= state[at + _MEAN_LOW]
    high -= state[at + _MEAN_HIGH] - _HALF
    sign = 0
    if high + (low >> 30) < 0:
        high, low, sign = 0 - high, 0 - low, _NEGATIVE
    return int(_top_bits(high + (low >> 30), low & _MASK)) | sign


@micropython.viper
def move_mean(state: ptr32, at: int, deviation: int, gain: int):
    """mean += k * deviation."""
    step = int(size_of(deviation)) * int(gain_mantissa(gain))
    power = int(power_of(deviation)) - int(gain_shift(gain))
    high = low = 0
    if power >= 0:
        high, low = step >> 30 - power, (step & _MASK >> power) << power
    elif power >= -31:
        low = int(rounded_shift(step, 0 - power))
    if deviation & _NEGATIVE:
        high, low = 0 - high, 0 - low
    low += state[at + _MEAN_LOW]
    state[at + _MEAN_HIGH] += high + (low >> 30)
    state[at + _MEAN_LOW] = low & _MASK


@micropython.viper
def score_of(state: ptr32, at: int, deviation: int) -> int:
    """deviation / scale in Q10, limited to +-16 and right to 0.001 + 0.05%."""
    product = int(size_of(deviation)) * state[at + _INVERSE]
    shift = (state[at + _SCALE] >> 14) + 17 - int(power_of(deviation))  # to twice the score
    if not product or shift >= 31:
        return 0
    score = _LIMIT
    if shift >= 0 and product >> shift < 2 * _LIMIT:
        score = (product >> shift) + 1 >> 1
    return 0 - score if deviation & _NEGATIVE else score


@micropython.viper
def move_spread(state: ptr32, at: int, deviation: int, gain: int, squared: int):
    """spread = (1 - k) * spread + k * (1 - k) * |deviation| ** (2 if `squared` else 1)."""
    k, shift, size = int(gain_mantissa(gain)), int(gain_shift(gain)), int(size_of(deviation))
    added, power = size * (k - (k * k >> shift)), int(power_of(deviation)) + 64 - shift
    if squared:
        added, power = (added + 16384 >> 15) * size, 2 * power + shift - 49
    spread, exponent = state[at + _SPREAD], state[at + _EXPONENT]
    spread -= (spread >> 15) * k + (1 << shift - 15 >> 1) >> shift - 15
    if added:
        if exponent < power:
            spread, added = added, spread
            exponent, power = power, exponent
        if exponent - power < 31:
            spread += int(rounded_shift(added, exponent - power))
    if spread >> 30:
        spread >>= 1
        exponent += 1
    while spread < _HALF and exponent:
        spread <<= 1
        exponent -= 1
    state[at + _SPREAD], state[at + _EXPONENT] = spread, exponent


@micropython.viper
def rescale(state: ptr32, at: int, floor: int, squared: int):
    """scale = max(sqrt(spread) if `squared` else spread, floor)."""
    spread, exponent = state[at + _SPREAD], state[at + _EXPONENT]
    if squared:
        scale = ((exponent + 1 >> 1) - 32 << 14) + int(root(spread >> (exponent & 1), 0))
    else:
        scale = (exponent - 49 << 14) + (spread >> 15)
    state[at + _SCALE] = int(greatest(scale, floor))
    state[at + _INVERSE] = _HALF // (state[at + _SCALE] & 16383 | 16384)


def packed(scale: int) -> int:
    """A scale of 2**14 units or more, in the kernels' format."""
    exponent = len(bin(scale)) - 17
    return (exponent << 14) + ((scale << 1 >> exponent) + 1 >> 1)


def unpacked(scale: int) -> int:
    return (scale & 16383 | 16384) << (scale >> 14) >> 1


def constants_of(state: "array[int]", column: int) -> "tuple[int, int]":
    """A column's mean in units, and its packed scale."""
    at = WORDS * column
    return (state[at + _MEAN_HIGH] - _HALF << 30) + state[at + _MEAN_LOW], state[at + _SCALE]


def set_constants(state: "array[int]", column: int, mean: int, scale: int) -> None:
    at = WORDS * column
    state[at + _MEAN_HIGH], state[at + _MEAN_LOW] = (mean >> 30) + _HALF, mean & _MASK
    state[at + _SCALE], state[at + _INVERSE] = scale, _HALF // (scale & 16383 | 16384)
