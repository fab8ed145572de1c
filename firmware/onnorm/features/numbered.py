"""Features whose names hold numbers: percentiles, frequencies and bands."""

from ..fixedpoint.rational import spelled
from . import NAMED, SPECTRAL


def frequency(text: str) -> "tuple[int, int] | None":
    """The Hz that "2.5Hz" or "1480rpm" spells, as a fraction, or None."""
    for unit, seconds in (("Hz", 1), ("rpm", 60)):
        value = text.endswith(unit) and spelled(text[: -len(unit)])
        if value:
            return value[0], value[1] * seconds
    return None


def recognise(name: str) -> "tuple[tuple[str, int, int, int], list[tuple[int, int]]] | None":
    """A feature's line of the table, and the numbers in its name; None if it is no feature."""
    percent = name[:1] == "p" and spelled(name[1:])
    if percent and percent[0] <= 100 * percent[1]:
        return NAMED["iqr"], [percent]
    low, dash, high = name.rpartition("-")
    top = frequency(high)
    if top and not dash:
        return ("tones", 8, 1, SPECTRAL), [top]
    bottom = frequency(low + high.lstrip("0123456789."))
    if top and bottom:
        return NAMED["spectrum"], [bottom, top]
    return None
