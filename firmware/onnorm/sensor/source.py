"""A sensor of your own: an ADC, a load cell, another maker's driver."""

from .._viper import const
from ..fixedpoint.rational import five_digits
from . import BUS_ERROR, LATE, LOST, MISSING, OVERRAN, PERIOD_MS, SET_UP_AGAIN, Sensor, SensorError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Sequence
    from typing import Any

_RETRY_US = const(100_000)
_MOST_PERIODS = const(1000)  # at once, so that their rests stay a small int
_STALL_US = const(500_000)
_WAKE_EARLY_US = const(200)  # what it takes to get from a sleep to the reading
_TICKS_MASK = const(0x1FFFFFFF)
_FRAMES_MASK = const(0x3FFFFFFF)


class Source:
    """Subclass this: name the `channels`, open the hardware in `__init__`, and write `read`.

    onnorm calls `read` at the config's `rate_hz`. A device that keeps its own pace also sets
    `depth` and writes `waiting`. After two OSErrors running, it is closed and made again.
    """

    channels: "Sequence[str]" = ()
    depth = 0  # the frames that the device can hold
    rate_hz: "float | None" = None  # its true rate, where that is not the config's

    def __init__(self, config: "dict[str, Any]") -> None:
        pass

    def read(self, frame: "list[Any]") -> None:
        """Put a number for each channel in `frame`. It is rounded, and clipped to 16 bits."""
        raise NotImplementedError("the source has no method read(frame)")

    def waiting(self) -> int:
        """How many frames `read` could give now."""
        raise NotImplementedError("a source with a depth needs the method waiting()")

    def close(self) -> None:
        """Give up the hardware."""


