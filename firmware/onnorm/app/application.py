"""The loop: sample, hand the result to each output, sleep; and start again after a failure."""

import gc
import sys

from .. import unload
from .._viper import const
from ..sensor import default_clock
from .outputs import ALARM, FAULT, MENDED, NORMAL
from .outputs.stream import Stream
from .sampler import PERIOD_MS, Sampler

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_RETRY_MS = const(1000)
_GARBAGE_BYTES = const(49152)
TOO_LARGE = (
    "the config is too large for the board's RAM; flash one with a shorter window or fewer "
    "channels or features"
)


class Application:
    """Call `step` and `sleep` for ever. They allocate only when there is news to tell.

    `settings` has the keys of /onnorm.json, which is read if it is None. `port` leads to a host,
    or is None. `parts` are the other arguments of a Sampler.

    sampler: the running one, or None between a failure and the next start.
    failure: one line on why there is none, else "".
    fault: the same, or that the sensor does not answer.
    alarm: one line on the alarm that stands, else "".
    """

    def __init__(self, settings: "Any", port: "Any", **parts: "Any") -> None:
        self.settings, self._parts = settings, parts
        self.clock = parts["clock"] = parts.get("clock") or default_clock()
        self.stream: Any = port and Stream(self, port)
        self.outputs: list[Any] = [self.stream] if port else []
        self.sampler: Any = None
        self.log: Any = None
        self.failure = self.fault = self.alarm = ""
        self.had_run = self._opened = False
        self._online = True
        self._failed_at = self.slept_ms = self._alarm_changes = 0

    def step(self) -> int:
        """Take what the sensor has; return how many rows that left in the pipeline's `rows`."""
        try:
            sampler, clock, rows = self.sampler, self.clock, 0
            if sampler:
                rows = sampler.step()
                if sampler.sensor.online != self._online:
                    self._online = not self._online
                    self._set_fault("" if self._online else "the sensor does not answer")
                if sampler.pipeline.status[0] != self._alarm_changes:
                    self._follow_alarm()
            elif (
                not self.failure or clock.ticks_diff(clock.ticks_ms(), self._failed_at) >= _RETRY_MS
            ):
                self._start()
                sampler = self.sampler
            for output in self.outputs:
                output.step(sampler)
            return rows
        except Exception as error:
            self._fail(error)
            return 0

    def due_ms(self) -> int:
        """How long the caller may sleep before the next step."""
        return self.sampler.due_ms() if self.sampler else PERIOD_MS

    def sleep(self) -> None:
        """Wait until the next step is due."""
        self.clock.sleep_ms(self._pause_ms())

    def tell(self, event: str, text: str) -> None:
        """Pass news on to every output."""
        for output in self.outputs:
            output.tell(event, text)

    def close(self) -> None:
        """Stop the outputs, the watchdog and the sensor."""
        for output in self.outputs:
            output.stop()
        self._drop()

    def _pause_ms(self) -> int:
        pause = self.due_ms()
        self.slept_ms = (self.slept_ms + pause) & 0xFFFF
        return pause

    def _start(self) -> None:
        self.had_run = False
        if not self._opened:
            from .startup import open_outputs

            self.outputs = open_outputs(self) + self.outputs  # the stream sends what others add
            unload(sys.modules["onnorm.app.startup"])
            self._opened = True
        gc.collect()
        # Collect early while it is built, or what lasts is strewn all over the heap.
        threshold: Any = getattr(gc, "threshold", lambda *_: 0)
        usual = threshold()
        threshold(_GARBAGE_BYTES if usual < 0 else usual)
        try:
            self.sampler = Sampler(self.settings, **self._parts)
        finally:
            threshold(usual)
        for output in self.outputs:
            output.start(self.sampler)
        self.failure, self.had_run, self._online = "", True, True
        self._set_fault("")
        self._follow_alarm()
        gc.collect()

    def _drop(self) -> None:
        sampler, self.sampler = self.sampler, None
        if sampler:
            sampler.close()

    def _fail(self, error: Exception) -> None:
        try:
            for output in self.outputs:
                output.stop()
            self._drop()
        except Exception:
            self.sampler = None  # the first failure is the one to tell
        gc.collect()
        if isinstance(error, MemoryError):
            text = TOO_LARGE
        elif self.had_run:
            text = "unexpected %s: %s" % (type(error).__name__, error)
        else:
            text = str(error) or type(error).__name__
        self.failure, self._failed_at = text[:400], self.clock.ticks_ms()
        self._set_fault(self.failure)

    def _follow_alarm(self) -> None:
        pipeline = self.sampler.pipeline
        self._alarm_changes = pipeline.status[0]
        text = pipeline.explain() if pipeline.watched else ""  # at the start, this loads its code
        if text != self.alarm:
            self.alarm = text
            self.tell(ALARM if text else NORMAL, text or "the alarm has ended")

    def _set_fault(self, text: str) -> None:
        if text != self.fault:
            self.fault = text
            self.tell(FAULT if text else MENDED, text or "the sensor is read again")
