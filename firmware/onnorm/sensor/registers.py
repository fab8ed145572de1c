"""One chip's registers: setting it up, and what both kinds of FIFO have in common."""

from .._viper import const
from .kernels import unpack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable
    from typing import Any

    from .chips import Setup

OVERRUN, MISALIGNED = -1, -2  # from `level`
_FIFO_MODE = const(0x0A)
_CTRL1_XL = const(0x10)
_CTRL3_C = const(0x12)
_BURST_WORDS = const(16)  # the longest burst of tagged words that is known to work
_TRIES = const(3)


class Registers:
    """Any method may raise the bus's OSError. Those used while running allocate nothing."""

    # Each kind of FIFO gives these.
    DATA: int  # where it is read
    prepare: "Callable[..., int]"  # says what it stores; returns the oscillator's trim, if any
    level: "Callable[..., int]"  # its whole frames, or OVERRUN or MISALIGNED
    rate: "Callable[..., tuple[int, int]]"  # the settled chip's true rate in Hz, as a fraction

    def __init__(self, bus: "Any", address: int, setup: "Setup", clock: "Any") -> None:
        self.bus, self.address, self.setup, self.clock = bus, address, setup, clock
        self.errors = 0  # failed transfers that the driver has yet to count
        self.byte = bytearray(1)
        self._control = bytearray(3)
        size = setup.frame_bytes
        self._burst = _BURST_WORDS * 7 // size
        self._raw = bytearray(self._burst * size)
        self._views = [memoryview(self._raw)[: n * size] for n in range(self._burst + 1)]
        self.layout = bytearray((len(setup.axes), size, 0))

    def transfer(self, register: int, data: "Any", writing: bool = False) -> None:
        """Read or write registers, which is safe to repeat. The last try follows a bus recovery."""
        tries = 0
        while True:
            try:
                if writing:
                    self.bus.writeto_mem(self.address, register, data)
                else:
                    self.bus.readfrom_mem_into(self.address, register, data)
                return
            except OSError:
                self.errors += 1
                tries += 1
                if tries == _TRIES:
                    raise
            if tries == _TRIES - 1 and hasattr(self.bus, "recover"):
                self.bus.recover()

    def get(self, register: int) -> int:
        self.transfer(register, self.byte)
        return self.byte[0]

    def put(self, register: int, value: int) -> None:
        self.byte[0] = value
        self.transfer(register, self.byte, True)

    def reset(self) -> None:
        """Return to the defaults, in which both sensors are off."""
        self.put(_FIFO_MODE, 0)
        self.put(_CTRL1_XL + 1, 0)
        self.put(_CTRL1_XL, self.setup.code << 4)  # ST resets with only the accelerometer on
        self.put(_CTRL3_C, 1)
        for _ in range(50):
            self.clock.sleep_ms(1)
            if not self.get(_CTRL3_C) & 1:
                return
        raise OSError("the reset did not end")

    def configure(self) -> int:
        """Start both sensors afresh. Returns a number that tells this chip from most others."""
        self.reset()
        self.put(_CTRL3_C, self.setup.control[2])
        mark = self.prepare() << 8 | self.get(0x0F)
        self.put(_CTRL1_XL, self.setup.control[0])
        self.put(_CTRL1_XL + 1, self.setup.control[1])
        if not self.configured():
            raise OSError("the settings did not hold")
        return mark

    def configured(self) -> bool:
        """Whether the chip has kept its settings, and so has not been reset."""
        self.transfer(_CTRL1_XL, self._control)
        return self._control == self.setup.control

    def start(self) -> None:
        """Empty the FIFO, and let it fill."""
        self.put(_FIFO_MODE, 0)
        self.put(_FIFO_MODE, 6 | (0 if self.setup.tagged else self.setup.code << 3))

    def take(self, view: "Any") -> None:
        """Read from the FIFO. A failure may have consumed any part of it, so there is one try."""
        self.errors += 1
        self.bus.readfrom_mem_into(self.address, self.DATA, view)
        self.errors -= 1

    def read(self, frames: "array[int]", count: int) -> bool:
        """Move `count` frames out of the FIFO. Returns whether their tags were in order."""
        done = 0
        while done < count:
            n = min(count - done, self._burst)
            self.take(self._views[n])
            if not unpack(self._raw, frames, self.layout, done, n):
                return False
            done += n
        return True

    def align(self) -> None:
        """Drop the first frame after `start`, once the FIFO holds two."""
        self.take(self._views[1])
