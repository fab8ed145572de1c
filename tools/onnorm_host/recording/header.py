"""Which of a table's first lines is its header, and whether the names stand over their cells."""

import statistics
from collections.abc import Sequence
from itertools import pairwise

from .names import heading, is_number, number_in, plain, unit_named

Rows = dict[int, list[str]]  # cells, by line number


def find_header(
    rows: Rows, commented: Rows, channels: Sequence[str]
) -> tuple[int | None, list[str], int]:
    """The header's line and its names, if there is one, and the first line after it."""
    line, first = _find_line(rows, commented, {plain(name) for name in channels})
    if line is None:
        return None, [], first
    names, above = (commented | rows)[line], rows.get(line - 1, [])
    only_units = 2 * sum(bool(unit_named(name)) for name in names) > len(names)
    if only_units and len(above) >= len(names) and not any(map(is_number, above)):
        line, names, first = line - 1, above, line
    below = min((n for n in rows if n >= first), default=None)
    if below and _is_units(rows[below]):
        units = [unit.strip("[]()-") for unit in rows[below]] + [""] * len(names)
        return line, list(map(_with_unit, names, units)), below + 1
    return line, names, first


def misfit(names: list[str], sample: list[list[str]], width: int, longest: int) -> str:
    """Why names may not stand over their own cells. Unnamed cells at a row's end do no harm."""
    if max(width, longest) < len(names):
        return "so it is not known which is missing"
    extra = [cell for row in sample for cell in row[len(names) :]]
    if not extra or not all(map(is_number, extra)):
        return ""
    if 2 * width >= 3 * len(names) and not any("." in cell for row in sample for cell in row):
        return "as if commas both separated the cells and marked their decimals"
    starts = [number_in(row[0]) for row in sample if is_number(row[0])]
    steps, first = {b - a for a, b in pairwise(starts)} or {0}, heading(names[0])
    if (first.axis and min(steps) >= 0 < max(steps)) or (first.is_time and steps == {1}):
        return "which begin with what may be their numbers or times"
    axes = [i for i, name in enumerate(names) if heading(name).axis]
    if len(axes) > 1:
        one, two = ({row[i] for row in sample if i < len(row)} for i in axes[:2])
        whole = [not any("." in cell or "," in cell for cell in cells) for cells in (one, two)]
        if len(one) == 1 < len(two) or whole == [True, False]:
            return f"and those under {names[axes[0]][:40]!r} are unlike the next axis's"
    return ""


def _find_line(rows: Rows, commented: Rows, channels: set[str]) -> tuple[int | None, int]:
    """The number of the header's line, if there is one, and of the line after it."""
    numbers = {n: sum(map(is_number, cells)) for n, cells in rows.items()}
    usual = statistics.median_high([count for count in numbers.values() if count] or [0])
    data = next((n for n in rows if 2 * numbers[n] > usual), max(rows) + 1)

    def known(cells: list[str]) -> int:
        found = [(plain(cell), heading(cell)) for cell in cells]
        return sum(name in channels or bool(h.axis) or h.is_time for name, h in found)

    # A header that comes after whole rows, as when logs are joined, is text among the numbers.
    whole = {n: len(cells) for n, cells in rows.items() if numbers[n] >= max(usual, 1)}
    widest = statistics.mode(whole.values() or [0])
    body = next((n for n in whole if whole[n] == widest), None)
    scores = {
        n: (known(cells), len(cells) >= usual)
        for n, cells in (rows | {n: c for n, c in commented.items() if len(c) == widest}).items()
        if not numbers.get(n) and 2 * len(cells) >= usual and (body is None or n < body)
    }
    # A line with fewer names than the rows have numbers must know two, or it is a title.
    scores = {n: (count, wide) for n, (count, wide) in scores.items() if count > (not wide)}
    if scores:
        best = max(scores, key=scores.__getitem__)
        return best, best + 1
    if data not in rows:
        return min(rows), min(rows) + 1
    # The names are strange or missing. A damaged first row must not pass for a title.
    for n in reversed([n for n in rows if n < data]):
        if not numbers[n] and len(rows[n]) >= len(rows[data]):
            return n, n + 1
        if len(rows[n]) != len(rows[data]):
            break
        data = n
    if len(rows[data]) > 2 and rows[data] == [str(i) for i in range(len(rows[data]))]:
        return data, data + 1  # pandas numbers the columns that have no name
    return None, data


def _with_unit(name: str, unit: str) -> str:
    known = not unit or heading(name).unit == (unit_named(unit) or unit)
    return name if known else f"{name} [{unit}]"


def _is_units(cells: list[str]) -> bool:
    stated = any(map(unit_named, cells)) or set(cells) <= {"", "-"}
    return stated and not any(map(is_number, cells))
