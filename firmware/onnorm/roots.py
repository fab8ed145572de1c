"""Square roots for kernels. Arguments and results stay below 2**30, so a call never allocates."""

from ._viper import micropython


@micropython.viper
def root(value: int, shift: int) -> int:
    """sqrt(value) * 2**shift, rounded, for 0 <= value < 2**30; right to 1 part in 2**14."""
    if not value:
        return 0
    while not value >> 22:
        value <<= 8
        shift -= 4
    while not value >> 28:
        value <<= 2
        shift -= 1
    guess = ((value >> 16) * 85 >> 5) + 23000  # the chord of 2*sqrt, within 3%
    guess = (guess >> 1) + (value << 1) // guess
    guess = (guess >> 1) + (value << 1) // guess + 1  # two Newton steps give 2*sqrt
    if shift > 0:
        return guess << shift - 1
    return (guess >> 0 - shift) + 1 >> 1


@micropython.viper
def hypot(a: int, b: int) -> int:
    """sqrt(a*a + b*b) for |a|, |b| < 2**29; right to 1 part in 4000, or to the nearest unit."""
    if a < 0:
        a = 0 - a
    if b < 0:
        b = 0 - b
    if a < b:
        a, b = b, a
    shift = 0
    while a >> 15:
        a >>= 2
        b >>= 2
        shift += 2
    # The greater of two tangent lines is within 1.3%, and one Newton step squares that.
    guess = a + (b * 5 >> 5)
    other = a * 108 + b * 71 >> 7
    if other > guess:
        guess = other
    if not guess:
        return 0
    return (guess + (a * a + b * b) // guess + 1 << shift) >> 1
