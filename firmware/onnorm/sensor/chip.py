"""What `FifoSensor` needs of a chip, and the register calls that all chips share."""

from .._viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable
    from typing import Any

    from .bus import Bus
    from .chips import Setup

OVERRUN = const(-1)  # from `level`
MISALIGNED = const(-2)
_TRIES = const(3)
_LONGEST_BURST = const(1344)  # bytes


class Chip:
    """Any method may raise the bus's OSError. Those used while running allocate nothing."""

    tagged = False  # whether `unpack` can tell frames that are out of order, without the level
    # Each kind of chip gives these.
    DATA: int  # the register at which the FIFO is read
    wake_ms: int  # from `configure` until it keeps its rate
    settle_ms: int  # and until its samples are sound
    stop: "Callable[..., None]"  # turns the sensors off
    configure: "Callable[..., int]"  # starts them afresh; the result tells this chip from others
    configured: "Callable[..., bool]"  # whether it has kept its settings, and so was not reset
    start: "Callable[..., None]"  # empties the FIFO, and lets it fill
    level: "Callable[..., int]"  # the FIFO's whole frames, or OVERRUN or MISALIGNED
    # (frames, first, count) puts the frames in `raw` into `frames`, from frame `first` on.
    # Returns whether they were in order.
    unpack: "Callable[..., int]"

    def __init__(self, bus: "Bus", address: int, setup: "Setup", clock: "Any") -> None:
        self.bus, self.address, self.setup, self.clock = bus, address, setup, clock
        self.errors = 0  # failed transfers that the sensor has yet to count
        self._byte = bytearray(1)

    def rate(self) -> "tuple[int, int] | None":
        """The true rate in Hz as a fraction, if the chip reports it."""
        return None

    def reserve(self, block: int) -> None:
        """Make room to read `block` frames. A slice allocates, so each length has its view."""
        size = self.setup.frame_bytes
        most = min(self.bus.bytes_per_s // 25, _LONGEST_BURST)  # a Pico's I2C gives up after 50 ms
        burst = min(block, most // size)
        self.raw = bytearray(burst * size)
        self._views = [memoryview(self.raw)[: count * size] for count in range(burst + 1)]
        self._burst = burst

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
            if tries == _TRIES - 1:
                self.bus.recover()

    def get(self, register: int) -> int:
        self.transfer(register, self._byte)
        return self._byte[0]

    def put(self, register: int, value: int) -> None:
        self._byte[0] = value
        self.transfer(register, self._byte, True)

    def take(self, data: "Any") -> None:
        """Read from the FIFO. A failure may have consumed any part of it, so there is one try."""
        self.errors += 1
        self.bus.readfrom_mem_into(self.address, self.DATA, data)
        self.errors -= 1

    def read(self, frames: "array[int]", count: int) -> bool:
        """Move `count` frames out of the FIFO. Returns whether they were in order."""
        done = 0
        while done < count:
            burst = self._burst if count - done > self._burst else count - done
            self.take(self._views[burst])
            if not self.unpack(frames, done, burst):
                return False
            done += burst
        return True

    def align(self) -> None:
        """Drop the first frame after `start`, once the FIFO holds two."""
        self.take(self._views[1])
