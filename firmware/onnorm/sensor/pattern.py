"""The FIFO of the LSM6DS3 family: bare 16-bit words in a fixed order, gyro first."""

from .._viper import const
from .registers import MISALIGNED, OVERRUN, Registers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .chips import Setup

_MEASURE_US = const(400_000)


class Pattern(Registers):
    DATA = 0x3E

    def __init__(self, bus: "Any", address: int, setup: "Setup", clock: "Any") -> None:
        super().__init__(bus, address, setup, clock)
        self._words = setup.frame_bytes // 2
        self._status = bytearray(4)
        self._high_bits = 15 if setup.identity == 0x69 else 7
        self.layout.extend(bytes([axis % self._words * 2 for axis in setup.axes]))

    def prepare(self) -> int:
        self.put(0x08, self.setup.gyro << 3 | self.setup.accel)
        return 0

    def level(self) -> int:
        status = self._status
        self.transfer(0x3A, status)
        level = status[0] | (status[1] & self._high_bits) << 8
        if status[1] & 0x60:  # first, because the level of a full FIFO reads 0
            return OVERRUN
        return MISALIGNED if status[2] or status[3] & 3 else level // self._words

    def rate(self) -> "tuple[int, int]":
        """These chips have no trim register, so time their frames on the board's clock."""
        setup, clock = self.setup, self.clock
        pause_ms = min(_MEASURE_US // 1000, int(600 * setup.depth / setup.step_hz))
        frames = micros = 0
        while micros < _MEASURE_US:
            self.start()
            first, began = self._next_frame()
            clock.sleep_ms(pause_ms)
            last, ended = self._next_frame()
            frames += last - first
            micros += clock.ticks_diff(ended, began)
        if not (self.configured() and 0.8 < frames * 1e6 / micros / setup.step_hz < 1.25):
            raise OSError("the rate is far from its step")
        return frames * 1_000_000, micros

    def _next_frame(self) -> "tuple[int, int]":
        """Wait for a frame to arrive; return the level then, and the time."""
        clock = self.clock
        before, began = self.level(), clock.ticks_ms()
        while before >= 0 and clock.ticks_diff(clock.ticks_ms(), began) < 200:
            level, now = self.level(), clock.ticks_us()
            if level > before:
                return level, now
        raise OSError("no frames come")
