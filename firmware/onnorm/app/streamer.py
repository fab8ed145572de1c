"""The streaming loop: sample, send, obey the host, sleep; and start again after a failure."""

import gc
import json
import os
from array import array

from .._viper import const
from ..sensor import default_clock
from .packets import (
    BYE,
    DATA,
    ERROR,
    GAP,
    HELLO,
    INFO,
    LEARN,
    PING,
    PREFIX,
    RECORD,
    STATUS,
    VERSION,
    Outbox,
    octets,
)
from .ports import open_port
from .sampler import PERIOD_MS, Sampler, read_settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_MASK = const(0x3FFFFFFF)
_STATUS_MS = const(500)
_RETRY_MS = const(1000)
# The header's words. The counters are totals before the packet, so a host can tell what it missed.
_SEQUENCE = const(1)
_FRAMES = const(2)
_ROWS = const(3)
_LOST = const(4)
_HEADER = const(5)


def advance(counter: int, step: int) -> int:
    """The sum modulo 2**30, by way of no integer that a board would allocate."""
    return (counter - _MASK - 1 + step) & _MASK


class Streamer:
    """Call `step` for ever. It allocates only to start, to fail, or when a baseline changes."""

    def __init__(self, open_sampler: "Callable[[], Sampler]", port: "Any", clock: "Any") -> None:
        self.open_sampler, self.port, self.clock = open_sampler, port, clock
        self.outbox = Outbox(port)
        self.words = array("i", bytearray(4 * (_HEADER + 4)))
        self._octets = octets(self.words)
        self.sampler: Any = None
        self._lines: Any = None
        self._views: Any = None
        self._text = self._raw = self._host = False
        self._matched = self._command = 0
        self._boot = self._run = int.from_bytes(os.urandom(3), "little")
        self._failure = b""
        self._since = clock.ticks_ms()  # the last status or failure
        self._slept_ms = self._idle = self._alarms = self._had_run = 0

    def step(self) -> None:
        try:
            if self.sampler:
                self._sample()
            else:
                self._start()
            self._listen()
            self.outbox.flush(not self._text)
            self._sleep()
        except Exception as error:
            self._fail(error)

    def close(self) -> None:
        sampler = self.sampler
        self.sampler = self._lines = self._views = None
        if sampler:
            sampler.close()

    def _start(self) -> None:
        if self._failure and self._waited() < _RETRY_MS:
            return
        gc.collect()
        sampler = self.sampler = self.open_sampler()
        pipeline, sensor = sampler.pipeline, sampler.sensor
        self._views = [
            octets(words)
            for words in (pipeline.rows, sampler.frames, pipeline.status)
            + (sensor.counts, sensor.clipped, pipeline.alarms)
        ]
        if sampler.settings.get("output") == "text":
            from .text import Lines

            self._lines = Lines(pipeline)
        self._text = bool(self._lines) and not self._host
        self._raw = False
        self._boot = self._run = advance(self._run, 1)
        self._describe()
        self._greet(0)
        self._failure = b""
        self._since, self._slept_ms = self.clock.ticks_ms(), 0
        gc.collect()

    def _fail(self, error: Exception) -> None:
        self._had_run = 1 if self.sampler and not self._failure else 0
        self.outbox.abandon()
        try:
            self.close()
        except Exception:
            pass  # the first failure is the one to tell
        gc.collect()
        if isinstance(error, MemoryError):
            text = "the config is too large for the board's RAM; flash one with a shorter window "
            text += "or fewer channels or features"
        elif self._had_run:
            text = "unexpected %s: %s" % (type(error).__name__, error)
        else:
            text = str(error) or type(error).__name__
        self._failure = text.encode()[:400] + b"\r\n"
        self._since = self.clock.ticks_ms()
        self._text = False
        self._complain(0)

    def _complain(self, token: int) -> None:
        self._open(ERROR, token, self._had_run)
        self.outbox.put(self._failure, len(self._failure), 1)

    def _describe(self) -> None:
        """Prepare what a host needs to know, so that answering it allocates nothing."""
        sampler = self.sampler
        pipeline, sensor, board = sampler.pipeline, sampler.sensor, sampler.settings["board"]
        self._learning = sampler.learning
        self._info = json.dumps(
            {
                "config": sampler.config(),
                "rate_hz": sensor.rate_text,
                "fingerprint": pipeline.fingerprint,
                "chip": sensor.chip,
                "board": board.get("name"),
                "link_bytes_per_s": board.get("link_bytes_per_s"),
                "note": sampler.note,
            }
        ).encode()
        step = (12 if self._lines else 4) * len(pipeline.rows) + 2 * len(sampler.frames)
        self.outbox.reserve(512 + len(self._info) + 4 * len(pipeline.alarms) + 2 * step)

    def _open(self, kind: int, a: int, b: int = 0, c: int = 0) -> None:
        """Begin a packet with the header and three words."""
        words = self.words
        words[0] = VERSION | kind << 8 | (self._run & 0x3FFF) << 16
        words[_SEQUENCE] = advance(words[_SEQUENCE], 1)
        words[_HEADER] = a
        words[_HEADER + 1] = b
        words[_HEADER + 2] = c
        self.outbox.put(self._octets, 4 * (_HEADER + 3), 0)

    def _greet(self, token: int) -> None:
        if not self._text:
            self._open(INFO, token, self._boot)
            self.outbox.put(self._info, len(self._info), 1)
            self._report()

    def _report(self) -> None:
        sampler, outbox, views = self.sampler, self.outbox, self._views
        pipeline, sensor = sampler.pipeline, sampler.sensor
        self._alarms = pipeline.status[0]
        if not self._text:
            self._open(STATUS, pipeline.frame, self._idle, 1 if sensor.online else 0)
            outbox.put(views[2], 12, 0)
            outbox.put(views[3], 20, 0)
            outbox.put(views[4], 4 * len(sensor.clipped), 0)
            outbox.put(views[5], 4 * len(pipeline.alarms), 1)

    def _sample(self) -> None:
        sampler, words, outbox = self.sampler, self.words, self.outbox
        pipeline, sensor = sampler.pipeline, sampler.sensor
        frame = pipeline.frame
        rows = sampler.step()
        count = sampler.count
        if self._text:
            self._lines.write(outbox, rows, sensor.lost)
        else:
            if sensor.lost:
                self._open(GAP, frame, sensor.lost, sensor.cause)
                outbox.put(self._octets, 0, 1)
                words[_LOST] = advance(words[_LOST], sensor.lost)
            if rows or (count and self._raw):
                self._open(DATA, rows, count if self._raw else 0, pipeline.frame)
                outbox.put(self._views[0], 4 * rows * pipeline.width, 0)
                size = 2 * count * len(sensor.clipped) if self._raw else 0
                outbox.put(self._views[1], size, 1)
        words[_FRAMES] = advance(words[_FRAMES], count)
        words[_ROWS] = advance(words[_ROWS], rows)
        if self._learning != sampler.learning:
            self._describe()
            self._greet(0)
        waited = self._waited()
        if waited >= _STATUS_MS:
            self._idle = 1000 * self._slept_ms // waited
            self._slept_ms = 0
            self._since = self.clock.ticks_ms()
        if waited >= _STATUS_MS or pipeline.status[0] != self._alarms:
            self._report()

    def _listen(self) -> None:
        """Find commands in what the host sent: the prefix, a letter and a token."""
        for _ in range(64):
            byte = self.port.receive()
            if byte < 0:
                return
            if byte == PREFIX[0]:
                self._matched = 1
            elif self._matched < len(PREFIX):
                self._matched = self._matched + 1 if byte == PREFIX[self._matched] else 0
            elif self._matched == len(PREFIX):
                self._matched, self._command = self._matched + 1, byte
            else:
                self._matched = 0
                self._obey(self._command, byte)

    def _obey(self, command: int, token: int) -> None:
        sampler = self.sampler
        self._host = command != BYE
        if self._text and self._host:
            self.outbox.put_text(b"\xc0")  # ends the text, as if it were a packet
        self._text = bool(self._lines) and not self._host
        if not sampler:
            self._complain(token)
        elif command == PING:
            self._report()
        elif command == BYE:
            self._raw = False
        elif command == HELLO:
            self._raw = False
            self._greet(token)
        elif command == RECORD or command == LEARN:
            if command == LEARN and sampler.store:
                sampler.relearn()
                self._describe()
            sampler.pipeline.reset()
            self._raw = command == RECORD
            self._run = advance(self._run, 1)
            self._greet(token)

    def _waited(self) -> int:
        return self.clock.ticks_diff(self.clock.ticks_ms(), self._since)

    def _sleep(self) -> None:
        wait = PERIOD_MS
        if self.sampler:
            wait = self.sampler.due_ms()
            self._slept_ms += wait
        self.clock.sleep_ms(wait)


def open_streamer() -> Streamer:
    """The streamer of the flashed settings, on the board's own sensor and port."""
    clock = default_clock()
    return Streamer(lambda: Sampler(read_settings()), open_port(clock), clock)
