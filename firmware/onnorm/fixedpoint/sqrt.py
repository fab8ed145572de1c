"""The kernels' square root. Arguments and result stay below 2**30, so a call never allocates."""

from .._viper import micropython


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
