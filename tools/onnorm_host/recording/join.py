"""A gyroscope's file joined to an accelerometer's, by time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..errors import UserError
from .options import SECONDS
from .source import Block, Source
from .table import Note


def join(accel: Source, gyro: Source, channels: list[str]) -> Iterator[Block | Note]:
    """The accelerometer's blocks, with the gyroscope interpolated at their times.

    Frames for which the gyroscope has no reading on both sides hold NaN.
    """
    assert gyro.clock and gyro.unit and accel.unit
    to_gyro_time = SECONDS[accel.unit] / SECONDS[gyro.unit]
    order = [(accel.names + gyro.names).index(name) for name in channels]
    supply = (block for block in _forward(gyro) if isinstance(block, Block))
    times, values = np.empty(0), np.empty((0, len(gyro.names)))
    for block in _forward(accel):
        if isinstance(block, Note):
            yield block
            continue
        assert block.times is not None
        wanted = block.times * to_gyro_time
        found = np.full((len(wanted), len(gyro.names)), np.nan)
        while True:
            if len(times) > 1:
                inside = slice(
                    wanted.searchsorted(times[0]), wanted.searchsorted(times[-1], "right")
                )
                at = wanted[inside]
                found[inside] = np.stack([np.interp(at, times, v) for v in values.T], axis=1)
                for i in np.flatnonzero(gyro.clock.holes(np.diff(times))):
                    hole = wanted.searchsorted(times[i], "right"), wanted.searchsorted(times[i + 1])
                    found[slice(*hole)] = np.nan
            if (len(times) > 1 and times[-1] >= wanted[-1]) or not (more := next(supply, None)):
                break
            assert more.times is not None
            times = np.concatenate([times[-1:], more.times])
            values = np.concatenate([values[-1:], more.values])
        yield replace(block, values=np.hstack([block.values, found])[:, order])


def _forward(source: Source) -> Iterator[Block | Note]:
    """Blocks whose times never fall: jitter is levelled, and a real step back is refused."""
    assert source.clock
    last = -np.inf
    for block in source.blocks():
        if isinstance(block, Block):
            assert block.times is not None
            level = np.maximum.accumulate(np.maximum(block.times, last))
            for row in np.flatnonzero(source.clock.holes(level - block.times))[:1]:
                raise UserError(
                    f"{source.table.where(block.lines[row])}: time runs backwards, so the files "
                    "cannot be joined; split them there"
                )
            block.times, last = level, level[-1]
        yield block
