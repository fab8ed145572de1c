"""MicroPython's I2C, with a way out of a stuck bus."""

from .bus import Bus, free_bus

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class I2CBus(Bus):
    """A `machine.I2C`. Without `i2c`, it opens the board's pins."""

    def __init__(self, board: "dict[str, Any]", i2c: "Any" = None) -> None:
        self._board, self._ours = board, i2c is None
        self._pair = bytearray(2)
        if self._ours:
            self.bytes_per_s = board["i2c_hz"] // 9
        self._use(self._open() if self._ours else i2c)

    def writeto_mem(self, address: int, register: int, data: "Any") -> None:
        """MicroPython's own method of this name allocates."""
        self._pair[0], self._pair[1] = register, data[0]
        if self._i2c.writeto(address, self._pair) != 2:
            raise OSError("no ACK")

    def recover(self) -> None:
        if self._ours:
            from machine import Pin

            scl = Pin(self._board["scl"], Pin.OPEN_DRAIN, Pin.PULL_UP, value=1)
            sda = Pin(self._board["sda"], Pin.OPEN_DRAIN, Pin.PULL_UP, value=1)
            free_bus(scl, sda)
            self._use(self._open())

    def _use(self, i2c: "Any") -> None:
        self._i2c, self.readfrom_mem_into = i2c, i2c.readfrom_mem_into

    def _open(self) -> "Any":
        from machine import I2C, Pin

        board = self._board
        return I2C(board["i2c"], sda=Pin(board["sda"]), scl=Pin(board["scl"]), freq=board["i2c_hz"])
