"""MicroPython's I2C, with a way out of a stuck bus."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def free_bus(scl: "Callable[[int], object]", sda: "Callable[[int], object]") -> None:
    """Clock out the byte that a chip is stuck in, then send a stop. Both pins are open-drain."""
    for _ in range(9):
        scl(0)
        scl(1)
    scl(0)
    sda(0)
    scl(1)
    sda(1)


class MachineBus:
    def __init__(self, board: "dict[str, Any]") -> None:
        self._board, self._pair = board, bytearray(2)
        self._open()

    def writeto_mem(self, address: int, register: int, data: "Any") -> None:
        """Write one register. MicroPython's own method of this name allocates."""
        self._pair[0], self._pair[1] = register, data[0]
        if self._writeto(address, self._pair) != 2:
            raise OSError("no ACK")

    def recover(self) -> None:
        from machine import Pin

        pins = [
            Pin(self._board[key], Pin.OPEN_DRAIN, Pin.PULL_UP, value=1) for key in ("scl", "sda")
        ]
        free_bus(pins[0], pins[1])
        self._open()

    def _open(self) -> None:
        from machine import I2C, Pin

        board = self._board
        i2c = I2C(board["i2c"], sda=Pin(board["sda"]), scl=Pin(board["scl"]), freq=board["i2c_hz"])
        self.readfrom_mem_into = i2c.readfrom_mem_into
        self._writeto = i2c.writeto
