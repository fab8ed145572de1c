"""An MPU6050, MPU6500 or MPU9250 at the level of its registers.

After InvenSense's register maps, and Linux's inv_mpu6050 for FIFO sizes and start-up times. Where
those leave a behaviour open, it takes the one that is hardest on a driver: the overflow flag is
always set, as Linux reports of some chips; a sample enters the FIFO in two halves; and the chip
ignores the bus for a while after a reset. The filters' effect, the DMP and the compass are left
out.
"""

from .chip import MS, Chip

SMPLRT_DIV, CONFIG, GYRO_CONFIG, ACCEL_CONFIG, ACCEL_CONFIG_2 = range(0x19, 0x1E)
FIFO_EN, INT_STATUS, ACCEL_OUT, GYRO_OUT = 0x23, 0x3A, 0x3B, 0x43
USER_CTRL, PWR_MGMT_1, FIFO_COUNT_H, FIFO_COUNT_L, FIFO_R_W, WHO_AM_I = (
    0x6A, 0x6B, 0x72, 0x73, 0x74, 0x75,
)  # fmt: skip
# The bits of FIFO_EN with their registers, in the order in which they are stored
_HALVES = (
    ((0x08, ACCEL_OUT, 6), (0x80, 0x41, 2)),
    ((0x40, 0x43, 2), (0x20, 0x45, 2), (0x10, 0x47, 2)),
)
_HALF_PS = 30_000_000
_UNSETTLED = 12345


class MPU6050(Chip):
    # WHO_AM_I, bytes of FIFO, PWR_MGMT_1 after a reset, and the gyro's start-up time in ms
    MODELS = {
        "mpu6050": (0x68, 1024, 0x40, 60),
        "mpu6500": (0x70, 512, 0x01, 70),
        "mpu9250": (0x71, 512, 0x01, 70),
    }
    ADDRESS = 0x68
    BOOT_MS = 100

    @property
    def bandwidth_hz(self) -> int:
        """Of the accelerometer. On the later chips, CONFIG filters only the gyro."""
        if self.model == "mpu6050":
            return (260, 184, 94, 44, 21, 10, 5, 0)[self.registers[CONFIG] & 7]
        setting = self.registers[ACCEL_CONFIG_2]
        return 1130 if setting & 8 else (460, 184, 92, 41, 20, 10, 5, 460)[setting & 7]

    def read(self) -> int:
        self._catch_up()
        address, registers = self._step(), self.registers
        if address == FIFO_COUNT_H:  # reading it latches both bytes
            registers[FIFO_COUNT_H], registers[FIFO_COUNT_L] = self._level >> 8, self._level & 255
        elif address == FIFO_R_W and self._level and registers[USER_CTRL] & 0x40:
            registers[FIFO_R_W] = self._ring[self._oldest]  # an empty FIFO repeats its last byte
            self._drop()
        return registers[address]

    def _build(self) -> None:
        _, size, self._power_default, self._start_up_ms = self.MODELS[self.model]
        self._ring = bytearray(size)
        self._period_us = 0
        self._half_ps = 0  # when the gyro's half of the last sample is stored; 0 once it is
        self._set_period(10_000)

    def _defaults(self) -> None:
        for address in range(256):
            self.registers[address] = 0
        self.registers[WHO_AM_I] = self.identity
        self.registers[PWR_MGMT_1] = self._power_default
        self.registers[INT_STATUS] = 0x10
        self._level = self._oldest = 0
        self._settled_ns = self.clock.ns + self._start_up_ms * MS
        self.accel_range_g, self.gyro_range_dps = 2, 250

    def _step(self) -> int:
        address = self._pointer & 0x7F
        if address != FIFO_R_W:
            self._pointer = address + 1
        return address

    def _store(self, value: int) -> None:
        address, registers = self._step(), self.registers
        if address == PWR_MGMT_1 and value & 0x80:
            self._defaults()
            self._back_ns = self.clock.ns + 50 * MS
        elif address == PWR_MGMT_1:
            if registers[address] & 0x40:
                self._settled_ns = self.clock.ns + self._start_up_ms * MS
            registers[address] = value
        elif address == USER_CTRL:
            if value & 0x04 and not (value | registers[address]) & 0x40:
                self._level = 0
            registers[address] = value & 0xF0  # the reset bits clear themselves
        elif address < INT_STATUS and not registers[PWR_MGMT_1] & 0x40:  # asleep, it keeps none
            registers[address] = value
            self.accel_range_g = 2 << (registers[ACCEL_CONFIG] >> 3 & 3)
            self.gyro_range_dps = 250 << (registers[GYRO_CONFIG] >> 3 & 3)
            if address == FIFO_EN:  # not before, so that `index` keeps its pace through a reset
                self._set_period(self._programmed_us())

    def _programmed_us(self) -> int:
        divisor = 1 + self.registers[SMPLRT_DIV]
        if 0 < self.registers[CONFIG] & 7 < 7:
            return 1000 * divisor
        return 125 * divisor if self.model == "mpu6050" else 125

    def _set_period(self, period_us: int) -> None:
        if period_us != self._period_us:
            self._period_us = period_us
            self.period_ps = period_us * 10**10 // (10_000 + 15 * self.trim)
            self._next_ps = self.clock.ns * 1000 + self.period_ps

    def _catch_up(self) -> None:
        now = self.clock.ns * 1000
        while True:
            if self._half_ps:
                if self._half_ps > now:
                    return
                self._half_ps = 0
                self._push(1)
            if self._next_ps > now:
                return
            unseen = (now - self._next_ps) // self.period_ps - len(self._ring)
            if unseen > 0:  # they would only be overwritten
                self.index += unseen
                self._next_ps += unseen * self.period_ps
            if not self.registers[PWR_MGMT_1] & 0x40:
                self._convert()
                self._push(0)
                self._half_ps = self._next_ps + _HALF_PS
            self.index += 1
            self._next_ps += self.period_ps

    def _convert(self) -> None:
        """A source gives onnorm's counts. Here a range is 32,768 counts."""
        self.source(self.index, self._counts, self)
        for axis in range(6):
            nano_ranges = self._counts[axis] * (30_500 if axis < 3 else 35_000)
            count = (nano_ranges * 32768 + 500_000_000) // 10**9
            if self._next_ps // 1000 < self._settled_ns:
                count = _UNSETTLED
            count = max(-32768, min(count, 32767))
            at = ACCEL_OUT + 2 * axis if axis < 3 else GYRO_OUT + 2 * (axis - 3)
            self.registers[at], self.registers[at + 1] = count >> 8 & 255, count & 255

    def _push(self, half: int) -> None:
        """A full FIFO loses its oldest byte, whatever that was part of."""
        registers, ring = self.registers, self._ring
        for bit, first, size in _HALVES[half] if registers[USER_CTRL] & 0x40 else ():
            for offset in range(size if registers[FIFO_EN] & bit else 0):
                if self._level == len(ring):
                    self._drop()
                ring[(self._oldest + self._level) % len(ring)] = registers[first + offset]
                self._level += 1

    def _drop(self) -> None:
        self._oldest = (self._oldest + 1) % len(self._ring)
        self._level -= 1
