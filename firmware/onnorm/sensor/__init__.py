"""Sensors: every frame in order, or a marked gap.

`Sensor` is all that the application knows of one. `fifo.py` is that interface for a chip with a
FIFO, `chips.py` lists the families of such chips, and `bus.py` is how they are reached. `source.py`
is that interface for a user's own hardware.
"""

import sys

from .. import unload
from .._viper import const, micropython, ptr16, ptr32
from ..fixedpoint.buffers import checked, i32_zeros

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from typing import Any

CAUSES = ("", "FIFO overrun", "bus error", "sensor reset", "sensor missing", "read too late")
# Places in CAUSES, of which the first four go from mild to grave. The first three are places in
# `Sensor.counts` too.
OVERRAN = const(1)
BUS_ERROR = const(2)
WAS_RESET = const(3)
MISSING = const(4)
LATE = const(5)
LOST = const(0)  # the other places in `Sensor.counts`
SET_UP_AGAIN = const(4)
PERIOD_MS = const(20)  # between two reads, as a rule

_COUNTER_MASK = const(0x3FFFFFFF)
_CLIP_MARGIN = const(16)


class SensorError(Exception):
    """The sensor cannot be used. The message is one line: the cause, then the next step."""


@micropython.viper
def _count_clipped(frames: ptr16, clipped: ptr32, width: int, count: int):
    """Add each channel's samples within 16 counts of full scale to `clipped`, modulo 2**30."""
    for at in range(count * width):
        # As 16-bit patterns, the highest samples and the lowest lie side by side about 0x8000.
        if (frames[at] - 0x8000 + _CLIP_MARGIN) & 0xFFFF < 2 * _CLIP_MARGIN:
            channel = at % width
            clipped[channel] = (clipped[channel] + 1) & _COUNTER_MASK


class Sensor:
    """Made by `open_sensor`. A kind of sensor gives `_fill`, `due_ms` and `close`.

    rate_hz, rate_text: the true rate to five digits, which it sets by `_set_rate`.
    lost: about how many frames are missing before those that `read` has just returned.
    cause: why, as an index in CAUSES.
    online: false while the chip is missing or being set up again.
    backlog: frames that `read` had no room for.
    counts: frames lost, overruns, failed transfers, resets, and set-ups after the first.
    clipped: each channel's samples at full scale. All counters wrap at 2**30.
    """

    def __init__(self, chip: str, width: int, block: int, clock: "Any") -> None:
        self.chip, self.block, self.clock = chip, block, clock
        self.counts, self.clipped = i32_zeros(5), i32_zeros(width)
        self.lost = self.backlog = self.cause = 0
        self.online = True
        self._width = width
        self._given: Any = None  # the last buffer that held int16
        self._frames: Any = None  # and the same, as kernels take it

    def read(self, frames: "array[int]") -> int:
        """Fill `frames`, an array("h"), with up to `block` interleaved frames; return how many.

        It allocates nothing and raises nothing for a fault, beyond what the bus itself
        allocates. If a different chip has been plugged in, it raises RuntimeError.
        """
        if len(frames) < self.block * self._width:
            raise ValueError("frames must hold %d samples, a block" % (self.block * self._width))
        if frames is not self._given:
            self._frames = checked(frames)
            self._given = frames
        self.lost = self.backlog = 0
        count = self._fill(self._frames)
        if count:
            _count_clipped(self._frames, self.clipped, self._width, count)
        return count

    def due_ms(self) -> int:
        """How long the caller may sleep before the next `read`."""
        raise NotImplementedError

    def close(self) -> None:
        """Turn the sensor off, if it still answers, and give up its pins."""
        raise NotImplementedError

    def _fill(self, frames: "array[int]") -> int:
        """The work of `read`. It sets `lost` and `backlog` where they are not 0."""
        raise NotImplementedError

    def _count(self, place: int, count: int) -> None:
        # By way of a negative number, since the sum itself could be too large for a small int.
        self.counts[place] = (self.counts[place] - _COUNTER_MASK - 1 + count) & _COUNTER_MASK

    def _set_rate(self, numerator: int, denominator: int) -> None:
        """Round in integers, so that boards with short floats name the same rate."""
        scale = 10
        while numerator * scale < 10_000 * denominator:
            scale *= 10
        digits = (2 * numerator * scale // denominator + 1) // 2
        self.rate_text = "%d.%s" % (digits // scale, str(scale + digits % scale)[1:])
        self.rate_hz = digits / scale


def default_clock() -> "Any":
    """MicroPython's `time` module, or its like on CircuitPython."""
    if sys.implementation.name == "circuitpython":
        from .circuitpython import Clock

        return Clock()
    import time

    return time


def open_sensor(
    board: "dict[str, Any]",
    config: "dict[str, Any]",
    block: int = 32,
    bus: "Any" = None,
    clock: "Any" = None,
    meanwhile: "Any" = None,
) -> "Any":
    """Find the sensor, and set it up for `config`. `read` gives no frame until it has settled.

    `bus` is an I2C or SPI object of your own, in place of the pins in `board`; on SPI, `board`
    still names `cs`. With the key `source`, that is read in place of a chip.
    `meanwhile` may be called once, in time that would be spent waiting for the chip.
    Raises SensorError if no sensor answers, and ValueError if it cannot do what `config` asks.
    """
    if not isinstance(block, int) or block < 1:
        raise ValueError("block is %r; it must be a whole number from 1" % block)
    clock = clock or default_clock()
    if board.get("source"):
        from .source import open_source

        return open_source(board["source"], config, block, clock)
    from . import chips

    try:
        return chips.find(board, config, block, bus, clock, meanwhile)
    finally:
        unload(chips)
