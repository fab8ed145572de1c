"""Packets to a host, and its commands. See docs/protocol.md."""

import os
import sys
from array import array

from ... import unload_since
from ..._viper import const
from ..packets import (
    BYE,
    CLOCK,
    DATA,
    ERASE,
    ERROR,
    FETCH,
    GAP,
    HELLO,
    INFO,
    LEARN,
    LIST,
    NEWS,
    PING,
    PREFIX,
    RECORD,
    STATUS,
    TEACH,
    VERSION,
    Outbox,
    region,
)
from . import ALARM, TROUBLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..application import Application
    from ..sampler import Sampler

_MASK = const(0x3FFFFFFF)
_STATUS_MS = const(500)
_ERROR_MS = const(1000)

# The header's words. The counters are totals before the packet, so a host can tell what it missed.
_KIND = const(0)
_SEQUENCE = const(1)
_FRAMES = const(2)
_ROWS = const(3)
_LOST = const(4)
_A = const(5)
_B = const(6)
_C = const(7)
_HEADER_BYTES = const(32)


def advance(counter: int, step: int) -> int:
    """The sum modulo 2**30, by way of no integer that a board would allocate."""
    return (counter - _MASK - 1 + step) & _MASK


class Stream:
    """The Output that every board has.

    `talking` says whether packets are sent: always, or after `keep_quiet` only to a host.
    """

    def __init__(self, app: "Application", port: "Any") -> None:
        self._app, self._port, self.clock = app, port, app.clock
        self.outbox = Outbox(port)
        self.header = array("i", bytearray(_HEADER_BYTES))
        self._header = region(self.header)
        self.talking = True
        self._quiet = self._host = self._raw = False
        self._matched = self._command = self._number = 0
        self._server: Any = None
        self._boot = self._run = int.from_bytes(os.urandom(3), "little")
        self._reported = self.clock.ticks_ms()  # when the last status or error went
        self._slept_ms = self._idle = self._alarms = 0
        self._failure = ""
        self.stop()

    def keep_quiet(self) -> None:
        """Leave the port to text, except while a host asks for packets."""
        self._quiet, self.talking = True, self._host

    def start(self, sampler: "Sampler") -> None:
        self._raw, self._failure = False, ""
        self._greeted = -1  # the token of a HELLO that was answered since the last status
        self._boot = self._run = advance(self._run, 1)
        self._reported, self._slept_ms = self.clock.ticks_ms(), self._app.slept_ms
        self._describe(sampler)
        self._greet(sampler, 0)

    def step(self, sampler: "Any") -> None:
        waited = self.clock.ticks_diff(self.clock.ticks_ms(), self._reported)
        if sampler:
            if (sampler.keeper.changes if sampler.keeper else 0) != self._changes:
                self._follow(sampler)
            self._send(sampler)
            if waited >= _STATUS_MS:
                slept_ms, self._slept_ms = self._slept_ms, self._app.slept_ms
                self._idle = 1000 * (self._slept_ms - slept_ms & 0xFFFF) // waited
                self._reported, self._greeted = self.clock.ticks_ms(), -1
            if waited >= _STATUS_MS or sampler.pipeline.status[0] != self._alarms:
                self._report(sampler)
        elif waited >= _ERROR_MS or self._failure != self._app.failure:
            self._reported = self.clock.ticks_ms()
            self._complain(0)
        for _ in range(64):
            byte = self._port.receive()
            if byte < 0:
                break
            self._hear(sampler, byte)
        self.outbox.flush(self.talking)

    def tell(self, event: str, text: str) -> None:
        if event == ALARM:
            self._why = region(text[:400].encode())
        elif self.talking and event == TROUBLE:
            self.send_bytes(NEWS, 0, 0, 0, ("%s\t%s" % (event, text)).encode())

    def stop(self) -> None:
        self._rows: Any = None  # so that a failed pipeline's RAM is free for the next
        self._frames: Any = None
        self._counters: Any = ()
        self._changes = -1

    def begin(self, kind: int, a: int = 0, b: int = 0, c: int = 0) -> None:
        """Open a packet in the outbox, with its header."""
        header = self.header
        header[_KIND] = VERSION | kind << 8 | (self._run & 0x3FFF) << 16
        header[_SEQUENCE] = advance(header[_SEQUENCE], 1)
        header[_A] = a
        header[_B] = b
        header[_C] = c
        self.outbox.begin()
        self.outbox.put(self._header)

    def send_bytes(self, kind: int, a: int, b: int, c: int, body: bytes) -> None:
        """Add a whole packet. This allocates."""
        self.begin(kind, a, b, c)
        self.outbox.put(region(body))
        self.outbox.end()

    def _send(self, sampler: "Sampler") -> None:
        header, outbox, pipeline = self.header, self.outbox, sampler.pipeline
        rows, count, lost = sampler.made, sampler.count, sampler.sensor.lost
        if lost:
            if self.talking:
                self.begin(GAP, sampler.gap_frame, lost, sampler.sensor.cause)
                outbox.end()
            header[_LOST] = advance(header[_LOST], lost)
        raw = count if self._raw else 0
        if (rows or raw) and self.talking:
            self.begin(DATA, rows, raw, pipeline.frame)
            outbox.put(self._rows, 4 * rows * pipeline.width)
            outbox.put(self._frames, 2 * raw * len(sampler.sensor.clipped))
            outbox.end()
        header[_FRAMES] = advance(header[_FRAMES], count)
        if rows:
            header[_ROWS] = advance(header[_ROWS], rows)

    def _follow(self, sampler: "Sampler") -> None:
        """The baseline has changed. If a program did that, a recording's replay would differ."""
        if self._raw and sampler.keeper and sampler.keeper.learning:
            self._raw, self._run = False, advance(self._run, 1)
        self._describe(sampler)
        self._greet(sampler, 0)

    def _describe(self, sampler: "Sampler") -> None:
        """Prepare all that a host is sent, so that answering it allocates nothing."""
        pipeline, sensor = sampler.pipeline, sampler.sensor
        self._changes = sampler.keeper.changes if sampler.keeper else 0
        self._rows, self._frames = region(pipeline.rows), region(sampler.frames)
        counters = pipeline.status, sensor.counts, sensor.clipped, pipeline.alarms
        self._counters = [region(words) for words in counters]
        self._info: Any = None
        loaded = list(sys.modules)
        from ..info import describe

        self._info = region(describe(sampler))
        if not sampler.keeper:  # else it is needed again, when there is no time to load it
            unload_since(loaded)
        step = self._rows[1] + self._frames[1]
        self.outbox.reserve(256 + self._info[1] + self._counters[-1][1] + 2 * step)

    def _greet(self, sampler: "Sampler", token: int, state_bytes: int = 0) -> None:
        if self.talking:
            self.outbox.flush()  # it has room for one INFO
            self.begin(INFO, token, self._boot, state_bytes)
            self.outbox.put(self._info)
            self.outbox.end()
            self._report(sampler)

    def _report(self, sampler: "Sampler") -> None:
        pipeline = sampler.pipeline
        self._alarms = pipeline.status[0]
        if self.talking:
            self.begin(STATUS, pipeline.frame, self._idle, 1 if sampler.sensor.online else 0)
            for counters in self._counters:
                self.outbox.put(counters)
            if self._app.alarm and ("anomaly" in pipeline.config or "limits" in pipeline.config):
                self.outbox.put(self._why)
            self.outbox.end()

    def _complain(self, token: int) -> None:
        app = self._app
        self._failure = app.failure
        if self.talking:
            self.send_bytes(ERROR, token, int(app.had_run), 0, app.failure.encode() + b"\r\n")

    def _hear(self, sampler: "Any", byte: int) -> None:
        """Find commands in what the host sends: the prefix, digits, a letter and a token."""
        if byte == PREFIX[0]:
            self._matched, self._number = 1, 0
        elif self._matched < len(PREFIX):
            self._matched = self._matched + 1 if byte == PREFIX[self._matched] else 0
        elif self._matched == len(PREFIX) and 48 <= byte <= 57:
            self._number = self._number % 100_000_000 * 10 + byte - 48
        elif self._matched == len(PREFIX):
            self._matched, self._command = self._matched + 1, byte
        else:
            self._matched = 0
            self.obey(sampler, self._command, byte, self._number)

    def obey(self, sampler: "Any", command: int, token: int, number: int = 0) -> None:
        """Carry out a host's command."""
        self._host = command != BYE
        self.talking = self._host or not self._quiet
        if command == BYE:
            self._raw = False
        elif command == CLOCK:
            if self._app.log:
                self._app.log.set_clock(number)
        elif command == LIST or command == FETCH or command == ERASE:
            from ..log.server import Server

            self._server = self._server or Server(self._app)
            self._server.obey(command, token, number)
        elif not sampler:
            self._complain(token)
        elif command == PING:
            self._report(sampler)
        elif command == HELLO:
            self._raw = False
            if token != self._greeted:  # a host's repeats may have queued up, and INFO is long
                self._greeted = token
                self._greet(sampler, token)
        elif command == LEARN or command == TEACH:
            if sampler.keeper:
                sampler.keeper.obey(command == TEACH, number)
                self._describe(sampler)
            self._raw, self._run = False, advance(self._run, 1)
            self._greet(sampler, token)
        elif command == RECORD:
            self._raw, self._run = True, advance(self._run, 1)
            if sampler.pipeline.watched:
                from .snapshot import rewind

                self._greet(sampler, token, rewind(self, sampler, token))
            else:
                sampler.pipeline.reset()
                self._greet(sampler, token)
