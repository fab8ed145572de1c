"""Settings as exact fractions.

Floats have 30, 32 or 64 bits, by runtime, so no coefficient is computed with them. A setting
becomes a fraction of integers here, and all that follows from it is integer arithmetic.
"""


def _fraction(digits: int, exponent: int) -> "tuple[int, int]":
    return digits * 10 ** max(exponent, 0), 10 ** max(-exponent, 0)


def five_digits(value: float) -> "tuple[int, int]":
    """A positive number rounded to 5 significant digits, as (numerator, denominator)."""
    # By way of 6 digits, which every runtime holds, so that 104.165 rounds up on all of them.
    mantissa, power = ("%.5e" % value).split("e")
    digits, exponent = int(mantissa.replace(".", "")), int(power) - 5
    while digits >= 100000:
        digits, exponent = (digits + 5) // 10, exponent + 1
    while digits % 10 == 0 and digits:
        digits, exponent = digits // 10, exponent + 1
    return _fraction(digits, exponent)


def spelled(text: str) -> "tuple[int, int] | None":
    """The fraction that a plain decimal such as "2.5" spells, or None if it is not one."""
    whole, _, places = text.partition(".")
    digits = whole + places
    if not digits or len(digits) > 40 or digits.strip("0123456789"):
        return None
    return _fraction(int(digits), -len(places))


def nearest(numerator: int, denominator: int) -> int:
    """The integer nearest to a fraction; halves go up."""
    return (2 * numerator + denominator) // (2 * denominator)


def mantissa(numerator: int, denominator: int) -> "tuple[int, int]":
    """A fraction in (0, 1] as (m, shift), where m / 2**shift is nearest and 2**14 <= m <= 2**15."""
    shift = 15
    while numerator << shift <= denominator << 14:
        shift += 1
    return nearest(numerator << shift, denominator), shift
