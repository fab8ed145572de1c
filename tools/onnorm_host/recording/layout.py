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
from .header import find_header, misfit
from .names import is_number

MAX_LINE = 16 << 20  # bytes; a recording's config is one line
MAX_COLUMNS = 4096
SAMPLE = 500  # lines that are studied, comments aside

# What begins a comment: %, // or #, but not a spreadsheet's error value, such as #N/A.
MARK = r'"?(?:%|//|#(?![A-Z/0#]+[!?]?"?(?:[,;\t]|$)))'
_NOTE = re.compile(r'"?# ?[^\W\d]\w*: ')  # a comment, whatever follows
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


def note_text(line: str, separator: str) -> str:
    """A comment, without the quotes and padding that a spreadsheet adds to it."""
    if line.startswith('"'):
        line = ",".join(next(csv.reader([line], delimiter=separator)))
    return line.rstrip(",;\t\n ")


def find_layout(path: Path, channels: Sequence[str], described: int = 0) -> Layout:
    """`described` is the number of columns that --columns names."""
    lines, marked = _first_lines(path)
    try:
        dialect, shape = _usual_row(path, lines, marked)
        separator, lines = dialect.separator, {n: dialect.rewritten(lines[n]) for n in lines}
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

    header, names, first = find_header(rows, commented, channels)
    if names or dialect.names:
        names = ["time"] * dialect.stamped + (dialect.names or names[dialect.stamped :])
    sample = [cells for number, cells in rows.items() if number >= first]
    width = statistics.mode(map(len, sample)) if len(sample) > bool(names) else len(names)
    if header and len(names) != width:
        longest = max(count_cells(lines[n], separator) for n in rows if n >= first)
        longest -= lines[header].endswith(separator) and separator != " "  # as then all lines do
        doubt = misfit(names, sample, width, longest)
        if doubt and described + dialect.stamped != width:
            raise UserError(
                f"{path} has {len(names)} names in its header, but {width} cells in its rows, "
                f"{doubt}; mend the header, or say what each cell holds with --columns"
            )
        names = [] if doubt else names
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


def _usual_row(path: Path, lines: dict[int, str], marked: set[int]) -> tuple[Dialect, Shape]:
    body = [n for n, line in lines.items() if _HAS_NUMBER.search(line) and not _NOTE.match(line)]
    unmarked = [n for n in body if n not in marked]
    body = unmarked if len(unmarked) > 1 else body
    studied = body if len(body) > 2 else [n for n in lines if n not in marked]
    if not studied:
        raise UserError(f"{path} holds no table; record or export it again")
    # Titles may come first, and the very last line may have been cut short.
    tail = studied[(len(studied) - 1) // 2 : max(len(studied) - 1, 1)]
    dialect = find_dialect([lines[n] for n in tail])
    rows = [dialect.rewritten(lines[n]) for n in (body or tail)[-50:]]
    return dialect, statistics.mode(_shape(row, dialect.separator) for row in rows)


def _shape(line: str, separator: str) -> Shape:
    cells = _cells(line, separator)
    return Shape(separator, len(cells), tuple(i for i, cell in enumerate(cells) if is_number(cell)))


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":  # a unit in brackets belongs to the name before it
        cells = [c.strip('"') for c in re.findall(r'"[^"]*"|\S+(?: [(\[][^)\]]{1,20}[)\]])?', line)]
    else:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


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
