"""A table's cells, block by block, with the line that each row came from."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..errors import UserError
from .layout import COMMENT, MAX_LINE, find_layout, is_number, note_text, open_text, read_line

BLOCK = 1 << 22  # characters
_COMMENTS = re.compile(f"\n({COMMENT}.*)")  # a fixed first character makes the search quick

# Column index -> pl.Float64; pl.Int16 for numbers that are likely to be small and whole;
# pl.String; or pl.Datetime for dates and times of day, which are given as seconds.
Types = dict[int, Any]


@dataclass
class Cells:
    columns: dict[int, pl.Series]
    lines: Sequence[int] | np.ndarray


@dataclass
class Note:
    text: str
    line: int


class Table:
    def __init__(self, path: Path, channels: Sequence[str], tell: Callable[[str], None]) -> None:
        self.path, self.tell = path, tell
        self.layout = find_layout(path, channels)
        self.whole_lines = False  # the writer ended every line, so one with no end was cut short
        self.position = 0  # characters read in this pass
        self._blank: int | None = None
        # A row that lacks a last number may have lost any cell, and those after it have shifted.
        last, sample = self.layout.width - 1, self.layout.sample
        filled = sum(len(row) > last and is_number(row[last]) for row in sample)
        self._last = {last: pl.String} if filled > 0.9 * len(sample) - 1 and filled else {}
        if self.layout.skipped:
            tell(f"{self.where(self.layout.first_line)}: the table starts here, with no header")

    def where(self, line: int) -> str:
        return f"{self.path}, line {line}"

    def name(self, column: int) -> str:
        names = self.layout.names
        return repr(names[column][:40]) if names and names[column] else f"column {column + 1}"

    def notes(self) -> Iterator[Note]:
        """The comments among the rows, without the cost of parsing those."""
        return (part for part in self._parts() if isinstance(part, Note))

    def read(self, types: Types) -> Iterator[Cells | Note]:
        self._blank = None
        for part in self._parts():
            if isinstance(part, Note):
                yield part
                continue
            text, lines = part
            cells = self._quickly(text, lines, types) or self._carefully(text, lines, types)
            if len(cells.lines):
                self._mind_blank(cells.lines[-1])
                yield cells

    def _parts(self) -> Iterator[tuple[str, range] | Note]:
        line = self.layout.first_line
        with open_text(self.path) as file:
            self.position = sum(len(read_line(file)) for _ in range(line - 1))
            while text := file.read(BLOCK) + read_line(file):
                if '"' in text and text.count('"') % 2:  # finish a cell that spans lines
                    while len(text) < MAX_LINE and (more := read_line(file)):
                        text += more
                        if more.count('"') % 2:
                            break
                self.position += len(text)
                if not text.endswith("\n") and self.whole_lines:
                    text = text[: text.rfind("\n") + 1]
                    cut = self.where(line + text.count("\n"))
                    self.tell(f"{cut}: the last line was cut short, and is left out")
                elif not text.endswith("\n"):
                    text += "\n"
                start = 0
                for match in (*(_COMMENTS.finditer("\n" + text) if "#" in text else ()), None):
                    if rows := text[start : match.start() if match else None]:
                        lines = range(line, line + rows.count("\n"))
                        yield rows, lines
                        line = lines.stop
                    if match:
                        yield Note(note_text(match[1], self.layout.separator), line)
                        start, line = match.end(), line + 1

    def _parse(self, text: str, types: Types) -> pl.DataFrame:
        """The columns in `types`, and after them one that should be empty."""
        layout = self.layout
        schema = {str(i): types.get(i, pl.String) for i in range(layout.width + 1)}
        return pl.read_csv(
            f"{layout.separator.join(schema)}\n{text}".encode(),
            columns=[*sorted(types), layout.width],
            schema_overrides=schema,
            infer_schema=False,
            separator=layout.separator,
            decimal_comma=layout.decimal_comma and layout.separator != ",",
            truncate_ragged_lines=True,
        )

    def _quickly(self, text: str, lines: range, types: Types) -> Cells | None:
        """The cells of a block that has nothing wrong or unusual in it."""
        if pl.Datetime in types.values() or (self.layout.decimal_comma and "." in text):
            return None
        types = self._last | types
        try:
            *columns, spare = self._parse(text, types)
        except pl.exceptions.PolarsError:
            return None
        if self._last and columns[-1].has_nulls():
            return None
        numbers = [column for column in columns if column.dtype != pl.String]
        if spare.null_count() != len(lines) or len(spare) != len(lines):
            return None
        if any(c.has_nulls() or (c.dtype.is_float() and not c.is_finite().all()) for c in numbers):
            return None
        return Cells(dict(zip(sorted(types), columns, strict=True)), lines)

    def _carefully(self, text: str, span: range, types: Types) -> Cells:
        table, lines = self._strings(text, span)
        empty = table.select(pl.all_horizontal(pl.all() == "")).to_series().to_numpy()
        if empty.any():
            self._blank = self._blank or int(lines[empty][0])
            table, lines = table.filter(~empty), lines[~empty]
        *strings, spare = table
        columns = {i: self._convert(strings[i], kind) for i, kind in types.items()}
        faults = [(int(row), self.layout.width) for row in (spare != "").arg_true()[:1]]
        for i, column in columns.items():
            if column.dtype != pl.String:
                bad = ~column.is_finite().fill_null(False)
                faults += [(int(row), i) for row in bad.arg_true()[:1]]
        if self._last and (unfilled := (strings[-1] == "").arg_true()).len():
            texts, width = text.split("\n"), self.layout.width
            short = (r for r in unfilled if self._count(texts[lines[r] - span.start]) < width)
            faults += [(row, -1) for row in islice(short, 1)]
        if faults:
            row, i = min(faults)
            if i < 0:
                fault = f"there are fewer cells than the table's {self.layout.width} columns"
            elif i == self.layout.width:
                fault = f"there are more cells than the table's {i} columns"
            elif cell := strings[i][row]:
                kind = "a time" if types[i] == pl.Datetime else "a number"
                fault = f"{self.name(i)} holds {cell[:40]!r}, which is not {kind}"
            else:
                fault = f"{self.name(i)} is empty"
            raise UserError(f"{self.where(lines[row])}: {fault}; mend or delete that line")
        return Cells(columns, lines)

    def _count(self, line: str) -> int:
        separator = self.layout.separator
        return len(line.split(None if separator == " " else separator))

    def _strings(self, text: str, span: range) -> tuple[pl.DataFrame, np.ndarray]:
        if self.layout.separator == " ":
            text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
        elif ' "' in text:
            text = re.sub(f'(?<=[{self.layout.separator}]) +"', '"', text)
        try:
            table = self._parse(text, dict.fromkeys(range(self.layout.width), pl.String))
            table = table.fill_null("")
            breaks = table.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True)))
            heights = breaks.to_series().to_numpy().astype(int) + 1
            if heights.sum() == len(span):
                lines = span.start + np.cumsum(heights) - heights
                return table.select(pl.all().str.strip_chars()), lines
        except pl.exceptions.PolarsError:
            pass
        odd = (i for i, line in enumerate(text.split("\n")) if line.count('"') % 2)
        line = span.start + next(odd, text.count("\n", 0, max(text.find('"'), 0)))
        raise UserError(f"{self.where(line)}: a quotation mark is out of place; mend that line")

    def _convert(self, strings: pl.Series, kind: Any) -> pl.Series:
        if kind == pl.String:
            return strings
        if kind == pl.Datetime:
            return seconds(strings)
        marks = {"−": "-", ",": ".", ".": "?"} if self.layout.decimal_comma else {"−": "-"}
        return strings.str.replace_many(marks).cast(pl.Float64, strict=False)

    def _mind_blank(self, last_row: int) -> None:
        """Speak of an empty line once rows have followed it."""
        if self._blank and self._blank < last_row:
            if self.layout.width == 1:
                raise UserError(f"{self.where(self._blank)} is empty; mend or delete that line")
            self.tell(f"{self.where(self._blank)} is empty; such lines are skipped")
            self._blank = 1 << 62


def seconds(times: pl.Series) -> pl.Series:
    """ISO dates with times, or times of day, as seconds. Null for anything else."""
    times = times.str.replace(r"^(\d\d?:)", "1970-01-01 ${1}").str.replace("T", " ")
    times = times.str.replace(r"( \d+:\d+:[\d.]+)$", "${1}Z")
    parsed = times.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", time_unit="us", strict=False)
    return parsed.dt.epoch("us") / 1e6
