"""Square roots."""

from .._viper import micropython
from .arithmetic import absolute, excess_bits, greatest, least


@micropython.viper
def root(value: int, shift: int) -> int:
    """sqrt(value) * 2**shift, rounded, for 0 <= value < 2**30; right to 1 part in 2**14."""
    if not value:
        return 0
    while value < 1 << 22:
        value <<= 8
        shift -= 4
    while value < 1 << 28:
        value <<= 2
        shift -= 1
    twice = ((value >> 16) * 85 >> 5) + 23000  # the chord of 2*sqrt, within 3%
    twice = (twice >> 1) + (value << 1) // twice  # two of Newton's steps
    twice = (twice >> 1) + (value << 1) // twice + 1
    return twice << shift - 1 if shift > 0 else (twice >> 0 - shift) + 1 >> 1


@micropython.viper
def hypot(x: int, y: int) -> int:
    """sqrt(x**2 + y**2), right to 1 part in 4000."""
    long = int(greatest(absolute(x), absolute(y)))
    if not long:
        return 0
    shift = int(excess_bits(long, 15)) + 1 & -2
    long >>= shift
    short = int(least(absolute(x), absolute(y))) >> shift
    # The greater of two tangent lines is within 1.3%, and one of Newton's steps squares that.
    guess = long + (short * 5 >> 5) if short * 5 < long * 2 else long * 108 + short * 71 >> 7
    return guess + (long * long + short * short) // guess + 1 << shift >> 1
