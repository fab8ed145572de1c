"""Where in a text file the table is, and how it is written."""

import csv
import io
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError
from .dialects import Dialect, find_dialect, open_table
from .names import heading, plain, unit_named

MAX_LINE = 16 << 20  # bytes; a recording's config is one line
MAX_COLUMNS = 4096
SAMPLE = 500  # lines that are studied, comments aside

# What begins a comment: %, // or #, but not a spreadsheet's error value, such as #N/A.
MARK = r'"?(?:%|//|#(?![A-Z/0#]+[!?]?"?(?:[,;\t]|$)))'
_NOTE = re.compile(r'"?# ?\w+: ')  # a comment, whatever follows
_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_HAS_NUMBER = re.compile(r"(?<![\w^])\d")
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Shape:
    """The usual row."""

    separator: str
    width: int
    numeric: tuple[int, ...]  # its columns of numbers

    def fits(self, line: str) -> bool:
        """Whether a line that begins with a comment's mark is a row, as in `#2 run,0.1,0.2`."""
        wanted = [i for i in self.numeric if i]
        if not wanted or _NOTE.match(line):
            return False
        cells = _cells(line[:100_000], self.separator)
        return wanted[-1] < len(cells) <= self.width + 1 and all(
            is_number(cells[i]) for i in wanted
        )


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    shape: Shape
    decimal_comma: bool
    names: list[str] | None  # None without a header
    width: int
    first_line: int  # the lines before this one hold no frames
    sample: list[list[str]]  # the cells of the first rows
    titles: dict[int, str]  # the lines before first_line, comments too, by number
    skipped: bool  # something other than comments stands above a table with no header

    def cells(self, column: int) -> list[str]:
        """Those of the sample that are not empty."""
        return [row[column] for row in self.sample if column < len(row) and row[column]]


def too_long(path: Path) -> UserError:
    return UserError(f"{path} has a line of over {MAX_LINE >> 20} MB; give a frame a line")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def note_text(line: str, separator: str) -> str:
    """A comment, without the quotes and padding that a spreadsheet adds to it."""
    if line.startswith('"'):
        line = ",".join(next(csv.reader([line], delimiter=separator)))
    return line.rstrip(",;\t\n ")


