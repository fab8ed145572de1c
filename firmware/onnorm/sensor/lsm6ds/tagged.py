"""The FIFO of the LSM6DSO family: 7-byte words, each tagged with its sensor and time slot."""

from ..._viper import const, micropython, ptr8, ptr16
from ..chip import OVERRUN
from . import LSM6DS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from typing import Any

    from ..bus import Bus
    from ..chips import Setup

_FIFO_CTRL3 = const(0x09)
_CTRL9_XL = const(0x18)
_FIFO_STATUS = const(0x3A)
_INTERNAL_FREQ_FINE = const(0x63)
_I3C_OFF = const(2)
_OVERRUN_BITS = const(0x48)

# A word is a tag, then x, y and z. A tag is the sensor << 3, the time slot << 1, and parity.
_WORD_BYTES = const(7)
_GYRO = const(1)
_ACCEL = const(2)
_SLOT_BITS = const(6)

# The slots of `layout`
_WIDTH = const(0)
_FRAME_BYTES = const(1)
_SENSORS = const(2)  # bit n is set if sensor n is stored
_OFFSETS = const(3)  # each channel's in a frame that the gyro opens, then in the other kind


@micropython.viper
def _unpack(raw: ptr8, frames: ptr16, layout: ptr8, first: int, count: int) -> int:
    """Write `count` frames of `raw` from frame `first` on. Returns 0 if a tag is out of place.

    The two words of a frame come in either order, and share their time slot.
    """
    width = layout[_WIDTH]
    size = layout[_FRAME_BYTES]
    for frame in range(count):
        start = frame * size
        tag = raw[start]
        sensor = tag >> 3
        if not (layout[_SENSORS] >> sensor) & 1:
            return 0
        if size > _WORD_BYTES and (tag ^ raw[start + _WORD_BYTES]) >> 1 != (_GYRO ^ _ACCEL) << 2:
            return 0
        offsets = _OFFSETS + width if sensor == _ACCEL else _OFFSETS
        out = (first + frame) * width
        for channel in range(width):
            low = start + layout[offsets + channel]
            frames[out + channel] = (raw[low] | (raw[low + 1] ^ 0x80) << 8) - 0x8000
    return 1


class Tagged(LSM6DS):
    """A word whose partner has yet to come stays in the FIFO, so every read starts on a pair."""

    DATA = 0x78
    tagged = True

    def __init__(self, bus: "Bus", address: int, setup: "Setup", clock: "Any") -> None:
        super().__init__(bus, address, setup, clock)
        self._words = setup.gyro + setup.accel
        self._status = bytearray(2)
        self._word = bytearray(_WORD_BYTES)
        layout = [len(setup.axes), setup.frame_bytes, setup.gyro << _GYRO | setup.accel << _ACCEL]
        for opening in (0, 1):
            layout += [
                1 + axis % 3 * 2 + _WORD_BYTES * (axis // 3 ^ opening) for axis in setup.axes
            ]
        self._layout = bytearray(layout)

    def prepare(self) -> int:
        self.put(_CTRL9_XL, self.get(_CTRL9_XL) | _I3C_OFF)
        self.put(_FIFO_CTRL3, self.rate_code * (self.setup.gyro << 4 | self.setup.accel))
        self._trim = (self.get(_INTERNAL_FREQ_FINE) ^ 0x80) - 0x80
        return self._trim

    def level(self) -> int:
        status = self._status
        self.transfer(_FIFO_STATUS, status)
        if status[1] & _OVERRUN_BITS:
            return OVERRUN
        return (status[0] | (status[1] & 3) << 8) // self._words

    def unpack(self, frames: "array[int]", first: int, count: int) -> int:
        return _unpack(self.raw, frames, self._layout, first, count)

    def align(self) -> None:
        """The FIFO may have started between the two words of a time slot."""
        word = self._word
        self.take(word)
        if self._words == 2:
            slot = word[0] & _SLOT_BITS
            self.take(word)
            if word[0] & _SLOT_BITS != slot:
                self.take(word)

    def rate(self) -> "tuple[int, int]":
        """6667 Hz, 0.15% more for each step of trim, halved for each rate code below 10."""
        return 6667 * (10_000 + 15 * self._trim), 10_000 << 10 - self.rate_code
