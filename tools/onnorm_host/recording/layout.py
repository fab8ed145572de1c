"""Where in a text file the table is, and how it is written."""

import csv
import re
import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ..errors import UserError
from .names import heading, plain, unit_named

MAX_LINE = 16 << 20  # characters; a recording's config is one line
MAX_COLUMNS = 4096
SAMPLE = 500  # lines that are studied, comments aside

# A line that begins with #, unless that is a spreadsheet's error value, such as #N/A.
COMMENT = r'"?#(?![A-Z/0#]+[!?]?"?(?:[,;\t]|$))'
_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Layout:
    separator: str  # " " stands for any run of white space
    decimal_comma: bool
    names: list[str] | None  # None without a header
    width: int
    first_line: int  # the lines before this one hold no frames
    sample: list[list[str]]  # the cells of the first rows
    notes: list[tuple[int, str]]  # the comments before first_line, with their line numbers
    skipped: bool  # something other than comments stands above a table with no header


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    if not path.is_file():
        raise UserError(f"{path} is not a file; check the path, and save a pipe's output first")
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text; save it as CSV in UTF-8") from error


def read_line(file: IO[str]) -> str:
    line = file.readline(MAX_LINE)
    if len(line) == MAX_LINE:
        raise UserError(f"{file.name} has a line of over {MAX_LINE >> 20} MB; give a frame a line")
    return line


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def note_text(line: str, separator: str) -> str:
    """A comment, without the quotes and padding that a spreadsheet adds to it."""
    if line.startswith('"'):
        line = ",".join(next(csv.reader([line], delimiter=separator)))
    return line.rstrip(",;\t\n ")


def find_layout(path: Path, channels: Sequence[str]) -> Layout:
    comments, lines = _first_lines(path)
    # Titles may come first, and the very last line may have been cut short.
    tail = list(lines.values())[(len(lines) - 1) // 2 : max(len(lines) - 1, 1)]
    separator = next((s for s in "\t;|," if 2 * sum(s in line for line in tail) >= len(tail)), " ")
    try:
        rows = {number: _cells(line, separator) for number, line in lines.items()}
        rows = {number: cells for number, cells in rows.items() if any(cells)}
        # NumPy's savetxt writes its header as a comment.
        above = [n for n in comments if n < min(rows, default=0)][-1:]
        commented = {n: _cells(comments[n].lstrip("# ")[:10_000], separator) for n in above}
    except csv.Error as error:
        raise UserError(f"{path} is not a table: {error}; export it as CSV") from error
    if not rows:
        raise UserError(f"{path} holds no table; record or export it again")
    if max(map(len, rows.values())) > MAX_COLUMNS:
        raise UserError(f"{path} has over {MAX_COLUMNS} columns; give a frame a line")

    header, first = _find_header(rows, commented, {plain(name) for name in channels})
    names = None if header is None else (commented | rows)[header]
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
    sample = [cells for number, cells in rows.items() if number >= first]
    width = len(names) if names else statistics.mode(map(len, sample))
    notes = [(n, note_text(line, separator)) for n, line in comments.items() if n < first]
    comma = _decimal_comma(path, sample, separator)
    skipped = not names and first > min(rows)
    return Layout(separator, comma, names, width, first, sample, notes, skipped)


def _first_lines(path: Path) -> tuple[dict[int, str], dict[int, str]]:
    """The first comments and the first other lines, by line number."""
    comments: dict[int, str] = {}
    lines: dict[int, str] = {}
    with open_text(path) as file:
        number = size = 0
        while len(lines) < SAMPLE and size < MAX_LINE and (line := read_line(file)):
            number, size = number + 1, size + len(line) + 16
            if line.strip():
                (comments if re.match(COMMENT, line) else lines)[number] = line.rstrip("\n")
    return comments, lines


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

    # A header that comes after whole rows, as when logs are joined, is text among the numbers.
    widest = max(map(len, rows.values()))
    body = next((n for n in rows if numbers[n] >= max(usual, 1) and len(rows[n]) == widest), None)
    scores = {
        n: known(cells)
        for n, cells in (rows | {n: c for n, c in commented.items() if len(c) == widest}).items()
        if not numbers.get(n) and len(cells) >= usual and (body is None or n < body)
    }
    if any(scores.values()):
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
