"""Events, and a trend of the rows or the raw frames, kept in the board's flash."""

import os
from array import array

from ... import __version__
from ..._viper import const
from ..info import describe
from ..log import DEFAULT_EVERY_S, DEFAULT_KB, EVENT, HEADING, VERSION, folder_of
from ..log.ring import Ring
from ..log.takers import Frames, Trend
from ..packets import Outbox, region
from . import ALARM, NORMAL, TROUBLE
from .base import Output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..application import Application
    from ..sampler import Sampler

# An entry's header.
_KIND = const(0)  # with the version and the milliseconds
_START = const(1)
_SECONDS = const(2)
_ORIGIN = const(3)  # the time of day at that start, or 0
_NUMBER = const(4)  # of a heading's pipeline within the start, or of the first frame

_HOUR_S = const(3600)
_BURST = const(20)  # events other than alarms that are written at once; then one in so many
_QUIET_S = const(60)  # seconds, lest a loose wire wear the flash out


class Log(Output):
    """Times the entries and sorts them into rings. Each step gives the flash one ring at most."""

    def __init__(self, app: "Application") -> None:
        settings = app.settings
        self._app, self._clock, app.log = app, app.clock, self
        folder, eighth = folder_of(settings), settings.get("log_kb", DEFAULT_KB) // 32
        self._alarms, self._events = Ring(folder, "alarms", eighth), Ring(folder, "events", eighth)
        if settings["log"] == "frames":
            self._takers: list[Any] = [Frames(self, Ring(folder, "frames", 6 * eighth, True))]
        else:
            every_s = settings.get("log_every_s", DEFAULT_EVERY_S)
            self._takers = [
                Trend(self, Ring(folder, "trend", 2 * eighth), every_s),
                Trend(self, Ring(folder, "hours", 4 * eighth), max(_HOUR_S, 6 * every_s)),
            ]
        self.rings = [self._alarms, self._events] + [taker.ring for taker in self._takers]
        self._header = array("i", bytearray(20))
        self._header_bytes = region(self._header)
        self._header[_START] = _count_start(folder) if eighth else 0
        self._ticks = self._clock.ticks_ms()
        self.seconds = self._ms = self._runs = self._changes = self._lost = 0
        self._allowed, self._skipped = _BURST, 0
        self._latest: Any = None  # the last event that was held back
        self._trouble = ""
        self.tell("start", "onnorm %s%s" % (__version__, _reset_cause()))

    def set_clock(self, now: int) -> None:
        """A host says that it is `now` seconds after EPOCH."""
        origin = now - self.seconds
        if abs(origin - self._header[_ORIGIN]) > 2:
            self._header[_ORIGIN] = origin
            self._write_event(self._events, "clock", "a host has set the time")

    def begin(self, outbox: Outbox, kind: int, number: int = 0) -> None:
        """Open an entry, at this moment."""
        header = self._header
        header[_KIND] = VERSION | kind << 8 | self._ms << 16
        header[_SECONDS], header[_NUMBER] = self.seconds, number
        outbox.begin()
        outbox.put(self._header_bytes)

    def start(self, sampler: "Sampler") -> None:
        self._runs += 1
        self._changes = -1
        for taker in self._takers:
            taker.finish()
            taker.ring.close()
            info, outbox = describe(sampler, isinstance(taker, Frames)), Outbox(None)
            outbox.reserve(64 + 2 * len(info))
            self.begin(outbox, HEADING, self._runs)
            outbox.put(region(info))
            outbox.end()
            taker.ring.heading = outbox.take()
            taker.start(sampler)

    def step(self, sampler: "Any") -> None:
        ticks = self._clock.ticks_ms()
        self._ms += self._clock.ticks_diff(ticks, self._ticks)
        self._ticks = ticks
        while self._ms >= 1000:
            self._ms -= 1000
            self._next_second()
        if sampler:
            self._lost = min(self._lost + sampler.sensor.lost, 1 << 29)
            keeper = sampler.keeper
            if keeper and keeper.changes != self._changes:
                self._changes = keeper.changes
                if keeper.note:
                    self.tell("baseline", keeper.note)
                if keeper.learning:
                    self.tell("learning", "the board learns what is healthy")
            for taker in self._takers:
                taker.step(sampler)
            if sampler.sensor.backlog:
                return
        for ring in self.rings:
            if ring.waiting:
                ring.save()
                return

    def tell(self, event: str, text: str) -> None:
        if event == ALARM or event == NORMAL:
            self._write_event(self._alarms, event, text)
            for taker in self._takers:
                taker.mark()
        elif self._allowed:
            self._allowed -= 1
            if self._skipped:
                text += " (events that were too many to keep: %d)" % self._skipped
            self._write_event(self._events, event, text)
            self._skipped, self._latest = 0, None
        else:
            self._skipped += 1 if self._latest else 0
            self._latest = event, text

    def stop(self) -> None:
        for taker in self._takers:
            taker.finish()
        for ring in self.rings:
            ring.save()

    def _next_second(self) -> None:
        self.seconds += 1
        if self.seconds % _QUIET_S == 0:
            self._allowed = min(self._allowed + 1, _BURST)
            if self._latest:
                self.tell(*self._latest)
        if self._lost and self._allowed:
            self.tell("gap", "lost about %d frames" % self._lost)
            self._lost = 0
        trouble = ""
        for ring in self.rings:
            trouble = trouble or ring.error or ("no room for frames" if ring.full else "")
        if trouble != self._trouble:
            self._trouble = trouble
            if trouble:
                step = "`onnorm pull --erase` empties it"
                self._app.tell(TROUBLE, "the log cannot be written: %s; %s" % (trouble, step))

    def _write_event(self, ring: Ring, event: str, text: str) -> None:
        body = ("%s\t%s" % (event, text[:400])).encode()
        ring.write()
        ring.outbox.reserve(64 + 2 * len(body))
        self.begin(ring.outbox, EVENT)
        ring.outbox.put(region(body))
        ring.outbox.end()
        ring.waiting = True


def _count_start(folder: str) -> int:
    """The number of this start. A file that is written anew changes all at once, when it closes."""
    path, number = folder + "/starts", 0
    try:
        with open(path) as file:
            number = int(file.read())
    except (OSError, ValueError):
        try:
            os.mkdir(folder)
        except OSError:
            pass  # it is there, or the first entry will tell why not
    try:
        with open(path, "w") as file:
            file.write(str(number + 1))
    except OSError:
        pass
    return number + 1


def _reset_cause() -> str:
    try:
        import machine

        by_watchdog = machine.reset_cause() == machine.WDT_RESET
    except (ImportError, AttributeError):
        return ""
    return ", after a reset by the watchdog or a program" if by_watchdog else ""
