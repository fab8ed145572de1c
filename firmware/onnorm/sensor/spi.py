"""SPI on MicroPython. It has no acknowledgement, so the chip's driver checks what it reads."""

from .._viper import const
from .bus import Bus

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_READ = const(0x80)
MOST_HZ = 10_000_000


class SPIBus(Bus):
    """`spi` writes and reads, as a `machine.SPI` does, and `select` sets the level of CS."""

    addressed = False

    def __init__(self, spi: "Any", select: "Any", hz: int) -> None:
        self.bytes_per_s = hz // 10
        self._spi, self._select = spi, select
        self._command, self._pair = bytearray(1), bytearray(2)

    def readfrom_mem_into(self, address: None, register: int, data: "Any") -> None:
        self._command[0] = register | _READ
        self._select(0)
        try:
            self._spi.write(self._command)
            self._spi.readinto(data)
        finally:  # after Ctrl-C too, since closing the sensor needs the bus
            self._select(1)

    def writeto_mem(self, address: None, register: int, data: "Any") -> None:
        self._pair[0], self._pair[1] = register, data[0]
        self._select(0)
        try:
            self._spi.write(self._pair)
        finally:
            self._select(1)


def open_spi(board: "dict[str, Any]", spi: "Any" = None) -> SPIBus:
    """Without `spi`, it opens the board's pins, in mode 3."""
    from machine import SPI, Pin

    select = Pin(board["cs"], Pin.OUT, value=1)
    hz = board.get("spi_hz", MOST_HZ)
    if spi is None:
        pins = {key: Pin(board[key]) for key in ("sck", "mosi", "miso")}
        spi = SPI(board["spi"], hz, polarity=1, phase=1, **pins)
    return SPIBus(spi, select, hz)
