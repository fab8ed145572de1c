"""A board's log as files: events.csv, trend.csv, and a recording for each run of frames."""

import json
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from onnorm.app import log
from onnorm.units import value

from .. import config, outputs
from ..errors import check_version
from ..link.wire import END, unframe
from ..recording.raw import RawWriter
from .decoder import WRAP
from .rows import inert

_HEADER = struct.Struct("<BBH4I")
_WHEN = {"time": pl.String, "start": pl.Int64, "seconds": pl.Float64}


@dataclass
class Entry:
    kind: int
    start: int  # which of the board's starts
    seconds: float  # since then
    origin: int  # the time of that start from log.EPOCH on, or 0 if no host had told it
    number: int
    body: bytes
    heading: "Entry | None" = None

    @property
    def when(self) -> dict[str, Any]:
        time = None
        if self.origin:
            moment = datetime.fromtimestamp(log.EPOCH + self.origin + self.seconds)
            time = moment.astimezone().isoformat(timespec="seconds")
        return {"time": time, "start": self.start, "seconds": self.seconds}


class Log:
    """The entries in `data`, in the order of time. `damaged` counts those that cannot be read."""

    def __init__(self, data: bytes) -> None:
        self.damaged = 0
        self.entries = sorted(self._read(data), key=lambda entry: (entry.start, entry.seconds))
        self._date()

    def events(self) -> pl.DataFrame:
        records = []
        for entry in self._of(log.EVENT):
            event, _, text = entry.body.decode(errors="replace").partition("\t")
            records.append({**entry.when, "event": inert(event), "text": inert(text)})
        return pl.DataFrame(records, {**_WHEN, "event": pl.String, "text": pl.String})

    def trend(self) -> pl.DataFrame:
        """The rows, once each. Where the config has changed, a column may be empty."""
        by_heading: dict[bytes, dict[object, Entry]] = defaultdict(dict)
        for entry in self._of(log.ROW):
            assert entry.heading
            by_heading[entry.heading.body][entry.start, entry.seconds] = entry
        tables = [_rows(info, list(rows.values())) for info, rows in by_heading.items()]
        tables = tables or [pl.DataFrame(schema=_WHEN)]
        return pl.concat(tables, how="diagonal").sort("start", "seconds")

    def recordings(self) -> dict[str, list[Entry]]:
        """The frames of each pipeline that ran, by a name for their file."""
        found = defaultdict(list)
        for entry in self._of(log.FRAMES):
            assert entry.heading
            run = entry.heading.number
            found[f"frames-{entry.start}{f'-{run}' * (run > 1)}.csv"].append(entry)
        return found

    def _of(self, kind: int) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind == kind]

    def _read(self, data: bytes) -> Iterator[Entry]:
        heading = None
        for piece in filter(None, data.split(END)):
            packet = unframe(piece)
            if len(packet) < _HEADER.size:
                self.damaged += 1
                if piece[1:2] != bytes([log.ROW]) and piece[1:2] != bytes([log.FRAMES]):
                    heading = None  # it may have been one, with other columns
                continue
            version, kind, ms, start, seconds, origin, number = _HEADER.unpack_from(packet)
            check_version("the board's log", version, log.VERSION)
            entry = Entry(kind, start, seconds + ms / 1000, origin, number, packet[_HEADER.size :])
            if kind == log.HEADING:
                heading = entry
            elif kind == log.EVENT or (heading and heading.start == start):
                entry.heading = heading
                yield entry
            else:
                self.damaged += 1

    def _date(self) -> None:
        """Entries from before a host told the time take it from the next one of the same start."""
        known: dict[int, int] = {}
        for entry in reversed(self.entries):
            known[entry.start] = entry.origin = entry.origin or known.get(entry.start, 0)


def _rows(info: bytes, entries: list[Entry]) -> pl.DataFrame:
    words = np.frombuffer(b"".join(entry.body for entry in entries), "<i4")
    table = pl.DataFrame([entry.when for entry in entries], _WHEN)
    columns = zip(json.loads(info)["columns"], words.reshape(len(entries), -1).T, strict=True)
    return table.with_columns(
        pl.Series(name, column if at < 2 else value(column, float(scale), power).astype(np.float32))
        for at, ((name, scale, power, _), column) in enumerate(columns)
    )


def write_recording(entries: list[Entry], path: Path, force: bool) -> int:
    """Write one of `Log.recordings` as RAW.csv, and return how many frames it has."""
    assert entries[0].heading
    info = json.loads(entries[0].heading.body)
    pipeline = config.build(info["config"], true_rate_hz=float(info["rate_hz"]))
    frame_bytes, due, count = 2 * len(pipeline.config["channels"]), entries[0].number, 0
    with RawWriter(path, pipeline, force) as raw:
        when = entries[0].when
        raw.comment("began {seconds:g} s after start {start}".format(**when))
        if when["time"]:
            raw.comment("that is {time}".format(**when))
        for entry in entries:
            if lost := (entry.number - due) % WRAP:
                raw.gap(lost)
            raw.write(entry.body)
            due = entry.number + len(entry.body) // frame_bytes
            count += len(entry.body) // frame_bytes
    return count


def write_table(table: pl.DataFrame, path: Path, force: bool) -> None:
    with outputs.replacing(path, force) as file:
        file.write(table.write_csv().encode())
