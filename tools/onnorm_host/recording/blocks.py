"""Blocks of rows with the events among them, and the unbroken runs of frames that they give."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from .events import Event, Gap, Item

_LISTED = 3  # gaps that are told one by one


@dataclass(frozen=True)
class Hole(Gap):
    """A gap that time stamps show."""

    cause: str = "a hole in time"


@dataclass
class Block:
    values: np.ndarray  # [frames, channels] of counts; int16 if they are whole and in range
    lines: np.ndarray
    times: np.ndarray  # empty in a file without stamps
    events: list[tuple[int, Event]]  # each with the row that it precedes


def split(blocks: Iterable[Block]) -> Iterator[Item]:
    for block in blocks:
        start = 0
        for row, event in sorted(block.events, key=lambda pair: pair[0]):
            if row > start:
                yield block.values[start:row]
            start = row
            yield event
        if start < len(block.values):
            yield block.values[start:]


class Tally:
    """The gaps of one pass over a recording."""

    def __init__(self) -> None:
        self.count = self.lost = 0
        self.first: list[Gap] = []

    def add(self, gap: Gap) -> None:
        self.count, self.lost = self.count + 1, self.lost + gap.lost
        if self.count <= _LISTED:
            self.first.append(gap)

    def tell(self, tell: Callable[[str], None], outcome: str) -> None:
        many = self.count > _LISTED
        for gap in self.first[: 1 if many else _LISTED]:
            cause = gap.cause if isinstance(gap, Hole) else "a gap"
            cause += f", the first of {self.count} gaps" * many
            lost = self.lost if many else gap.lost
            tell(f"{gap.where}: {cause}; frames lost: {lost or 'unknown'}; {outcome}")
