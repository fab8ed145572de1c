"""The FIFO of the LSM6DS3 family: bare 16-bit words in a fixed order, gyro first."""

from ..._viper import const, micropython, ptr8, ptr16
from ..chip import MISALIGNED, OVERRUN
from . import LSM6DS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from typing import Any

    from ..bus import Bus
    from ..chips import Setup

_FIFO_CTRL3 = const(0x08)
_FIFO_STATUS = const(0x3A)
_FULL_BITS = const(0x60)

# The slots of `layout`
_WIDTH = const(0)
_SAMPLE_BYTES = const(1)
_DOUBLINGS = const(2)  # a frame is the mean of 2**this samples
_OFFSETS = const(3)  # each channel's in a sample


@micropython.viper
def _unpack(raw: ptr8, frames: ptr16, layout: ptr8, first: int, count: int):
    """Write `count` frames of `raw` from frame `first` on. Means are rounded half up."""
    width = layout[_WIDTH]
    size = layout[_SAMPLE_BYTES]
    doublings = layout[_DOUBLINGS]
    samples = 1 << doublings
    for frame in range(count):
        for channel in range(width):
            low = frame * samples * size + layout[_OFFSETS + channel]
            total = samples >> 1
            for _ in range(samples):
                total += (raw[low] | (raw[low + 1] ^ 0x80) << 8) - 0x8000
                low += size
            frames[(first + frame) * width + channel] = total >> doublings


class Pattern(LSM6DS):
    DATA = 0x3E

    def __init__(self, bus: "Bus", address: int, setup: "Setup", clock: "Any") -> None:
        super().__init__(bus, address, setup, clock)
        self.mode_bits = self.rate_code << 3
        self._words = setup.frame_bytes // 2
        self._status = bytearray(4)
        self._high_bits = 15 if setup.identity == 0x69 else 7
        size = setup.frame_bytes // setup.oversampling
        layout = [len(setup.axes), size, (1, 2, 4, 8).index(setup.oversampling)]
        self._layout = bytearray(layout + [2 * axis % size for axis in setup.axes])
        # What SPI reads while a wire is off. No accelerometer is so still, but a gyro may be.
        unchecked = setup.accel and not bus.addressed
        self._blanks = (bytes(size), b"\xff" * size) if unchecked else ()

    def prepare(self) -> int:
        self.put(_FIFO_CTRL3, self.setup.gyro << 3 | self.setup.accel)
        return 0

    def level(self) -> int:
        """The last two bytes of the status are the next word's place in the pattern."""
        status = self._status
        self.transfer(_FIFO_STATUS, status)
        if status[1] & _FULL_BITS:  # first, because the level of a full FIFO reads 0
            return OVERRUN
        if status[2] or status[3] & 3:
            return MISALIGNED
        return (status[0] | (status[1] & self._high_bits) << 8) // self._words

    def take(self, data: "Any") -> None:
        LSM6DS.take(self, data)
        for blank in self._blanks:
            self._hear(self.raw.find(blank, 0, len(data)) < 0)

    def unpack(self, frames: "array[int]", first: int, count: int) -> int:
        _unpack(self.raw, frames, self._layout, first, count)
        return 1
