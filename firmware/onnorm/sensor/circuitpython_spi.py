"""SPI on CircuitPython."""

from .circuitpython import gpio
from .spi import MOST_HZ, SPIBus

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class BusioSPI(SPIBus):
    """A `busio.SPI`. Without `spi`, it opens the board's pins."""

    def __init__(self, board: "dict[str, Any]", spi: "Any" = None) -> None:
        from adafruit_bus_device.spi_device import SPIDevice
        from busio import SPI
        from digitalio import DigitalInOut

        self._ours = spi is None
        if self._ours:
            spi = SPI(*(gpio(board, key) for key in ("sck", "mosi", "miso")))
        self._cs = DigitalInOut(gpio(board, "cs"))
        hz = board.get("spi_hz", MOST_HZ)
        self._device = SPIDevice(spi, self._cs, baudrate=hz, polarity=1, phase=1)
        super().__init__(spi, self._set_level, hz)

    def _set_level(self, level: int) -> None:
        """The device holds the bus's lock while CS is low."""
        if level:
            self._device.__exit__(None, None, None)
        else:
            self._device.__enter__()

    def release(self) -> None:
        self._cs.deinit()
        if self._ours:
            self._spi.deinit()
