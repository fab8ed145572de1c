"""A chip with a FIFO: only frames that were checked are handed over, and every fault is mended."""

from .._viper import const
from . import BUS_ERROR, LOST, MISSING, OVERRAN, PERIOD_MS, SET_UP_AGAIN, WAS_RESET, Sensor
from .chip import OVERRUN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from .chip import Chip

# States. The FIFO runs in the first two.
_RUNNING = const(0)
_ALIGNING = const(1)
_STOPPED = const(2)  # if the chip has its settings, start the FIFO
_UNSET = const(3)

_MASK = const(0x3FFFFFFF)
_RETRY_MS = const(100)
_STALL_MS = const(500)


class FifoSensor(Sensor):
    """Takes a chip that has just been configured, and is sound in `ms` from now."""

    def __init__(
        self, chip: "Chip", block: int, identity: int, rate: "tuple[int, int]", ms: int
    ) -> None:
        setup = chip.setup
        super().__init__(setup.chip, len(setup.axes), block, chip.clock)
        chip.reserve(block)
        self._chip, self._identity = chip, identity
        self.address, self.depth = chip.address, setup.depth
        self._set_rate(*rate)
        self._centihertz = 100 * rate[0] // rate[1]
        # A third of the FIFO may fill between two reads; the rest is for the times that one is
        # late. Where the bus leaves little time, fewer and longer reads save some.
        busy = 3 * setup.step_hz * setup.frame_bytes > chip.bus.bytes_per_s
        frames = min(setup.depth // 3, block - block // 16)
        self._period_ms = min(PERIOD_MS << busy, frames * 100_000 // self._centihertz)
        self._ticks = self.clock.ticks_ms()
        self._state = _STOPPED
        self._wait_ms = ms  # until a running FIFO counts as stalled, or a stopped one is mended
        self._gap = 0  # the worst cause since frames were last handed over
        self._left = -1  # the frames that stayed in the FIFO then; -1 before the first
        self._unread_ms = 0  # since that level was read

    def due_ms(self) -> int:
        left_ms = self._period_ms - self._spent_ms()
        return 0 if self.backlog or left_ms < 0 else left_ms

    def close(self) -> None:
        try:
            self._chip.stop()
        except OSError:
            pass
        self._chip.bus.release()

    def _fill(self, frames: "array[int]") -> int:
        clock, count = self.clock, 0
        now = clock.ticks_ms()
        elapsed = clock.ticks_diff(now, self._ticks) & _MASK >> 2
        self._ticks = now
        if self._unread_ms < _MASK >> 1:
            self._unread_ms += elapsed
        self._wait_ms = self._wait_ms - elapsed if self._wait_ms > elapsed else 0
        try:
            if self._state <= _ALIGNING:
                count = self._drain(frames)
            elif not self._wait_ms:
                self._mend()
        except OSError:
            if self._state <= _ALIGNING:
                self._fault(BUS_ERROR)
            else:
                self._fault(MISSING)
                self._wait_ms, self.online = _RETRY_MS, False
        if self._chip.errors:
            self._count(BUS_ERROR, self._chip.errors)
            self._chip.errors = 0
        return count

    def _drain(self, frames: "array[int]") -> int:
        chip = self._chip
        level = chip.level()
        level_ms = self._spent_ms()
        if level > 0:
            self._wait_ms = _STALL_MS
        if self._state == _RUNNING:
            count = level if level < self.block else self.block
        elif level < 2:
            count = 0
        else:
            chip.align()
            self._state = _RUNNING
            return self._drain(frames)
        in_order = count <= 0 or chip.read(frames, count)
        # A read that loses power or an SPI wire gives no error, so ask the chip right afterwards.
        configured = chip.configured()
        after = chip.level() if count > 0 and not chip.tagged else level
        if not configured:
            self._fault(WAS_RESET)
        elif level == OVERRUN or after == OVERRUN or self._may_have_overrun(level):
            self._count(OVERRAN, 1)
            self._fault(OVERRAN)
        elif not in_order or after < 0:
            self._fault(BUS_ERROR)
        elif count:
            if self._gap:
                self._mark_gap(level, level_ms)
            self._left = self.backlog = level - count
            self._unread_ms = -level_ms
            return count
        elif not self._wait_ms:
            self._fault(WAS_RESET)
            self._state = _UNSET
        return 0

    def _may_have_overrun(self, level: int) -> bool:
        """Whether a pause in this read let the FIFO overflow, which a later read would hide."""
        room_ms = (self.depth - level) * 100_000 // self._centihertz
        return level > 0 and self._spent_ms() + 1 >= room_ms

    def _spent_ms(self) -> int:
        return self.clock.ticks_diff(self.clock.ticks_ms(), self._ticks)

    def _mark_gap(self, level: int, ms: int) -> None:
        if self._left >= 0:
            due = self._left + self._frames_in(self._unread_ms + ms)
            self.lost = max(due - level, 1) & _MASK
            self.cause = self._gap
            self._count(LOST, self.lost)
        self._gap = 0

    def _fault(self, cause: int) -> None:
        self._gap = max(self._gap, cause)
        self._state, self._wait_ms = max(self._state, _STOPPED), 0

    def _mend(self) -> None:
        chip = self._chip
        if self._state == _STOPPED:
            if chip.configured():
                chip.start()
                self._state, self._wait_ms, self.online = _ALIGNING, _STALL_MS, True
                return
            self._count(WAS_RESET, 1)
            self._fault(WAS_RESET)
        self._state, self.online = _UNSET, False
        if chip.configure() != self._identity:
            raise RuntimeError("another sensor was plugged in, whose rate is not the same")
        if not chip.configured():
            raise OSError("the settings did not hold")
        self._count(SET_UP_AGAIN, 1)
        self._state, self._wait_ms = _STOPPED, self._spent_ms() + chip.settle_ms

    def _frames_in(self, ms: int) -> int:
        whole, hundredths = self._centihertz // 100, self._centihertz % 100
        seconds = ms // 1000
        rest = seconds * hundredths + ms % 1000 * self._centihertz // 1000
        return seconds * whole + (rest + 50) // 100
