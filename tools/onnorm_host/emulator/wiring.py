"""The simulated sensor, wired to the emulated Pico: SDA on GP4, SCL on GP5, with pull-ups."""

from typing import Any

from ..sim import Chip

_SDA, _SCL = 4, 5
_I2C_FUNCTION = 3
_TX_EMPTY = 1 << 4
_RESET_I2C0 = 1 << 3


class Time:
    """The emulator's clock, as the chip reads it."""

    def __init__(self, clock: Any) -> None:
        self._clock = clock

    @property
    def ns(self) -> int:
        return int(self._clock.nanos)


class Controller:
    """Answers the I2C0 block. The processor stands still while each bit crosses the bus."""

    def __init__(self, mcu: Any, chip: Chip) -> None:
        self._mcu, self._chip, self._i2c = mcu, chip, mcu.i2c[0]
        self._tick = mcu.clock.tick
        self._bit_ns = 0.0
        self._i2c.on_connect = self._connect
        self._i2c.on_write_byte = self._write
        self._i2c.on_read_byte = self._read
        self._write_resets = mcu.resets.write_uint32
        mcu.resets.write_uint32 = self._reset_blocks

    def _reset_blocks(self, offset: int, value: int) -> None:
        """rp2040py ignores the reset with which firmware gives up an I2C block."""
        self._write_resets(offset, value)
        for number, block in enumerate(self._mcu.i2c):
            if offset == 0 and value & _RESET_I2C0 << number:
                block.reset()

    def _connect(self, address: int, reading: int) -> None:
        self._bit_ns = 8 * (self._i2c.scl_low_period + self._i2c.scl_high_period)
        self._tick(10.5 * self._bit_ns)  # with its share of the start and stop conditions
        wired = all(self._mcu.gpio[pin].function_select == _I2C_FUNCTION for pin in (_SDA, _SCL))
        acknowledged = wired and self._chip.select(address, bool(reading))
        self._i2c.complete_connect(acknowledged)
        if not acknowledged:  # the chip's abort empties its FIFO, so firmware sees EIO at once
            self._i2c._set_interrupts(_TX_EMPTY)

    def _write(self, value: int) -> None:
        self._tick(9 * self._bit_ns)
        self._chip.write(value)
        self._i2c.complete_write(True)

    def _read(self, acknowledge: bool) -> None:
        self._tick(9 * self._bit_ns)
        self._i2c.complete_read(self._chip.read())


class Pins:
    """Acknowledges the chip's address when firmware drives the pins itself, as scans do."""

    def __init__(self, mcu: Any, chip: Chip) -> None:
        self._chip = chip
        self._sda, self._scl = mcu.gpio[_SDA], mcu.gpio[_SCL]
        self._levels = (True, True)
        self._bits = 0  # those since the start condition, behind a leading 1
        self._acknowledging = False
        for pin in (self._sda, self._scl):
            pin.set_input_value(True)
            pin.add_listener(self._changed)

    def _changed(self, *_: object) -> None:
        old_sda, old_scl = self._levels
        sda, scl = self._levels = (self._sda.value != 0, self._scl.value != 0)
        if scl and old_scl and sda != old_sda:
            self._bits = int(not sda)
        elif scl and not old_scl and self._bits:
            self._bits = self._bits << 1 | sda
        elif old_scl and not scl:
            whole = self._bits >> 8 == 1
            self._acknowledging = whole and self._chip.select(self._bits >> 1 & 127, False)
            if whole:
                self._bits = 0
        self._sda.set_input_value(sda and not self._acknowledging)
        self._scl.set_input_value(scl)
