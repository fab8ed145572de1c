"""What every simulated chip has: a clock, something to feel, power, and a side on the bus.

Each is a model of its chip, and shares no code or table with the driver. It allocates nothing once
built.
"""

from .sources import Motion

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Protocol

    class Time(Protocol):
        @property
        def ns(self) -> int: ...

    Source = Callable[[int, list[int], "Chip"], None]

MS = 1_000_000
_NEVER = 1 << 61


def kinds() -> "dict[str, Any]":
    """The class of each model."""
    from .lsm6ds import LSM6DS
    from .mpu6050 import MPU6050

    return {model: kind for kind in (LSM6DS, MPU6050) for model in kind.MODELS}


class Chip:
    """`Chip(...)` makes the subclass for its `model`, as `pathlib.Path` does for its system.

    `trim` sets the oscillator's error in steps of 0.15%. `identity` replaces the model's ID.
    """

    MODELS: "dict[str, Any]"  # by name; each entry begins with its ID
    ADDRESS: int
    BOOT_MS: int  # from power-on until it answers
    spi = False  # whether it has that
    # What a source may read
    period_ps: int
    accel_range_g: int
    gyro_range_dps: int

    def __new__(
        cls, clock: "Time", source: "Any" = None, model: str = "lsm6dsox", *rest: int, **more: "Any"
    ) -> "Any":
        if cls is Chip:  # made whole here, since MicroPython initialises only the class asked for
            return kinds()[model](clock, source, model, *rest, **more)
        return object.__new__(cls)

    def __init__(
        self,
        clock: "Time",
        source: "Source | None" = None,
        model: str = "lsm6dsox",
        address: "int | None" = None,
        trim: int = 0,
        identity: "int | None" = None,
    ) -> None:
        self.clock = clock
        self.source = source or Motion()
        self.model = model
        self.address = self.ADDRESS if address is None else address
        self.trim = trim
        self.identity = identity or self.MODELS[model][0]
        self.registers = bytearray(256)
        self.index = 0  # of the next sample; it counts on whatever befalls the chip
        self._counts = [0] * 6
        self._pointer = self._back_ns = 0
        self._addressing = False
        self._build()
        self._defaults()

    def reset(self) -> None:
        """Lose power for a moment."""
        self.unplug(0)

    def unplug(self, ms: "int | None" = None) -> None:
        """Lose power for `ms`, or until `plug`. The chip answers again BOOT_MS after that."""
        self._catch_up()
        self._defaults()
        self._back_ns = _NEVER if ms is None else self.clock.ns + (ms + self.BOOT_MS) * MS

    def plug(self) -> None:
        self._back_ns = min(self._back_ns, self.clock.ns + self.BOOT_MS * MS)

    def awake(self) -> bool:
        return self.clock.ns >= self._back_ns

    def select(self, address: int, reading: bool) -> bool:
        """A start condition and an address. Returns whether the chip acknowledges."""
        self._addressing = not reading
        return address == self.address and self.awake()

    def point(self, register: int) -> None:
        """Make `register` the one that is read or written next."""
        self._pointer, self._addressing = register, False

    def write(self, value: int) -> None:
        if self._addressing:
            self.point(value)
        else:
            self._catch_up()
            self._store(value)

    def read(self) -> int:
        raise NotImplementedError

    def _build(self) -> None:
        raise NotImplementedError

    def _defaults(self) -> None:
        """The state after a reset."""
        raise NotImplementedError

    def _store(self, value: int) -> None:
        raise NotImplementedError

    def _catch_up(self) -> None:
        """Take every sample that is due."""
        raise NotImplementedError
