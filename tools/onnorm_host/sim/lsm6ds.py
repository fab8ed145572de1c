"""An LSM6DS at the level of its registers, after ST's data sheets and register headers.

Filters, interrupts, watermarks and the embedded functions are left out.
"""

from .chip import MS, Chip
from .lsm6ds_fifo import ACCEL, GYRO, PatternFifo, TaggedFifo

# WHO_AM_I, kind of FIFO, its words
_MODELS = {
    "lsm6dsox": (0x6C, TaggedFifo, 512),
    "lsm6dso": (0x6C, TaggedFifo, 512),
    "lsm6dso32": (0x6C, TaggedFifo, 512),
    "ism330dhcx": (0x6B, TaggedFifo, 512),
    "lsm6ds3trc": (0x6A, PatternFifo, 2048),
    "lsm6ds3": (0x69, PatternFifo, 4096),
    "lsm6ds33": (0x69, PatternFifo, 4096),
}
_LABEL_DECIHZ = (0, 125, 260, 520, 1040, 2080, 4160, 8330, 16660, 33320, 66640)
_UNSETTLED_GYRO = (0, 4, 4, 4, 4, 4, 4, 4, 136, 271, 541)  # samples, after it has woken
_UNSETTLED_ACCEL = (0, 4, 4, 4, 4, 4, 4, 4, 14, 14, 35)


class LSM6DS(Chip):
    """Only the chips with a tagged FIFO report their trim."""

    MODELS = _MODELS
    ADDRESS = 0x6A
    BOOT_MS = 15
    spi = True

    def _build(self) -> None:
        _, kind, words = self.MODELS[self.model]
        self._tagged = kind is TaggedFifo
        self.fifo = kind(self.registers, words)
        self._codes = [0, 0, 0]  # by sensor, like the next
        self._settled_ns = [0, 0, 0]
        self._second = 0  # the sensor whose word is still to follow in this period
        self._reset_ns = self._code = self._due_ns = 0
        self._set_rate(4)

    def select(self, address: int, reading: bool) -> bool:
        return Chip.select(self, address, reading) and not self.registers[0x13] & 4  # I2C_disable

    def _store(self, value: int) -> None:
        address = self._step()
        if address == 0x12 and value & 1:
            self._defaults()
            self._reset_ns = self.clock.ns + 50_000
        elif address < 0x1A and address != 0x0F and self.clock.ns >= self._reset_ns:
            self.registers[address] = value
            if address == 0x0A and not value & 7:
                self.fifo.clear()
            elif address in (0x10, 0x11):
                self._configure(ACCEL if address == 0x10 else GYRO, value >> 4)

    def read(self) -> int:
        if self.clock.ns >= self._due_ns:
            self._catch_up()
        address = self._step()
        if address == self.fifo.FIRST:
            self.fifo.pop()
        elif address < 0x3E:
            if address >= 0x3A:
                return self.fifo.status(address)
            if address == 0x12 and self.clock.ns < self._reset_ns:
                return 0x05
            if address in (0x27, 0x2D):
                self.registers[0x1E] &= ~2 if address == 0x27 else ~1
        return self.registers[address]

    def _step(self) -> int:
        address = self._pointer
        if self.registers[0x12] & 4:
            fifo = self.fifo
            wraps = address == fifo.FIRST + fifo.SIZE - 1
            self._pointer = fifo.FIRST if wraps else address + 1 & 255
        return address

    def _defaults(self) -> None:
        for address in range(256):
            self.registers[address] = 0
        self.registers[0x0F] = self.identity
        self.registers[0x12] = 0x04
        if self._tagged:
            self.registers[0x18] = 0xE0
            self.registers[0x63] = self.trim & 255
        self.fifo.clear()
        self._configure(ACCEL, 0)
        self._configure(GYRO, 0)

    def _configure(self, sensor: int, code: int) -> None:
        code = min(code, 8 if sensor == GYRO and self.identity == 0x69 else 10)
        self._codes[sensor] = code
        if code:
            self._set_rate(max(self._codes))
        samples = (_UNSETTLED_GYRO if sensor == GYRO else _UNSETTLED_ACCEL)[code]
        waking = 70 * MS if sensor == GYRO else 0
        self._settled_ns[sensor] = self.clock.ns + waking + samples * self.period_ps // 1000
        accel, gyro = self.registers[0x10], self.registers[0x11]
        self.accel_range_g = (2, 16, 4, 8)[accel >> 2 & 3] << (self.model == "lsm6dso32")
        self.gyro_range_dps = 125 if gyro & 2 else 250 << (gyro >> 2 & 3)
        if gyro & 1 and self.model == "ism330dhcx":
            self.gyro_range_dps = 4000

    def _set_rate(self, code: int) -> None:
        if code != self._code:
            self._code = code
            speed = 10_000 + 15 * self.trim
            if self._tagged:
                self.period_ps = (10**16 // speed << 10 - code) // 6667
            else:
                self.period_ps = 10**17 // (speed * _LABEL_DECIHZ[code])
            self._next_ps = self.clock.ns * 1000 + self.period_ps
            self._second = self._due_ns = 0

    def _catch_up(self) -> None:
        """Take every sample that is due. The second sensor's word trails the first's a little."""
        now = self.clock.ns * 1000
        unseen = (now - self._next_ps) // self.period_ps - self.fifo.words - 2
        if unseen > 0:  # they would only be overwritten
            self.index += unseen
            self._next_ps += unseen * self.period_ps
        while True:
            due = self._next_ps - (self.period_ps * 7 // 8 if self._second else 0)
            if due > now:
                self._due_ns = due // 1000
                return
            if self._second:
                self._convert(self._second, self.index - 1, due)
                self._second = 0
                continue
            self.source(self.index, self._counts, self)
            first = ACCEL if self._tagged and self.index % 5 > 2 else GYRO
            self._convert(first, self.index, due)
            self._second = ACCEL + GYRO - first
            self.index += 1
            self._next_ps += self.period_ps

    def _convert(self, sensor: int, index: int, at_ps: int) -> None:
        code = self._codes[sensor]
        if not code or index % (1 << self._code - code):
            return
        registers = self.registers
        start, first = (0x22, 3) if sensor == GYRO else (0x28, 0)
        settled = at_ps // 1000 >= self._settled_ns[sensor]
        for axis in range(3):
            count = self._counts[first + axis] if settled else 0x7FFD
            if not -32768 <= count <= 32767:
                count = 32767 if count > 0 else -32768
            registers[start + 2 * axis] = count & 255
            registers[start + 2 * axis + 1] = count >> 8 & 255
        registers[0x1E] |= 2 if sensor == GYRO else 1
        stored = min(code, self.fifo.rate_code(sensor))
        if stored and registers[0x0A] & 7 and not index % (1 << self._code - stored):
            self.fifo.store(sensor, registers, start, index)
