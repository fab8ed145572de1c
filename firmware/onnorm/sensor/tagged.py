"""The FIFO of the LSM6DSO family: 7-byte words, each tagged with its sensor and time slot."""

from .registers import OVERRUN, Registers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .chips import Setup


class Tagged(Registers):
    """A word whose partner has yet to come stays in the FIFO, so every read starts on a pair."""

    DATA = 0x78

    def __init__(self, bus: "Any", address: int, setup: "Setup", clock: "Any") -> None:
        super().__init__(bus, address, setup, clock)
        self._words = setup.gyro + setup.accel
        self._status = bytearray(2)
        self._word = bytearray(7)
        self.layout[2] = setup.gyro << 1 | setup.accel << 2
        for first in (0, 1):
            offsets = [1 + axis % 3 * 2 + 7 * (axis // 3 != first) for axis in setup.axes]
            self.layout.extend(bytes(offsets))

    def prepare(self) -> int:
        setup = self.setup
        self.put(0x18, self.get(0x18) | 2)  # I3C off
        self.put(0x09, setup.code * (setup.gyro << 4 | setup.accel))
        self._trim = (self.get(0x63) ^ 0x80) - 0x80
        return self._trim

    def level(self) -> int:
        status = self._status
        self.transfer(0x3A, status)
        return OVERRUN if status[1] & 0x48 else (status[0] | (status[1] & 3) << 8) // self._words

    def align(self) -> None:
        """The FIFO may have started between the two words of a time slot."""
        word = self._word
        self.take(word)
        if self._words == 2:
            slot = word[0] & 6
            self.take(word)
            if word[0] & 6 != slot:
                self.take(word)

    def rate(self) -> "tuple[int, int]":
        return 6667 * (10_000 + 15 * self._trim), 10_000 << 10 - self.setup.code
