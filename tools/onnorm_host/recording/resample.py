"""A change of sample rate, with the low-pass filter that keeps aliases out."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from .blocks import Hole, Tally
from .events import Gap, Item, Label

MAX_RATIO = 10_000
MAX_BRIDGE = 4  # frames
_PIECE = 1 << 16  # frames, in or out


def bridge(items: Iterable[Item], bridged: Tally) -> Iterator[Item]:
    """Fill each short hole in time from the cubic through its neighbours."""
    before: list[np.ndarray] = []  # the last two frames
    hole = None  # after them
    for item in items:
        if isinstance(item, np.ndarray):
            if hole:
                known = np.vstack([*before, item[:2]])
                filled = _lagrange(len(before), hole.lost, len(known) - len(before)) @ known
                bridged.add(hole)
                before, hole = [*before, *filled], None
                yield filled
            before = [*before, *item[-2:]][-2:]
        elif isinstance(item, Hole) and 0 < item.lost <= MAX_BRIDGE and before and not hole:
            hole = item
            continue
        elif not isinstance(item, Label):
            yield from [hole] if hole else []
            before, hole = [], None
        yield item


@cache
def _lagrange(before: int, lost: int, after: int) -> np.ndarray:
    """The weights of the frames on both sides, for each lost one."""
    known = np.r_[-before:0, lost : lost + after]
    return np.vander(np.arange(lost), len(known)) @ np.linalg.inv(np.vander(known))


def resample(items: Iterable[Item], ratio: float) -> Iterator[Item]:
    """`ratio` frames for each one. The filter never reaches across a gap."""
    run = _Run(ratio)
    for item in items:
        if isinstance(item, np.ndarray):
            yield from run.feed(item)
        elif isinstance(item, Label):
            run.labels.append((np.ceil(run.taken * ratio), item))
        else:
            yield from run.finish()
            run = _Run(ratio)
            yield replace(item, lost=round(item.lost * ratio)) if isinstance(item, Gap) else item
    yield from run.finish()


class _Run:
    """Unbroken frames. The filter sees the first and last held, not a jump from and to zero."""

    def __init__(self, ratio: float) -> None:
        self.ratio, self.taken, self.given = ratio, 0, 0
        self.labels: deque[tuple[float, Label]] = deque()  # each with its first frame out

    def feed(self, frames: np.ndarray) -> Iterator[Item]:
        if not self.taken:
            import soxr

            self._first = frames[0].astype(float)
            self._filter = soxr.ResampleStream(1, self.ratio, frames.shape[1], "float64", "HQ")
        step = int(min(_PIECE, _PIECE / self.ratio))
        for start in range(0, len(frames), step):
            piece = frames[start : start + step]
            self.taken, self._last = self.taken + len(piece), piece[-1]
            yield from self._push(piece)

    def finish(self) -> Iterator[Item]:
        while self.given < self._due():
            yield from self._push(np.tile(self._last, (int(min(1024, _PIECE / self.ratio)), 1)))
        yield from (label for _, label in self.labels)

    def _due(self) -> int:
        return int(np.ceil(self.taken * self.ratio - 1e-6))

    def _push(self, frames: np.ndarray) -> Iterator[Item]:
        out = self._filter.resample_chunk(np.ascontiguousarray(frames - self._first))
        out = out[: self._due() - self.given] + self._first
        while len(out):
            while self.labels and self.labels[0][0] <= self.given:
                yield self.labels.popleft()[1]
            count = int(min(len(out), self.labels[0][0] - self.given if self.labels else len(out)))
            self.given += count
            yield out[:count]
            out = out[count:]
