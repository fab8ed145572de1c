"""A table's cells, block by block, with the line that each row came from."""

import codecs
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..errors import UserError
from .dialects import open_table
from .layout import MARK, MAX_LINE, count_cells, find_layout, note_text, too_long
from .names import is_number

BLOCK = 1 << 21  # bytes
_MARKED = re.compile(f"\n({MARK}.*)".encode())  # a fixed first character makes the search quick

# Column index -> pl.Float64; pl.Int16 for numbers that are likely to be small and whole;
# pl.String; or pl.Datetime or pl.Time for ISO times or times of day, which are given as seconds.
Types = dict[int, Any]


@dataclass
class Cells:
    columns: dict[int, pl.Series]
    lines: np.ndarray
    notes: dict[int, str]  # the comments among the rows, by line


class Table:
    def __init__(
        self, path: Path, channels: Sequence[str], tell: Callable[[str], None], described: int = 0
    ) -> None:
        self.path, self.tell = path, tell
        self.layout = find_layout(path, channels, described)
        self._separator = self.layout.dialect.separator
        self.whole_lines = False  # the writer ended every line, so one with no end was cut short
        self.position = 0  # bytes read in this pass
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

    def notes(self) -> Iterator[str]:
        """The comments among the rows, without the cost of parsing those."""
        return (note for _, _, notes in self._parts() for note in notes.values())

    def read(self, types: Types) -> Iterator[Cells]:
        self._blank = None
        for data, lines, notes in self._parts():
            cells = self._quickly(data, lines, types) or self._carefully(
                data.decode(), lines, types
            )
            cells.notes = notes
            if len(cells.lines):
                self._mind_blank(cells.lines[-1])
            yield cells

    def _parts(self) -> Iterator[tuple[bytes, np.ndarray, dict[int, str]]]:
        """Whole lines without their comments, the number of each, and the comments."""
        line, dialect = 1, self.layout.dialect
        for data in self._chunks():
            if line < self.layout.first_line:
                *titles, data = data.split(b"\n", self.layout.first_line - line)
                line += len(titles)
            if data and not data.endswith(b"\n") and self.whole_lines:
                data = data[: data.rfind(b"\n") + 1]
                cut = self.where(line + data.count(b"\n"))
                self.tell(f"{cut}: the last line was cut short, and is left out")
            elif data and not data.endswith(b"\n"):
                data += b"\n"
            if dialect.rewrites:
                data = dialect.rewritten(data.decode()).encode()
            lines = line + np.arange(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            data, notes = self._uncommented(data, line)
            yield data, np.delete(lines, [number - line for number in notes]), notes
            line += len(lines)

    def _chunks(self) -> Iterator[bytes]:
        """The file in pieces of whole rows, with one kind of line end."""
        with open_table(self.path) as file:
            file.seek(3 * (file.read(3) == codecs.BOM_UTF8))
            size = BLOCK
            while data := file.read(size):
                if not (end := _end_of_rows(data) if len(data) == size else len(data)):
                    size *= 2
                    if size > MAX_LINE:
                        raise too_long(self.path)
                self.position, data = file.seek(end - len(data), os.SEEK_CUR), data[:end]
                if not data.isascii():
                    data.decode()
                yield data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data

    def _uncommented(self, data: bytes, line: int) -> tuple[bytes, dict[int, str]]:
        rows, notes, start = [], {}, 0
        for match in _MARKED.finditer(b"\n" + data) if any(c in data for c in b"#%/") else ():
            if not self.layout.shape.fits(text := match[1].decode()):
                rows.append(data[start : match.start()])
                line += rows[-1].count(b"\n")
                notes[line] = note_text(text, self._separator)
                start, line = match.end(), line + 1
        return b"".join([*rows, data[start:]]), notes

    def _parse(self, data: bytes, types: Types) -> pl.DataFrame:
        """The columns in `types`, and after them one that should be empty."""
        layout = self.layout
        schema = {str(i): types.get(i, pl.String) for i in range(layout.width + 1)}
        return pl.read_csv(
            f"{self._separator.join(schema)}\n".encode() + data,
            columns=[*sorted(types), layout.width],
            schema_overrides=schema,
            infer_schema=False,
            separator=self._separator,
            decimal_comma=layout.decimal_comma and self._separator != ",",
            truncate_ragged_lines=True,
        )

    def _quickly(self, data: bytes, lines: np.ndarray, types: Types) -> Cells | None:
        """The cells of a block that has nothing wrong or unusual in it."""
        if {pl.Datetime, pl.Time} & set(types.values()) or (
            self.layout.decimal_comma and b"." in data
        ):
            return None
        types = self._last | types
        try:
            *columns, spare = self._parse(data, types)
        except pl.exceptions.PolarsError:
            return None
        if self._last and columns[-1].has_nulls():
            return None
        numbers = [column for column in columns if column.dtype != pl.String]
        if spare.null_count() != len(lines) or len(spare) != len(lines):
            return None
        if any(c.has_nulls() or (c.dtype.is_float() and not c.is_finite().all()) for c in numbers):
            return None
        return Cells(dict(zip(sorted(types), columns, strict=True)), lines, {})

    def _carefully(self, text: str, span: np.ndarray, types: Types) -> Cells:
        table, lines = self._strings(text, span)
        empty = table.select(pl.all_horizontal(pl.all() == "")).to_series().to_numpy()
        if empty.any():
            self._blank = self._blank or int(lines[empty][0])
            table, lines = table.filter(~empty), lines[~empty]
        *strings, spare = table
        columns = {i: self._convert(strings[i], kind) for i, kind in types.items()}
        width, faults = self.layout.width, []
        rows = text.split("\n") if self._last else []
        for row in (strings[-1] == "").arg_true() if rows else ():
            if (count := count_cells(rows[span.searchsorted(lines[row])], self._separator)) < width:
                faults.append(
                    (row, f"there are fewer cells, {count}, than the table's {width} columns")
                )
                break
        for i in sorted(i for i in types if types[i] != pl.String):
            for row in (~columns[i].is_finite().fill_null(False)).arg_true()[:1]:
                kind = "a time" if types[i] in (pl.Datetime, pl.Time) else "a number"
                cell = strings[i][row][:40]
                fault = f"holds {cell!r}, which is not {kind}" if cell else "is empty"
                faults.append((row, f"{self.name(i)} {fault}"))
        # A remark may follow a row, but no number.
        for row in self._convert(spare, pl.Float64).is_not_null().arg_true()[:1]:
            faults.append((row, f"there are more cells than the table's {width} columns"))
        if faults:
            row, fault = min(faults, key=lambda found: found[0])
            raise UserError(f"{self.where(lines[row])}: {fault}; mend or delete that line")
        return Cells(columns, lines, {})

    def _strings(self, text: str, span: np.ndarray) -> tuple[pl.DataFrame, np.ndarray]:
        if self._separator == " ":
            text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
        elif ' "' in text:
            text = re.sub(f'(?<=[{self._separator}]) +"', '"', text)
        try:
            table = self._parse(text.encode(), dict.fromkeys(range(self.layout.width), pl.String))
            table = table.fill_null("")
            breaks = table.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True)))
            heights = breaks.to_series().to_numpy().astype(int) + 1
            if heights.sum() == len(span):
                lines = span[np.cumsum(heights) - heights]
                return table.select(pl.all().str.strip_chars()), lines
        except pl.exceptions.PolarsError:
            pass
        odd = (i for i, line in enumerate(text.split("\n")) if line.count('"') % 2)
        line = span[next(odd, text.count("\n", 0, max(text.find('"'), 0)))]
        raise UserError(f"{self.where(line)}: a quotation mark is out of place; mend that line")

    def _convert(self, strings: pl.Series, kind: Any) -> pl.Series:
        if kind == pl.String:
            return strings
        if kind in (pl.Datetime, pl.Time):
            return seconds(strings, kind)
        marks = {"−": "-", ",": ".", ".": "?"} if self.layout.decimal_comma else {"−": "-"}
        return strings.str.replace_many(marks).cast(pl.Float64, strict=False)

    def _mind_blank(self, last_row: int) -> None:
        """Speak of an empty line once rows have followed it."""
        if self._blank and self._blank < last_row:
            if self.layout.width == 1:
                raise UserError(f"{self.where(self._blank)} is empty; mend or delete that line")
            self.tell(f"{self.where(self._blank)} is empty; such lines are skipped")
            self._blank = 1 << 62


