"""The simulated sensor, wired to the emulated Pico: on I2C and on SPI at once.

SDA is on GP4 and SCL on GP5, with pull-ups. MISO is on GP16, CS on GP17, SCK on GP18, MOSI on GP19.
"""

from typing import Any

from ..sim import Chip
from ..sim.spi import SpiPort

_SDA, _SCL = 4, 5
_SPI_PINS = {"miso": 16, "sck": 18, "mosi": 19}
_CS = 17
_SPI_FUNCTION, _I2C_FUNCTION = 1, 3
_MOST_SPI_HZ = 10_000_000
_CLK_PERI_CTRL = 0x40008048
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


class SpiController:
    """Answers the SPI0 block. Each byte takes its eight clocks, and one and a half to the next."""

    def __init__(self, mcu: Any, chip: Chip) -> None:
        self._mcu, self._spi, self._port = mcu, mcu.spi[0], SpiPort(chip)
        self._answer, self._hz = 0, 0.0
        self._done = mcu.clock.create_alarm(lambda: self._spi.complete_transmit(self._answer))
        self._spi.on_transmit = self._transmit
        for pin in (_CS, _SPI_PINS["sck"], _SPI_PINS["mosi"]):  # a breakout's pull-ups
            mcu.gpio[pin].set_input_value(True)
        mcu.gpio[_CS].add_listener(self._select)

    def _select(self, *_: object) -> None:
        gpio, spi, port = self._mcu.gpio, self._spi, self._port
        port.select(gpio[_CS].value != 0)
        unwired = [
            key for key, pin in _SPI_PINS.items() if gpio[pin].function_select != _SPI_FUNCTION
        ]
        # rp2040py takes the block's clock for the processor's. MicroPython gives it USB's.
        on_usb_clock = self._mcu.read_uint32(_CLK_PERI_CTRL) >> 5 & 7 == 2
        self._hz = spi.clock_frequency * (48e6 / self._mcu.clk_peri if on_usb_clock else 1)
        # The chip reads on a rising clock, which modes 0 and 3 suit. rp2040py calls mode 3 "2".
        understood = spi.spi_mode in (0, 2) and self._hz <= _MOST_SPI_HZ
        port.loose = unwired[0] if unwired else "" if understood else "sck"

    def _transmit(self, value: int) -> None:
        self._answer = self._port.exchange(value)
        self._done.schedule(9.5e9 / (self._hz or 1e6))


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
