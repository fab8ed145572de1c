"""The operating states, and how far a row lies from them.

State s has `count` words from s * count in `means` (logs, in Q20) and in `variances` (Q24, from
`FLOOR` to 2**28). A variance of 0 marks a free slot. A distance is a sum of squared scores, in Q6.
"""

from .._viper import const, micropython, ptr32
from ..fixedpoint.arithmetic import absolute, greatest, least

SLOTS = const(12)
FLOOR = const(287 * 287)  # of a variance: no column is trusted to better than 5%
_UNIT_WEIGHT = const(1 << 26)
_FARTHEST = const(1 << 29)


@micropython.viper
def add_square(distance: int, deviation: int, variance: int) -> int:
    """distance + deviation**2 / variance. The deviation (Q12) counts up to 16 octaves."""
    half = int(least(absolute(deviation), 65534)) + 1 >> 1
    return int(least(distance + (half * half + (variance >> 9)) // (variance >> 8), _FARTHEST))


@micropython.viper
def common_gain(
    logs: ptr32, at: int, means: ptr32, variances: ptr32, first: int, strengths: ptr32, count: int
) -> int:
    """How much stronger the row is than the state at `first`, in Q12, by weighted least squares.

    Deviations count up to an octave and weights stay below 2**10, so 4,096 columns fit.
    """
    total = 0
    weights = 1
    for column in range(count):
        if strengths[column]:
            deviation = logs[at + column] - (means[first + column] >> 8)
            weight = _UNIT_WEIGHT // variances[first + column]
            total += weight * (int(greatest(least(deviation, 4096), -4096)) + 8 >> 4)
            weights += weight
    return total // weights << 4


@micropython.viper
def distance(
    logs: ptr32,
    at: int,
    means: ptr32,
    variances: ptr32,
    first: int,
    strengths: ptr32,
    count: int,
    leeway: int,
) -> int:
    """From the row at logs[at] to the state at `first`, less a common gain of up to `leeway`."""
    gain = total = 0
    if leeway:
        gain = int(common_gain(logs, at, means, variances, first, strengths, count))
        gain = int(greatest(least(gain, leeway), 0 - leeway))
    for column in range(count):
        deviation = logs[at + column] - (means[first + column] >> 8) - gain * strengths[column]
        total = int(add_square(total, deviation, variances[first + column]))
    return total


@micropython.viper
def nearest(
    logs: ptr32, at: int, means: ptr32, variances: ptr32, strengths: ptr32, count: int, leeway: int
) -> int:
    """The least distance to any state, in Q2, << 4, plus that state's number."""
    best = 0x3FFFFFF0
    for state in range(SLOTS):
        first = state * count
        if variances[first]:
            far = int(distance(logs, at, means, variances, first, strengths, count, leeway))
            best = int(least(best, far + 8 & -16 | state))
    return best


@micropython.viper
def level_of(means: ptr32, first: int, strengths: ptr32, count: int) -> int:
    """The level of the state at `first`, in Q12, as a row's; above 0."""
    total = marked = 0
    for column in range(count):
        total += strengths[column] * (means[first + column] >> 8)
        marked += strengths[column]
    return total // marked if marked else 1
