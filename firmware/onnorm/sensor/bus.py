"""How a chip's registers are reached, and MicroPython's I2C, which most boards use."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Bus:
    """The two register calls of `machine.I2C`, which raise OSError, and what a bus may add."""

    addressed = True  # else one chip is wired to it, and its address is None
    bytes_per_s = 50_000 // 9  # the slowest I2C, for a bus whose speed is not known
    readfrom_mem_into: "Callable[..., Any]"  # (address, register, into)
    writeto_mem: "Callable[..., Any]"  # (address, register, one byte)

    def adopt(self, chip: str, address: int) -> None:
        """The chip has been found."""

    def recover(self) -> None:
        """Transfers keep failing."""

    def release(self) -> None:
        """The pins are no longer needed."""


def free_bus(scl: "Callable[[int], object]", sda: "Callable[[int], object]") -> None:
    """Clock out the byte that an I2C chip is stuck in, then send a stop. Both are open-drain."""
    for _ in range(9):
        scl(0)
        scl(1)
    scl(0)
    sda(0)
    scl(1)
    sda(1)


class I2CBus(Bus):
    """A `machine.I2C`. Without `i2c`, it opens the board's pins."""

    def __init__(self, board: "dict[str, Any]", i2c: "Any" = None) -> None:
        self._board, self._ours = board, i2c is None
        self._pair = bytearray(2)
        if self._ours:
            self.bytes_per_s = board["i2c_hz"] // 9
        self._open(i2c)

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
            self._open(None)

    def _open(self, i2c: "Any") -> None:
        if i2c is None:
            from machine import I2C, Pin

            board = self._board
            sda, scl = Pin(board["sda"]), Pin(board["scl"])
            i2c = I2C(board["i2c"], sda=sda, scl=scl, freq=board["i2c_hz"])
        self._i2c, self.readfrom_mem_into = i2c, i2c.readfrom_mem_into
