"""How a chip's registers are reached."""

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
