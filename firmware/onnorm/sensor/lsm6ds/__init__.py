"""ST's LSM6DS family: the registers that all its chips share."""

from ..._viper import const
from ..chip import Chip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..bus import Bus
    from ..chips import Setup

_FIFO_MODE = const(0x0A)
_WHO_AM_I = const(0x0F)
_CTRL1_XL = const(0x10)
_CTRL2_G = const(0x11)
_CTRL3_C = const(0x12)
_CTRL4_C = const(0x13)
_SW_RESET = const(1)
_I2C_OFF = const(4)
_BYPASS = const(0)
_CONTINUOUS = const(6)
_LOWEST_ID = const(0x69)
_HIGHEST_ID = const(0x6C)


class LSM6DS(Chip):
    # Each kind of FIFO gives these.
    prepare: "Callable[..., int]"  # says what it stores; returns the oscillator's trim, if any
    wake_ms = 70
    mode_bits = 0  # what else its mode register holds

    def __init__(self, bus: "Bus", address: int, setup: "Setup", clock: "Any") -> None:
        super().__init__(bus, address, setup, clock)
        self.rate_code = max(setup.control[1:3]) >> 4
        # After waking, the gyro's first four samples are unsound; from 833 Hz, its first 82 ms.
        self.settle_ms = self.wake_ms + 130 + int(4000 / setup.step_hz / setup.oversampling)
        self._control = bytearray(4)

    def get(self, register: int) -> int:
        """On SPI, two reads must agree. A wire that is off for both spoils the ID between them."""
        value = Chip.get(self, register)
        if not self.bus.addressed:
            self._hear(_LOWEST_ID <= Chip.get(self, _WHO_AM_I) <= _HIGHEST_ID)
            self._hear(Chip.get(self, register) == value)
        return value

    def put(self, register: int, value: int) -> None:
        """On SPI, it must read back, unless it is the reset."""
        Chip.put(self, register, value)
        resets = register == _CTRL3_C and value == _SW_RESET
        if not self.bus.addressed and not resets:
            self._hear(self.get(register) == value)

    def _hear(self, ok: bool) -> None:
        """What stands for an acknowledgement on SPI."""
        if not ok:
            self.errors += 1
            raise OSError("no ACK")

    def stop(self) -> None:
        """By a reset."""
        self.put(_FIFO_MODE, _BYPASS)
        self.put(_CTRL2_G, 0)
        self.put(_CTRL1_XL, self.rate_code << 4)  # ST resets with only the accelerometer on
        self.put(_CTRL3_C, _SW_RESET)
        for _ in range(50):
            self.clock.sleep_ms(1)
            if not self.get(_CTRL3_C) & _SW_RESET:
                return
        raise OSError("the reset did not end")

    def configure(self) -> int:
        _, accel_bits, gyro_bits, bus_bits = self.setup.control
        self.stop()
        identity = self.get(_WHO_AM_I)
        self.put(_CTRL3_C, bus_bits)
        if not self.bus.addressed:  # or it would take other chips' SPI traffic for I2C
            self.put(_CTRL4_C, _I2C_OFF)
        trim = self.prepare()
        self.put(_CTRL1_XL, accel_bits)
        self.put(_CTRL2_G, gyro_bits)
        return trim << 8 | identity

    def configured(self) -> bool:
        self.transfer(_WHO_AM_I, self._control)
        if not self.bus.addressed:
            self._hear(_LOWEST_ID <= self._control[0] <= _HIGHEST_ID)
        return self._control == self.setup.control

    def start(self) -> None:
        self.put(_FIFO_MODE, _BYPASS)
        self.put(_FIFO_MODE, _CONTINUOUS | self.mode_bits)
