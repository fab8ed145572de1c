"""The reader: it hands over only frames that it has checked, and mends every fault by itself."""

from array import array

from .. import load
from .._viper import const
from .kernels import count_clipped
from .registers import OVERRUN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .chips import Setup
    from .registers import Registers

_OVERRAN = const(1)  # places in CAUSES; also in `counts`, up to _WAS_RESET
_BUS_ERROR = const(2)
_WAS_RESET = const(3)
_MISSING = const(4)
_LOST = const(0)
_SET_UP_AGAIN = const(4)

# States. The FIFO runs in the first two.
_RUNNING = const(0)
_ALIGNING = const(1)
_STOPPED = const(2)  # if the chip has its settings, start the FIFO
_UNSET = const(3)

_MASK = const(0x3FFFFFFF)
_RETRY_MS = const(100)
_STALL_MS = const(500)


class Sensor:
    """Made by `open_sensor`.

    rate_hz, rate_text: the true rate to five digits, of which rate_decimals follow the point.
    lost: about how many frames are missing before those that `read` has just returned.
    cause: why, as an index in CAUSES.
    online: false while the chip is missing or being set up again.
    backlog: frames that `read` had no room for.
    counts: frames lost, overruns, failed transfers, resets, and set-ups after the first.
    clipped: each channel's samples at full scale. All counters wrap at 2**30.
    """

    def __init__(self, bus: "Any", address: int, setup: "Setup", block: int, clock: "Any") -> None:
        name = "Tagged" if setup.tagged else "Pattern"
        self._chip: Registers = load("sensor." + name.lower(), name)(bus, address, setup, clock)
        self.chip, self.address, self.depth = setup.chip, address, setup.depth
        self.block, self.clock = block, clock
        self._width = len(setup.axes)
        self.counts = array("i", [0] * 5)
        self.clipped = array("i", [0] * self._width)
        self._settle_ms = 201 + int(4000 / setup.step_hz)
        self._mark = self._chip.configure()
        clock.sleep_ms(self._settle_ms)
        self._set_rate(*self._chip.rate())
        self._ticks = clock.ticks_ms()
        self._state, self._pause_ms, self.online = _STOPPED, 0, True
        self.lost = self.backlog = self.cause = self._silent_ms = 0
        self._gap = 0  # the worst cause since frames were last handed over
        self._left = -1  # the frames that stayed in the FIFO then; -1 before the first
        self._unread_ms = 0  # since that level was read

    def read(self, frames: "array[int]") -> int:
        """Fill `frames` with up to `block` interleaved frames, and return how many.

        It allocates nothing and raises nothing for a fault, beyond what the bus itself
        allocates. If a different chip has been plugged in, it raises RuntimeError.
        """
        if len(frames) < self.block * self._width:
            raise ValueError("frames is shorter than a block")
        now = self.clock.ticks_ms()
        elapsed = self.clock.ticks_diff(now, self._ticks) & 0xFFFFFFF
        self._ticks = now
        self._unread_ms = min(self._unread_ms + elapsed, 0x1FFFFFFF)
        self._silent_ms = min(self._silent_ms + elapsed, _STALL_MS)
        self._pause_ms = max(self._pause_ms - elapsed, 0)
        self.lost = self.backlog = count = 0
        try:
            if self._state <= _ALIGNING:
                count = self._drain(frames)
            elif not self._pause_ms:
                self._mend()
        except OSError:
            if self._state <= _ALIGNING:
                self._fault(_BUS_ERROR)
            else:
                self._fault(_MISSING)
                self._pause_ms, self.online = _RETRY_MS, False
        if self._chip.errors:
            self._count(_BUS_ERROR, self._chip.errors)
            self._chip.errors = 0
        return count

    def close(self) -> None:
        """Turn the chip off, if it still answers, and give up the pins."""
        try:
            self._chip.reset()
        except OSError:
            pass
        if hasattr(self._chip.bus, "release"):
            self._chip.bus.release()

    def _drain(self, frames: "array[int]") -> int:
        chip = self._chip
        level = chip.level()
        level_ms = self._spent_ms()
        if level > 0:
            self._silent_ms = 0
        if self._state == _ALIGNING and level >= 2:
            chip.align()
            self._state = _RUNNING
            return self._drain(frames)
        count = min(level, self.block) if self._state == _RUNNING else 0
        in_order = count <= 0 or chip.read(frames, count)
        after = chip.level() if count > 0 else level
        # A chip that loses power in mid-read gives 0xFF and no error, so ask it again afterwards.
        if not chip.configured():
            self._fault(_WAS_RESET)
        elif level == OVERRUN or after == OVERRUN or self._may_have_overrun(level):
            self._count(_OVERRAN, 1)
            self._fault(_OVERRAN)
        elif not in_order or after < 0:
            self._fault(_BUS_ERROR)
        elif count:
            self._deliver(level, level_ms, count)
            count_clipped(frames, self.clipped, self._width, count)
            return count
        elif self._silent_ms == _STALL_MS:
            self._fault(_WAS_RESET)
            self._state = _UNSET
        return 0

    def _may_have_overrun(self, level: int) -> bool:
        """Whether a pause in this read let the FIFO overflow, which a later read would hide."""
        return level > 0 and level + self._frames_in(self._spent_ms() + 1) >= self.depth

    def _spent_ms(self) -> int:
        return self.clock.ticks_diff(self.clock.ticks_ms(), self._ticks)

    def _deliver(self, level: int, level_ms: int, count: int) -> None:
        if self._gap and self._left >= 0:
            due = self._left + self._frames_in(self._unread_ms + level_ms)
            self.lost = max(due - level, 1) & _MASK
            self.cause = self._gap
            self._count(_LOST, self.lost)
        self._left = self.backlog = level - count
        self._gap, self._unread_ms = 0, -level_ms

    def _fault(self, cause: int) -> None:
        self._gap = max(self._gap, cause)
        self._state = max(self._state, _STOPPED)

    def _mend(self) -> None:
        chip = self._chip
        if self._state == _STOPPED:
            if chip.configured():
                chip.start()
                self._state, self._silent_ms, self.online = _ALIGNING, 0, True
                return
            self._count(_WAS_RESET, 1)
            self._fault(_WAS_RESET)
        self._state, self.online = _UNSET, False
        if chip.configure() != self._mark:
            raise RuntimeError("another sensor was plugged in, whose rate is not the same")
        self._count(_SET_UP_AGAIN, 1)
        self._state, self._pause_ms = _STOPPED, self._spent_ms() + self._settle_ms

    def _count(self, place: int, amount: int) -> None:
        room = _MASK - self.counts[place]  # the sum itself could be too large for a small int
        self.counts[place] = amount - room - 1 if amount > room else self.counts[place] + amount

    def _frames_in(self, ms: int) -> int:
        whole, hundredths = self._centihertz // 100, self._centihertz % 100
        seconds = ms // 1000
        rest = seconds * hundredths + ms % 1000 * self._centihertz // 1000
        return seconds * whole + (rest + 50) // 100

    def _set_rate(self, numerator: int, denominator: int) -> None:
        """Round in integers, so that boards with short floats name the same rate."""
        decimals = 5 - len(str(numerator // denominator))
        digits = (2 * numerator * 10**decimals // denominator + 1) // 2
        self.rate_decimals = decimals
        self.rate_text = str(digits)[:-decimals] + "." + str(digits)[-decimals:]
        self.rate_hz = digits / 10**decimals
        self._centihertz = 100 * numerator // denominator
