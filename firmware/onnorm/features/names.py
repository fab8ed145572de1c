"""The numbers in a name, such as a percentile's or a band's."""

from .. import config_error
from ..fixedpoint.rational import spelled


def parse(name: str) -> "tuple[str, list[tuple[int, int]]]":
    """`name` with # for each number, and those as fractions: in Hz, if it ends in rpm.

    What stands in brackets is left out.
    """
    head, bracket, _ = name.partition("(")
    spelling, numbers, digits = "", [], ""
    for letter in head + " ":
        if letter in "0123456789.":
            digits += letter
            continue
        number = spelled(digits)
        if number:
            numbers.append((number[0], number[1] * (60 if head.endswith("rpm") else 1)))
        spelling += ("#" if number else digits) + letter.replace("#", "?")
        digits = ""
    return spelling[:-1] + "()" * len(bracket), numbers


def whole(name: str, number: "tuple[int, int]", least: int, most: int, allowed: str) -> int:
    """The whole number in a feature's name, if it lies in the range."""
    if number[1] != 1 or not least <= number[0] <= most:
        raise config_error("features", name, allowed)
    return number[0]


def frequency(text: str) -> "tuple[int, int] | None":
    """The Hz that "2.5Hz" or "1480rpm" spells, as a fraction, or None."""
    spelling, numbers = parse(text)
    return numbers[0] if spelling in ("#Hz", "#rpm") else None
