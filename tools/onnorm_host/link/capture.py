"""Writes a stream to ROWS.csv and RAW.csv, so that after each event one replays to the other."""

from collections.abc import Iterable

import numpy as np

from ..console.notices import tell
from ..offline.rows import RowsWriter
from ..recording.raw import RawWriter
from .session import WRAP, Data, Event, Gap, Start


class Capture:
    def __init__(self, rows: RowsWriter | None, raw: RawWriter | None, limit: int | None) -> None:
        self.rows, self.raw, self.limit = rows, raw, limit
        self.count = 0
        self.latest: np.ndarray | None = None  # the newest row
        self.label: str | None = None
        self._started = False
        self._waiting: list[np.ndarray] = []  # rows are cheaper to write many at a time

    @property
    def done(self) -> bool:
        return self.count == self.limit

    def set_label(self, text: str) -> None:
        """Label the frames from the next one on."""
        assert self.raw
        self.label = text
        self.raw.label(text)
        if self.rows:
            self.rows.label(text, self.raw.frame)

    def take(self, events: Iterable[Event]) -> None:
        for event in events:
            if self.done:
                break
            if isinstance(event, Data):
                self._data(event)
            elif isinstance(event, Start):
                self._start(event)
            elif not isinstance(event, Gap):
                tell(event)
            elif self.raw:
                self.raw.gap(event.lost)
        self._flush()

    def _data(self, data: Data) -> None:
        rows, frames, end = data
        if self.limit is not None and len(rows) >= self.limit - self.count:
            rows = rows[: self.limit - self.count]
            frames = frames[: len(frames) - (end - 1 - int(rows[-1, 0])) % WRAP]
        if self.raw:
            self.raw.write(frames)
        if len(rows):
            self._waiting.append(rows)
            self.count += len(rows)
            self.latest = rows[-1]

    def _start(self, start: Start) -> None:
        if self._started:
            self._flush()
            if self.raw:
                self.raw.restart(start.pipeline)
            if self.rows:
                self.rows.restart()
        self._started = True
        if self.raw and start.state:
            self.raw.state(start.pipeline, start.state)

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        if waiting and self.rows:
            self.rows.write(np.concatenate(waiting))
