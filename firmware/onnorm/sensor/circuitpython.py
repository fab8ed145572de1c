"""CircuitPython's clock, and its bus by way of Adafruit's LSM6DS driver."""

import time

from . import SensorError
from .bus import Bus, free_bus

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Adafruit's class LSM6DS3 expects the TR-C's ID, so a true LSM6DS3 needs LSM6DS33.
_CLASSES = {"lsm6dso": "lsm6dsox", "lsm6ds3": "lsm6ds33"}
_LSM6DS_ADDRESSES = (0x6A, 0x6B)


def gpio(board: "dict[str, Any]", key: str) -> "Any":
    """The pin that a board's description has under `key`."""
    from microcontroller import pin

    return getattr(pin, "GPIO%d" % board[key])


class Clock:
    """The part of MicroPython's `time` that onnorm uses. Its ticks wrap at 2**29."""

    def __init__(self) -> None:
        from supervisor import ticks_ms

        self.ticks_ms = ticks_ms

    def ticks_us(self) -> int:
        """Allocates."""
        return time.monotonic_ns() // 1000 & 0x1FFFFFFF

    def ticks_diff(self, later: int, earlier: int) -> int:
        return (later - earlier + 0x10000000 & 0x1FFFFFFF) - 0x10000000

    def sleep_ms(self, ms: int) -> None:
        time.sleep(ms / 1000)

    def sleep_us(self, us: int) -> None:
        from microcontroller import delay_us

        delay_us(us)


class AdafruitBus(Bus):
    """A `busio.I2C`. Without `i2c`, it opens the board's pins."""

    def __init__(self, board: "dict[str, Any]", i2c: "Any" = None) -> None:
        self._board, self._i2c, self._ours = board, i2c, i2c is None
        self._device: Any = None
        self._address = 0
        self._register, self._pair = bytearray(1), bytearray(2)
        if self._ours:
            self.bytes_per_s = board["i2c_hz"] // 9
            self._open()

    def adopt(self, chip: str, address: int) -> None:
        """Let Adafruit's driver check and initialise an LSM6DS, and take over its `i2c_device`.

        Rates and ranges are written afterwards, after a reset: that driver shares one range
        table among all chips, and sets the wrong bit to turn I3C off.
        """
        if address not in _LSM6DS_ADDRESSES:
            return
        name = _CLASSES.get(chip, chip)
        try:
            base: Any = getattr(
                __import__("adafruit_lsm6ds." + name, None, None, ("_",)), name.upper()
            )
        except ImportError as error:
            raise SensorError("%s; run: circup install adafruit_lsm6ds" % error)

        class Driver(base):
            def reset(self) -> None:
                """The original waits for ever on a chip that does not answer as it should."""
                self._sw_reset = True
                time.sleep(0.01)

        try:
            self._device, self._address = Driver(self._i2c, address).i2c_device, address
        except (RuntimeError, ValueError) as error:
            raise OSError(str(error))

    def readfrom_mem_into(self, address: int, register: int, data: "Any") -> None:
        self._register[0] = register
        with self._at(address) as device:
            device.write_then_readinto(self._register, data)

    def writeto_mem(self, address: int, register: int, data: "Any") -> None:
        self._pair[0], self._pair[1] = register, data[0]
        with self._at(address) as device:
            device.write(self._pair)

    def recover(self) -> None:
        if not self._ours:
            return
        from digitalio import DigitalInOut, DriveMode

        self.release()
        board = self._board
        with DigitalInOut(gpio(board, "scl")) as scl, DigitalInOut(gpio(board, "sda")) as sda:
            scl.switch_to_output(True, DriveMode.OPEN_DRAIN)
            sda.switch_to_output(True, DriveMode.OPEN_DRAIN)
            free_bus(lambda v: setattr(scl, "value", v), lambda v: setattr(sda, "value", v))
        self._open()

    def release(self) -> None:
        if self._ours and self._i2c:
            self._i2c.deinit()
            self._i2c, self._address = None, 0

    def _at(self, address: int) -> "Any":
        if address != self._address:
            if self._i2c is None:
                raise OSError("no pull-ups")
            from adafruit_bus_device.i2c_device import I2CDevice

            self._device, self._address = I2CDevice(self._i2c, address, probe=False), address
        return self._device

    def _open(self) -> None:
        from busio import I2C

        board = self._board
        try:
            self._i2c = I2C(gpio(board, "scl"), gpio(board, "sda"), frequency=board["i2c_hz"])
        except RuntimeError:  # no pull-ups: they are on the sensor's board, so that is missing
            pass
