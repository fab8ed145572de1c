"""The family's two kinds of FIFO, as the bus sees them.

Where ST leaves a behaviour open, the model takes the one that is hardest on a driver: an empty
FIFO repeats its last word, and a word is gone as soon as its first byte is read.
"""

GYRO, ACCEL = 1, 2  # as tagged
_BYPASS, _STOP_WHEN_FULL = 0, 1


class Fifo:
    """A ring of words. `FIRST` is the address of the `SIZE` registers that show the oldest."""

    FIRST = SIZE = 0

    def __init__(self, registers: bytearray, words: int) -> None:
        self.registers = registers
        self.words = words
        self.ring = bytearray(words * self.SIZE)
        self.clear()

    def clear(self) -> None:
        self.level = self.taken = self.shown = 0
        self.overrun = self.latched = False
        self.fresh = True

    def reserve(self) -> int:
        """Where in the ring the next word goes; -1 if it is not stored."""
        mode = self.registers[0x0A] & 7
        if mode == _BYPASS or (mode == _STOP_WHEN_FULL and self.level == self.words):
            return -1
        if self.level == self.words:
            self.overrun = self.latched = True
            self.taken += 1
        else:
            self.level += 1
        return (self.taken + self.level - 1) % self.words * self.SIZE

    def pop(self) -> None:
        if self.level:
            start = self.taken % self.words * self.SIZE
            for i in range(self.SIZE):
                self.registers[self.FIRST + i] = self.ring[start + i]
            self.taken += 1
            self.level -= 1
            self.overrun = False

    def show(self, address: int) -> int:
        """The level for a status register. With BDU set, its high bits go with the low ones."""
        if address == 0x3A or not self.registers[0x12] & 0x40:
            self.shown = self.level
        return self.shown

    def rate_code(self, sensor: int) -> int:
        """The rate at which `sensor` is stored; 0 if it is not."""
        raise NotImplementedError

    def store(self, sensor: int, data: bytearray, start: int, slot: int) -> None:
        """Take the six bytes of one sensor's sample."""
        raise NotImplementedError

    def status(self, address: int) -> int:
        """The register at 0x3A to 0x3D."""
        raise NotImplementedError


class TaggedFifo(Fifo):
    FIRST, SIZE = 0x78, 7

    def rate_code(self, sensor: int) -> int:
        return self.registers[0x09] >> (4 if sensor == GYRO else 0) & 15

    def store(self, sensor: int, data: bytearray, start: int, slot: int) -> None:
        at = self.reserve()
        if at >= 0:
            tag = sensor << 3 | (slot & 3) << 1
            self.ring[at] = tag | 0x6996 >> ((tag ^ tag >> 4) & 15) & 1
            for i in range(6):
                self.ring[at + 1 + i] = data[start + i]

    def status(self, address: int) -> int:
        level = self.show(address)
        if address != 0x3B:
            return level & 255 if address == 0x3A else 0
        latched, self.latched = self.latched, False
        full = self.level >= self.words - 1
        return level >> 8 | latched << 3 | full << 5 | self.overrun << 6


class PatternFifo(Fifo):
    FIRST, SIZE = 0x3E, 2

    def rate_code(self, sensor: int) -> int:
        stored = self.registers[0x08] >> (3 if sensor == GYRO else 0) & 7
        return self.registers[0x0A] >> 3 & 15 if stored else 0

    def store(self, sensor: int, data: bytearray, start: int, slot: int) -> None:
        if self.fresh and sensor == ACCEL and self.rate_code(GYRO):
            return  # a pattern starts with its gyro
        self.fresh = False
        for axis in range(3):
            at = self.reserve()
            if at >= 0:
                spoiled = 0x5A if self.taken + self.level <= self._length() else 0
                self.ring[at] = data[start + 2 * axis] ^ spoiled
                self.ring[at + 1] = data[start + 2 * axis + 1] ^ spoiled

    def _length(self) -> int:
        return 6 if self.rate_code(GYRO) and self.rate_code(ACCEL) else 3

    def status(self, address: int) -> int:
        level = self.show(address) % self.words  # a full FIFO's level has no bit left, and reads 0
        if address == 0x3B:
            full = self.level > self.words - self._length()
            return level >> 8 | (self.level == 0) << 4 | full << 5 | self.overrun << 6
        if address == 0x3C:
            return self.taken % self._length()
        return level & 255 if address == 0x3A else 0
