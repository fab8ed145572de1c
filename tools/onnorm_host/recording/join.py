"""A gyroscope's file joined to an accelerometer's: by time or, with none, line by line."""

from collections.abc import Iterator

import numpy as np

from ..errors import UserError
from .blocks import Block, Hole
from .options import SECONDS
from .source import Source


def join(accel: Source, gyro: Source, channels: list[str]) -> Iterator[Block]:
    """The accelerometer's blocks, but for frames that lack a gyroscope's reading on both sides."""
    order = [(accel.names + gyro.names).index(name) for name in channels]
    seen, joined, last = 0, 0, -1  # frames; `last` is the newest that was joined
    holes = 0
    for block, found in _interpolated(accel, gyro):
        kept = np.flatnonzero(~np.isnan(found[:, 0]))
        events = [(int(kept.searchsorted(row)), event) for row, event in block.events]
        skipped = np.diff(seen + kept, prepend=last) - 1
        for row in np.flatnonzero(skipped).tolist():
            if joined or row:
                where, lost = accel.table.where(block.lines[kept[row]]), int(skipped[row])
                events.append((row, Hole(lost, where, "the --gyro file has no reading")))
                holes += lost
        last = seen + kept[-1] if len(kept) else last
        seen, joined = seen + len(found), joined + len(kept)
        values = np.hstack([block.values, found])[kept][:, order]
        yield Block(values, block.lines[kept], block.times[kept], events)
    path = accel.table.path
    if not joined:
        raise UserError(f"{path} shares no time with the --gyro file; give files of one recording")
    if ends := seen - joined - holes:
        accel.table.tell(f"{path} runs before or after the --gyro file; frames left out: {ends}")


def _interpolated(accel: Source, gyro: Source) -> Iterator[tuple[Block, np.ndarray]]:
    """Each block with the gyroscope at its times, or NaN."""
    supply = _forward(gyro)
    times, values = np.empty(0), np.empty((0, len(gyro.names)))
    holes: list[int] = []  # the rows of `times` that follow one
    for block in _forward(accel):
        wanted = block.times * (SECONDS[accel.unit or "s"] / SECONDS[gyro.unit or "s"])
        found = np.full((len(wanted), len(gyro.names)), np.nan)
        while True:
            if len(times):
                inside = slice(
                    wanted.searchsorted(times[0]), wanted.searchsorted(times[-1], "right")
                )
                at = wanted[inside]
                found[inside] = np.stack([np.interp(at, times, v) for v in values.T], axis=1)
                for i in holes:
                    hole = wanted.searchsorted(times[i - 1], "right"), wanted.searchsorted(times[i])
                    found[slice(*hole)] = np.nan
            if (len(times) and times[-1] >= wanted[-1]) or not (more := next(supply, None)):
                break
            holes = [row + len(times[-1:]) for row, e in more.events if isinstance(e, Hole)]
            times = np.concatenate([times[-1:], more.times])
            values = np.concatenate([values[-1:], more.values])
        yield block, found


def _forward(source: Source) -> Iterator[Block]:
    """Blocks whose times never fall: jitter is levelled, and a real step back is refused."""
    last, given, rows = -np.inf, -np.inf, 0  # the newest stamp, and time given out
    for block in source.blocks():
        if source.timebase:
            level = np.maximum.accumulate(np.maximum(block.times, last))
            for row in np.flatnonzero(level - block.times > source.timebase.leap)[:1]:
                raise UserError(
                    f"{source.table.where(block.lines[row])}: time runs backwards, so the files "
                    "cannot be joined; split them there"
                )
            block.times = level if source.timebase.reach == 1 else source.timebase.settled(level)
            block.times, last = np.maximum.accumulate(block.times.clip(given)), level[-1]
            given = block.times[-1]
        else:
            block.times = np.arange(rows, rows := rows + len(block.lines), dtype=float)
        yield block