def find_layout(path: Path, channels: Sequence[str], described: int = 0) -> Layout:
    """`described` is the number of columns that --columns names."""
    lines, marked = _first_lines(path)
    body = [n for n, line in lines.items() if _HAS_NUMBER.search(line) and not _NOTE.match(line)]
    unmarked = [n for n in body if n not in marked]
    body = unmarked if len(unmarked) > 1 else body
    studied = body if len(body) > 2 else [n for n in lines if n not in marked]
    if not studied:
        raise UserError(f"{path} holds no table; record or export it again")
    # Titles may come first, and the very last line may have been cut short.
    tail = studied[(len(studied) - 1) // 2 : max(len(studied) - 1, 1)]
    dialect = find_dialect([lines[n] for n in tail])
    separator, lines = dialect.separator, {n: dialect.rewritten(lines[n]) for n in lines}
    try:
        shape = statistics.mode(_shape(lines[n], separator) for n in (body or tail)[-50:])
        marked -= {n for n in marked if 0 not in shape.numeric and shape.fits(lines[n])}
        rows = {n: _cells(line, separator) for n, line in lines.items() if n not in marked}
        rows = {n: cells for n, cells in rows.items() if any(cells)}
        # NumPy's savetxt and MATLAB's files have their header in a comment.
        above = sorted(n for n in marked if n < min(rows, default=0))[-3:]
        commented = {n: _cells(lines[n].lstrip("#%/ ")[:10_000], separator) for n in above}
    except csv.Error as error:
        raise UserError(f"{path} is not a table: {error}; export it as CSV") from error
    if not rows:
        raise UserError(f"{path} holds no table; record or export it again")
    if max(map(len, rows.values())) > MAX_COLUMNS:
        raise UserError(f"{path} has over {MAX_COLUMNS} columns; give a frame a line")

    header, first = _find_header(rows, commented, {plain(name) for name in channels})
    names = [] if header is None else (commented | rows)[header]
    below = min((n for n in rows if n >= first), default=None)
    if names and below and _is_units(rows[below]):
        units = [unit.strip("[]()-") for unit in rows[below]] + [""] * len(names)
        names = [
            f"{name} [{unit}]"
            if unit and heading(name).unit != (unit_named(unit) or unit)
            else name
            for name, unit in zip(names, units, strict=False)
        ]
        first = below + 1
    if names or dialect.names:
        names = ["time"] * dialect.stamped + (dialect.names or names[dialect.stamped :])
    sample = [cells for number, cells in rows.items() if number >= first]
    width = statistics.mode(map(len, sample)) if len(sample) > bool(names) else len(names)
    if names and len(names) != width:
        longest = max(count_cells(lines[n], separator) for n in rows if n >= first)
        if doubt := _misfit(names, sample, width, longest):
            if described + dialect.stamped != width:
                raise UserError(
                    f"{path} has {len(names)} names in its header, but {width} cells in its rows, "
                    f"{doubt}; mend the header, or say what each cell holds with --columns"
                )
            names = []
    names += [""] * (width - len(names)) if names else []
    titles = {n: note_text(line, separator) for n, line in lines.items() if n < first}
    comma = _decimal_comma(path, sample, separator)
    skipped = header is None and not names and first > min(rows)
    width = len(names) or width
    return Layout(dialect, shape, comma, names or None, width, first, sample, titles, skipped)


def count_cells(line: str, separator: str) -> int:
    return len(line.split(None if separator == " " else separator))


def _first_lines(path: Path) -> tuple[dict[int, str], set[int]]:
    """The first lines that are not empty, by number, and those of them that begin with a mark."""
    lines: dict[int, str] = {}
    marked: set[int] = set()
    with open_table(path) as data, io.TextIOWrapper(data, "utf-8-sig") as file:
        number = size = 0
        while (
            len(lines) - len(marked) < SAMPLE
            and size < MAX_LINE
            and (line := file.readline(MAX_LINE))
        ):
            if len(line) == MAX_LINE:
                raise too_long(path)
            number, size = number + 1, size + len(line) + 1024
            if line.strip():
                lines[number] = line.rstrip("\n")
            if re.match(MARK, line):
                marked.add(number)
    return lines, marked


def _shape(line: str, separator: str) -> Shape:
    cells = _cells(line, separator)
    return Shape(separator, len(cells), tuple(i for i, cell in enumerate(cells) if is_number(cell)))


def _misfit(names: list[str], sample: list[list[str]], width: int, longest: int) -> str:
    """Why names may not stand over their own cells. Unnamed cells at a row's end do no harm."""
    if longest < len(names):
        return "so it is not known which is missing"
    extra = [cell for row in sample for cell in row[len(names) :]]
    if not extra or not all(map(is_number, extra)):
        return ""
    if 2 * width >= 3 * len(names) and not any("." in cell for row in sample for cell in row):
        return "as if commas both separated the cells and marked their decimals"
    first, start = heading(names[0]), int(sample[0][0] == "1")
    if (first.axis or first.is_time) and all(r[0] == str(i + start) for i, r in enumerate(sample)):
        return "which begin with what may be their numbers"
    return ""


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":  # a unit in brackets belongs to the name before it
        cells = [c.strip('"') for c in re.findall(r'"[^"]*"|\S+(?: [(\[][^)\]]{1,20}[)\]])?', line)]
    else:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _find_header(
    rows: dict[int, list[str]], commented: dict[int, list[str]], channels: set[str]
) -> tuple[int | None, int]:
    """The number of the header's line, if there is one, and of the line after it."""
    numbers = {n: sum(map(is_number, cells)) for n, cells in rows.items()}
    usual = statistics.median_high([count for count in numbers.values() if count] or [0])
    data = next((n for n in rows if 2 * numbers[n] > usual), max(rows) + 1)

    def known(cells: list[str]) -> int:
        found = [(plain(cell), heading(cell)) for cell in cells]
        return sum(name in channels or bool(h.axis) or h.is_time for name, h in found)

    def named(n: int) -> tuple[int, int]:
        """Line `n`, or the names above it if it holds their units."""
        cells, above = rows.get(n, []), rows.get(n - 1, [])
        units = 2 * sum(map(bool, map(unit_named, cells))) > len(cells)
        return (
            (n - 1, n) if units and len(above) >= len(cells) and not numbers[n - 1] else (n, n + 1)
        )

    # A header that comes after whole rows, as when logs are joined, is text among the numbers.
    widest = statistics.mode([len(rows[n]) for n in rows if numbers[n] >= max(usual, 1)] or [0])
    body = next((n for n in rows if numbers[n] >= max(usual, 1) and len(rows[n]) == widest), None)
    scores = {
        n: (known(cells), len(cells) >= usual)
        for n, cells in (rows | {n: c for n, c in commented.items() if len(c) == widest}).items()
        if not numbers.get(n) and 2 * len(cells) >= usual and (body is None or n < body)
    }
    scores = {n: (count, wide) for n, (count, wide) in scores.items() if count > (not wide)}
    if scores:
        return named(max(scores, key=scores.__getitem__))
    if data not in rows:
        return min(rows), min(rows) + 1
    # The names are strange or missing. A damaged first row must not pass for a title.
    for n in reversed([n for n in rows if n < data]):
        if not numbers[n] and len(rows[n]) >= len(rows[data]):
            return named(n)
        if len(rows[n]) != len(rows[data]):
            break
        data = n
    if len(rows[data]) > 2 and rows[data] == [str(i) for i in range(len(rows[data]))]:
        return data, data + 1  # pandas numbers the columns that have no name
    return None, data


def _is_units(cells: list[str]) -> bool:
    stated = any(map(unit_named, cells)) or set(cells) <= {"", "-"}
    return stated and not any(map(is_number, cells))


def _decimal_comma(path: Path, sample: list[list[str]], separator: str) -> bool:
    numbers = [cell for cells in sample for cell in cells if is_number(cell)]
    commas, points = ([cell for cell in numbers if mark in cell] for mark in ",.")
    comma = len(commas) > len(points)
    marked = commas if comma else points if separator == ";" else []
    if marked and all(map(_GROUPED.fullmatch, marked)) and len(marked) < len(numbers):
        raise UserError(
            f"{path}: {marked[0]} could be a fraction or thousands; "
            "save the numbers without thousands separators, or with another number of decimals"
        )
    return comma
