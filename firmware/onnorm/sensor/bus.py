"""How a chip's registers are reached."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Bus:
    """The two register calls of `machine.I2C`, which raise OSError, and what a bus may add.

    `burst_bytes` is the most that one read may move. The default suits I2C from 50 kHz, since a
    Pico gives up on a transfer after 50 ms.
    """

    burst_bytes = 224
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
