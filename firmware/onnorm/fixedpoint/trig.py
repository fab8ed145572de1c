"""Sines and cosines by integer arithmetic, for constructors."""

from array import array

from .rational import nearest

BITS = 44
TWO_PI = 110534964875444  # in Q44


def phasor(numerator: int, denominator: int) -> "tuple[int, int]":
    """(cos, sin) of a fraction of a turn, in Q44, by Taylor series."""
    angle = TWO_PI * (numerator % denominator) // denominator
    sums, term, n = [0, 0, 0, 0], 1 << BITS, 0
    while term:
        sums[n & 3] += term
        n += 1
        term = (term * angle >> BITS) // n
    return sums[0] - sums[2], sums[1] - sums[3]


def turned(point: "tuple[int, int]", by: "tuple[int, int]") -> "tuple[int, int]":
    """The product of two phasors."""
    (x, y), (cos, sin) = point, by
    return x * cos - y * sin >> BITS, x * sin + y * cos >> BITS


def rounded(value: int, bits: int) -> int:
    """A Q44 value with `bits` fraction bits."""
    return nearest(value, 1 << BITS - bits)


def circle(points: int, bits: int) -> "array[int]":
    """cos and sin in turn of `points` equal steps, with `bits` fraction bits, each plus one."""
    table = array("H", bytes(4 * points))
    step, point, one = phasor(1, points), (1 << BITS, 0), 1 << bits
    for index in range(points // 2 + 1):
        cos, sin = rounded(point[0], bits), rounded(point[1], bits)
        table[-2 * index], table[1 - 2 * index] = one + cos, one - sin
        table[2 * index], table[2 * index + 1] = one + cos, one + sin
        point = turned(point, step)
    return table
