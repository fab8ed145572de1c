"""A gyroscope's file joined to an accelerometer's: by time or, with none, line by line."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np

from ..errors import UserError
from .blocks import Block, Hole, split
from .options import SECONDS
from .resample import MAX_RATIO, resample
from .source import Source
from .timebase import near


def thinning(accel: Source, gyro: Source, nominal: float) -> float:
    """The share of the gyroscope's rate that a join keeps. Refuses files that cannot be joined."""
    first, second = accel.table, gyro.table
    if not accel.timebase and not gyro.timebase:
        rows = [sum(len(block.lines) for block in source.blocks()) for source in (accel, gyro)]
        if rows[0] != rows[1]:
            raise UserError(
                f"{first.path} and {second.path} have no times to join by, and {rows[0]} and "
                f"{rows[1]} rows; export them with times"
            )
        return 1
    rates: list[float] = []
    for source in (accel, gyro):
        if not (rate := source.timebase and source.rate(nominal)):
            raise UserError(f"{source.table.path} has no times to join by; export it with them")
        rates.append(rate)
    if near(rates[1], rates[0]):
        return 1
    first.tell(f"{second.path} is at {rates[1]:.5g} Hz, and is read at {rates[0]:.5g} Hz")
    return float(np.clip(rates[0] / rates[1], 1 / MAX_RATIO, 1))


def join(accel: Source, gyro: Source, channels: list[str], ratio: float) -> Iterator[Block]:
    """The accelerometer's blocks, but for frames that lack a gyroscope's reading on both sides.

    `ratio` is their `thinning`.
    """
    order = [(accel.names + gyro.names).index(name) for name in channels]
    seen, joined, last = 0, 0, -1  # frames; `last` is the newest that was joined
    holes = 0
    for block, found in _interpolated(accel, gyro, ratio):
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


def _interpolated(accel: Source, gyro: Source, ratio: float) -> Iterator[tuple[Block, np.ndarray]]:
    """Each block with the gyroscope at its times, or NaN."""
    stretches = _stretches(gyro, ratio)
    stretch = next(stretches, None)
    for block in _forward(accel):
        wanted = block.times * (SECONDS[accel.unit or "s"] / SECONDS[gyro.unit or "s"])
        found = np.full((len(wanted), len(gyro.names)), np.nan)
        while stretch is not None:
            times, *axes = stretch.T
            inside = slice(wanted.searchsorted(times[0]), wanted.searchsorted(times[-1], "right"))
            found[inside] = np.column_stack([np.interp(wanted[inside], times, v) for v in axes])
            if times[-1] >= wanted[-1]:
                break
            stretch = next(stretches, None)
        yield block, found


def _stretches(gyro: Source, ratio: float) -> Iterator[np.ndarray]:
    """Rows of a time and its readings. Each begins where the last ended, or after a hole."""
    timed = (replace(b, values=np.column_stack([b.times, b.values])) for b in _forward(gyro))
    for _, items in groupby(split(timed), lambda item: isinstance(item, Hole)):
        pieces = (item for item in items if isinstance(item, np.ndarray))
        last: list[np.ndarray] = []
        for piece in pieces if ratio == 1 else _low_passed(pieces, ratio):
            yield np.vstack([*last, piece])
            last = [piece[-1]]


def _low_passed(pieces: Iterator[np.ndarray], ratio: float) -> Iterator[np.ndarray]:
    """The same rows, without the frequencies that would alias at `ratio` times their rate."""
    times = np.empty(0)  # of the readings that are in the filters

    def readings() -> Iterator[np.ndarray]:
        nonlocal times
        for piece in pieces:
            times = np.append(times, piece[:, 0])
            yield piece[:, 1:]

    for smooth in resample(resample(readings(), ratio), 1 / ratio):
        assert isinstance(smooth, np.ndarray)
        if count := min(len(smooth), len(times)):
            yield np.column_stack([times[:count], smooth[:count]])
            times = times[count:]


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
