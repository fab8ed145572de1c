"""Logs that are not quite tables, rewritten as tables."""

import io
import json
import re
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ..errors import UserError

MAX_JSON = 64 << 20  # bytes

_STAMP = r"(?m)^(\d\d:\d\d:\d\d\.\d+) -> "  # as a serial monitor begins each line
_PAIR = re.compile(r"([A-Za-z][^:=,;|\t]{0,40}?) *[:=][ \t]*[-+]?[\d.]+(?:[eE][-+]?\d+)?")
_BETWEEN = " \t,;|"


@dataclass(frozen=True)
class Dialect:
    separator: str  # " " stands for any run of white space
    rewrites: list[tuple[str, str]]  # for re.sub; none adds or removes a line
    names: list[str]  # where every cell carries its own, as in ax:0.1
    stamped: bool  # the first column is the serial monitor's, not the program's

    def rewritten(self, text: str) -> str:
        for pattern, replacement in self.rewrites:
            text = re.sub(pattern, replacement, text)
        return text


def find_dialect(rows: list[str]) -> Dialect:
    """How most of these lines are written."""

    def most(found: Iterator[object]) -> bool:
        return 2 * sum(map(bool, found)) >= len(rows)

    stamped = most(re.match(_STAMP, row) for row in rows)
    ended = most(row.endswith(";") for row in rows)
    rows = [re.sub(_STAMP, "", row).rstrip(" ;") for row in rows]
    separator = next((s for s in "\t;|," if most(s in row for row in rows)), " ")
    rewrites, names = [(r"(?m);$", "")] if ended and separator != ";" else [], []
    if most(":" in row or "=" in row for row in rows) and most(
        not _PAIR.sub("", row[:10_000]).strip(_BETWEEN) for row in rows
    ):
        names, separator = list(statistics.mode(tuple(_PAIR.findall(row)) for row in rows)), "\t"
        cells = [rf"{re.escape(name)} *[:=][ \t]*([^\s,;|]*)" for name in names]
        line = rf"(?m)(?:^|(?<=-> )) *{f'[{_BETWEEN}]+'.join(cells)}[{_BETWEEN}]*$"
        rewrites.append((line, "\t".join(rf"\g<{i + 1}>" for i in range(len(names)))))
    if stamped:
        rewrites += [(_STAMP + r"?$", ""), (_STAMP, rf"\1{separator}")]
    return Dialect(separator, rewrites, names, stamped)


@contextmanager
def open_table(path: Path) -> Iterator[IO[bytes]]:
    """The file as lines of UTF-8."""
    if not path.is_file():
        raise UserError(f"{path} is not a file; check the path, and save a pipe's output first")
    try:
        with path.open("rb") as file:
            is_json = re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"', file.peek(256))
            yield (
                io.BytesIO(_table_of_json(path, file).encode(errors="replace")) if is_json else file
            )
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not a text table in UTF-8; save it as CSV in UTF-8") from error


def _table_of_json(path: Path, file: IO[bytes]) -> str:
    """Edge Impulse's data acquisition format."""
    if path.stat().st_size > MAX_JSON:
        raise UserError(f"{path} is JSON of over {MAX_JSON >> 20} MB; export it as CSV")
    try:
        payload = json.load(file)["payload"]
        names = [f"{s['name']} [{s.get('units') or '?'}]" for s in payload["sensors"]]
        lines = [f"# sample rate: {1000 / payload['interval_ms']:f} Hz"]
        for row in [names, *payload["values"]]:
            lines.append("\t".join(map(str, row if isinstance(row, list) else [row])))
    except (ValueError, LookupError, TypeError, ArithmeticError, RecursionError) as error:
        raise UserError(
            f"{path} is not JSON with a payload of interval_ms, sensors and values, as Edge "
            "Impulse writes it; export it as CSV"
        ) from error
    return "\t\n".join([*lines, ""])  # so that even one column has a separator
