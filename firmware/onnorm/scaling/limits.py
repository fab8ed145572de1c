"""A column's alarm limits: how training sets them, and what the monitor's averages call for.

The averages see scores limited to +-4, so wide limits are out of their reach. A second test
therefore counts gross values: those that score +-16 and deviate by more than `max_deviation`.
Such deviations are compared as sizes: (exponent << 4) + the top 5 bits of the mantissa, so that
16 more is twice as far.
"""

from .._viper import const, micropython, ptr32
from ..fixedpoint.arithmetic import greatest, least
from .running import power_of, size_of

# A column's words, in Q10
_LEVEL = const(0)  # the healthy variance
_MAX_SHIFT = const(1)
_MIN_VARIANCE = const(2)
_MAX_VARIANCE = const(3)
_USUAL = const(4)  # in training: the variance's long average, in Q24
FARTHEST = const(5)  # the farthest mean, plus max_deviation's size << 16
_LOWEST = const(6)  # 65536 less the lowest variance
_HIGHEST = const(7)
LIMITS = const(8)

# Places in the monitor's KINDS
QUIETER = const(1)
NOISIER = const(2)
DOWN = const(3)
UP = const(4)
STUCK = const(5)

_DOUBLE = const(16)  # in sizes


@micropython.viper
def level(limits: ptr32, at: int) -> int:
    """The healthy variance, in Q24."""
    return limits[at + _LEVEL] << 14


@micropython.viper
def _size(deviation: int) -> int:
    return (int(power_of(deviation)) << 4) + (int(size_of(deviation)) >> 10)


@micropython.viper
def beyond(limits: ptr32, at: int, deviation: int) -> int:
    """How far a deviation lies past max_deviation, in sizes."""
    return int(_size(deviation)) - (limits[at + FARTHEST] >> 16)


@micropython.viper
def over_half(limits: ptr32, at: int, deviation: int) -> int:
    return 1 if int(beyond(limits, at, deviation)) > -_DOUBLE else 0


@micropython.viper
def allow(limits: ptr32, at: int, deviation: int):
    """Make max_deviation about 3 times this one."""
    size = int(_size(deviation)) + 3 * _DOUBLE // 2
    limits[at + FARTHEST] = limits[at + FARTHEST] & 65535 | size << 16


@micropython.viper
def begin(limits: ptr32, at: int, variance: int):
    """Until the averages' memory is full, their variance is the usual one."""
    limits[at + _USUAL] = variance


@micropython.viper
def note(limits: ptr32, at: int, mean: int, variance: int, shift: int):
    """Keep the extremes of the averages, and move the usual variance by 1 part in 2**shift."""
    limits[at + _USUAL] += (variance - limits[at + _USUAL] >> shift - 1) + 1 >> 1
    farthest = int(greatest((mean ^ mean >> 31) >> 16, limits[at + FARTHEST] & 65535))
    limits[at + FARTHEST] = limits[at + FARTHEST] >> 16 << 16 | farthest
    limits[at + _LOWEST] = int(greatest(65536 - (variance >> 14), limits[at + _LOWEST]))
    limits[at + _HIGHEST] = int(greatest(variance >> 14, limits[at + _HIGHEST]))


@micropython.viper
def set_limits(limits: ptr32, at: int, least_shift: int, least_ratio: int):
    """The mean may go twice as far as it did, but only halfway on to 4, which it could never pass.

    The variance may go to the square of the ratio that it did.
    """
    usual = limits[at + _USUAL] + 8192 >> 14
    farthest, lowest = limits[at + FARTHEST] & 65535, 65536 - limits[at + _LOWEST]
    reach = 2 * farthest if 3 * farthest < 4096 else farthest + 4096 >> 1
    low = lowest * lowest // (usual + 1) if lowest < usual else usual
    half_high = (limits[at + _HIGHEST] >> 1) * limits[at + _HIGHEST] // (usual + 1)
    high = int(greatest(2 * int(least(half_high, 16384)), int(greatest(usual, 512)) * least_ratio))
    limits[at + _LEVEL] = usual
    limits[at + _MAX_SHIFT] = int(greatest(reach, least_shift))
    limits[at + _MIN_VARIANCE] = int(least(low, usual // least_ratio)) if usual >= 32 else 0
    limits[at + _MAX_VARIANCE] = int(least(high, 32767))


@micropython.viper
def judge(limits: ptr32, at: int, mean: int, variance: int, side: int, kind: int) -> int:
    """The kind of alarm that the averages call for; `kind` while they are between two.

    `side` is 1 or -1 while scores stay well above or below 0.
    """
    reach = limits[at + _MAX_SHIFT] << 16
    low, high = limits[at + _MIN_VARIANCE] << 14, limits[at + _MAX_VARIANCE] << 14
    far, shift = mean ^ mean >> 31, UP if mean > 0 else DOWN
    if far > reach:
        return shift
    if variance > high:
        # A step widens the variance before it has moved the mean, so wait while it may be one.
        if not side:
            return NOISIER
        return shift if side * mean > reach >> 1 and not kind else kind
    if variance < low:
        return QUIETER
    if far < reach - (reach >> 2) and low + (low >> 2) <= variance < high - (high >> 2):
        return 0
    return kind