class SourceSensor(Sensor):
    """Keeps a source's time, and mends it. A subclass decides when frames are read."""

    def __init__(self, source: Source, config: "dict[str, Any]", block: int, clock: "Any") -> None:
        super().__init__(type(source).__name__, len(source.channels), block, clock)
        self.depth = source.depth
        self._kind, self._config = type(source), config
        self._source: Any = source
        self._frame: list[Any] = [None] * self._width
        self._parts, denominator = five_digits(source.rate_hz or config["rate_hz"])
        self._set_rate(self._parts, denominator)
        # A time is whole microseconds, and a rest in so many `_parts` of one, so nothing drifts.
        self._period_us, self._period_rest = divmod(1_000_000 * denominator, self._parts)
        self._phase_us, self._phase_rest = self._period_us // 2, 0  # into the current period
        self._periods = 1  # those that have begun since frames were last handed over
        self._ticks: Any = None  # at the last look at the clock
        self._retry_us = 0
        self._gap = 0  # the worst cause since frames were last handed over

    def close(self) -> None:
        source, self._source = self._source, None
        try:
            if source:
                source.close()
        except OSError:
            pass

    def _fill(self, frames: "array[int]") -> int:
        elapsed_us = self._keep_time()
        try:
            if self._source:
                return self._take(frames, elapsed_us)
            self._retry_us -= elapsed_us
            if self._retry_us <= 0:
                self._source = self._kind(self._config)
                self._count(SET_UP_AGAIN, 1)
        except OSError:
            self._count(BUS_ERROR, 1)
            self._fail()
        return 0

    def _take(self, frames: "array[int]", elapsed_us: int) -> int:
        raise NotImplementedError

    def _fail(self) -> None:
        """The first failure is tried again. After another, the source is made afresh."""
        if self._gap < BUS_ERROR:
            self._gap = BUS_ERROR
        else:
            self.close()
            self._gap, self._retry_us, self.online = MISSING, _RETRY_US, False

    def _unseen_us(self, now: int) -> int:
        return 0 if self._ticks is None else self.clock.ticks_diff(now, self._ticks) & _TICKS_MASK

    def _keep_time(self) -> int:
        """Move the phase on to now, and return by how much."""
        now = self.clock.ticks_us()
        elapsed_us = self._unseen_us(now)
        self._ticks = now
        self._phase_us += elapsed_us
        while self._phase_us >= self._period_us:
            periods = min(self._phase_us // (self._period_us + 1), _MOST_PERIODS) or 1
            rest = self._phase_rest + periods * self._period_rest
            self._phase_us -= periods * self._period_us + rest // self._parts
            self._phase_rest = rest % self._parts
            self._periods = (self._periods + periods) & _FRAMES_MASK
        return elapsed_us

    def _read(self, frames: "array[int]", count: int) -> None:
        frame, width = self._frame, self._width
        for start in range(count):
            self._source.read(frame)
            for channel in range(width):
                frames[start * width + channel] = max(-32768, min(round(frame[channel]), 32767))

    def _hand_over(self, lost: int) -> None:
        if lost:
            self.lost, self.cause = lost, self._gap or LATE
            self._count(LOST, lost)
            if self._gap < BUS_ERROR:
                self._count(OVERRAN, 1)
        self._gap, self._periods, self.online = 0, 0, True


class Paced(SourceSensor):
    """One reading in each period, at its middle. A period without one is a lost frame."""

    def due_ms(self) -> int:
        wait_us = self._wait_us() - self._unseen_us(self.clock.ticks_us()) - _WAKE_EARLY_US
        return min(max(0, wait_us // 1000), PERIOD_MS) if self._source else PERIOD_MS

    def _wait_us(self) -> int:
        """From the last look at the clock to the next reading."""
        return self._period_us // 2 - self._phase_us + (0 if self._periods else self._period_us)

    def _take(self, frames: "array[int]", elapsed_us: int) -> int:
        wait_us = self._wait_us()
        if wait_us >= 1000 + _WAKE_EARLY_US:
            return 0
        if wait_us > 0:
            self.clock.sleep_us(wait_us)
            self._keep_time()
        if not self._periods:
            return 0
        self._read(frames, 1)
        self._hand_over(self._periods - 1)
        return 1


class Buffered(SourceSensor):
    """A device that keeps its own pace. What it holds is dropped whenever it may lack a frame."""

    _left = -1  # the frames that stayed in it when some were last handed over; -1 before the first
    _stale = True
    _silent_us = 0

    def due_ms(self) -> int:
        pause_us = min(self._period_us // 4, _RETRY_US) * min(self.depth, _MOST_PERIODS)
        pause_us -= self._unseen_us(self.clock.ticks_us())
        return 0 if self.backlog else min(max(0, pause_us // 1000), PERIOD_MS)

    def _fail(self) -> None:
        self._stale = True
        super()._fail()

    def _take(self, frames: "array[int]", elapsed_us: int) -> int:
        waiting, depth = int(self._source.waiting()), self.depth
        self._silent_us = 0 if waiting else self._silent_us + elapsed_us
        if self._silent_us // 4 > self._period_us + _STALL_US // 4:
            self._silent_us, self._gap = 0, MISSING
            self._fail()
        # A device that holds one frame is full whenever it has any: there, the time must tell.
        if waiting >= depth and (depth > 1 or elapsed_us > self._period_us // 10 * 9):
            self._gap, self._stale = max(self._gap, OVERRAN), True
        if not waiting:
            return 0
        if self._stale:
            for _ in range(min(waiting, depth)):
                self._source.read(self._frame)
            self._stale = False
            return 0
        count = min(waiting, self.block)
        self._read(frames, count)
        was_gap = self._gap and self._left >= 0
        self._hand_over(max(self._left + self._periods - waiting, 1) if was_gap else 0)
        self._left = self.backlog = waiting - count
        return count


def open_source(kind: "Any", config: "dict[str, Any]", block: int, clock: "Any") -> SourceSensor:
    """`kind` is a subclass of Source, or the name of a module that has one."""
    if isinstance(kind, str):
        kind = class_in(__import__(kind).__dict__)
    try:
        source = kind(config)
    except OSError as error:
        raise SensorError("%s does not answer (%s); check its wires" % (kind.__name__, error))
    try:
        _check(source, config)
    except ValueError:
        source.close()
        raise
    return (Buffered if source.depth else Paced)(source, config, block, clock)


def class_in(names: "dict[str, Any]") -> "Any":
    """The one subclass of Source among a file's names."""
    found = [
        item
        for item in names.values()
        if isinstance(item, type) and issubclass(item, Source) and item is not Source
    ]
    if len(found) != 1:
        raise ValueError("the source's file has %d subclasses of Source; write one" % len(found))
    return found[0]


def _check(source: Source, config: "dict[str, Any]") -> None:
    if list(source.channels) != list(config["channels"]):
        names = '", "'.join(source.channels)
        raise ValueError('channels: the source has others; set them to ["%s"]' % names)
    wanted = config["rate_hz"]
    rate_hz = source.rate_hz or wanted
    if abs(rate_hz - wanted) * 10 > wanted:
        raise ValueError("rate_hz: the source cannot do %g; use %g" % (wanted, rate_hz))
    if not 0.01 <= rate_hz < 10_000:
        raise ValueError("rate_hz: a source cannot do %g; use 0.01 to 9999" % rate_hz)
