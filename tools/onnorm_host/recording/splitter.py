"""From blocks of rows to unbroken runs of frames."""

import unicodedata
from collections.abc import Callable, Iterator

import numpy as np

from ..errors import UserError
from .events import Gap, Item, Label
from .source import Block, Source


class Splitter:
    """Cuts blocks where the label changes, and where time or the gyroscope has a hole."""

    def __init__(self, source: Source, tell: Callable[[str], None]) -> None:
        self._source, self._tell = source, tell
        self._time: float | None = None
        self._label: str | None = None
        self._begun = self._disordered = False
        self._unjoined, self._since = 0, ""  # frames with no gyroscope reading, and from where

    def split(self, block: Block) -> Iterator[Item]:
        clock, where = self._source.clock, self._source.table.where
        cuts = {0}
        holes = {}
        if clock and block.times is not None:
            steps = np.diff(
                block.times, prepend=self._time if self._time is not None else block.times[0]
            )
            self._time = block.times[-1]
            broken = clock.holes(steps)
            holes = {int(i): steps[i] for i in np.flatnonzero(broken)}
            if not self._disordered and (back := np.flatnonzero((steps < 0) & ~broken)).size:
                self._disordered = True
                self._tell(f"{where(block.lines[back[0]])}: time steps back; rows keep their order")
        if block.labels is not None:
            cuts.update(((block.labels[1:] != block.labels[:-1]).arg_true() + 1).to_list())
        absent = np.zeros(len(block.values), bool)
        if block.values.shape[1] > len(self._source.names):
            absent = np.isnan(block.values).any(axis=1)
            cuts.update((np.flatnonzero(np.diff(absent)) + 1).tolist())
        starts = sorted(cuts | set(holes))
        for start, stop in zip(starts, [*starts[1:], len(absent)], strict=True):
            here = where(block.lines[start])
            if clock and start in holes:
                gap = Gap(clock.lost(holes[start]), here)
                cause = "a hole in time" if holes[start] > 0 else "time runs backwards"
                self._tell(gap_text(gap, cause))
                yield gap
            if absent[start]:
                self._since = self._since if self._unjoined else here
                self._unjoined += stop - start
                continue
            if (lost := self._tell_unjoined()) and self._begun:
                yield Gap(lost, self._since)
            if block.labels is not None:
                label = unicodedata.normalize("NFC", block.labels[start].strip())
                if label != self._label:
                    self._label = label
                    yield Label(label)
            self._begun = True
            yield block.values[start:stop]

    def finish(self) -> None:
        if self._unjoined and not self._begun:
            raise UserError(
                f"{self._source.table.path} shares no time with the --gyro file; "
                "give two files of one recording"
            )
        self._tell_unjoined()

    def _tell_unjoined(self) -> int:
        lost, self._unjoined = self._unjoined, 0
        if lost:
            self._tell(f"{self._since}: the --gyro file has no reading; frames left out: {lost}")
        return lost


def gap_text(gap: Gap, cause: str) -> str:
    return f"{gap.where}: {cause}; frames lost: {gap.lost or 'unknown'}; the window fills again"