def _end_of_rows(data: bytes) -> int:
    """Just past the last whole line, and if possible outside any cell that spans lines."""

    def line_start(before: int) -> int:
        return data.rfind(b"\n", 0, before) + 1 or data.rfind(b"\r", 0, max(before - 1, 0)) + 1

    last = end = line_start(len(data))
    quotes = data.count(b'"', 0, end) if b'"' in data else 0
    while quotes % 2:
        start = line_start(data.rfind(b'"', 0, end))
        quotes, end = quotes - data.count(b'"', start, end), start
    return end or last


def seconds(times: pl.Series, kind: Any) -> pl.Series:
    """ISO dates with times, or else the time of day beside any date. Null for anything else."""
    if kind == pl.Time:
        parts = times.str.extract_groups(
            r"(?:^|[ T_])(\d\d?):(\d\d):(\d\d)(?:[.,](\d+))?(?:$|[^:\d])"
        )
        hours, minutes, whole, fraction = parts.struct.unnest()
        texts = hours, minutes, whole + "." + fraction.fill_null("0")
        hours, minutes, rest = (text.cast(pl.Float64, strict=False) for text in texts)
        return 3600 * hours + 60 * minutes + rest
    times = times.str.replace("T", " ")
    times = times.str.replace(r"( \d+:\d+:[\d.]+)$", "${1}Z")
    parsed = times.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", time_unit="us", strict=False)
    return parsed.dt.epoch("us") / 1e6
