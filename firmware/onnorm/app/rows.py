"""The application under a program on the board, which takes its rows by callback or asyncio."""

import sys

from ..pipeline import Pipeline
from ..sensor import SensorError, default_clock
from ..units import scales
from .application import Application
from .outputs import ALARM, FAULT, MENDED, NORMAL, TROUBLE
from .ports import open_port
from .row import Row, Status

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_ON_A_BOARD = sys.platform not in ("linux", "darwin", "win32")


def _print_gap(frames: int) -> None:
    print("onnorm: lost about", frames, "frames")  # in pieces, which allocates nothing


def _print_fault(text: str) -> None:
    print("onnorm:", text or "the sensor is read again")


class _Current:
    """Stands for the running pipeline, so that a program may keep it through a restart."""

    def __init__(self, rows: "Rows") -> None:
        self._rows = rows

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._rows.current(), name)


class Rows(Application):
    """The flashed config's rows. The flashed outputs run too, and the stream once a host asks.

    `fingerprint` is the one that a model was trained on: another raises ValueError, as bad
    settings do. A missing sensor does not: it is told to `on_fault`, and looked for every second.
    Without `stream`, the serial port's input is left to the program. `settings` takes the place of
    /onnorm.json; `parts` are a `port`, and those of a Sampler.
    """

    def __init__(
        self,
        fingerprint: "str | None" = None,
        settings: "Any" = None,
        stream: bool = _ON_A_BOARD,
        **parts: "Any",
    ) -> None:
        port = parts.pop("port", None) or (stream and open_port(default_clock()))
        super().__init__(settings, port, fingerprint=fingerprint, **parts)
        if port:
            self.stream.keep_quiet()
        self.pipeline: Any = _Current(self)
        self.status = Status(self)
        self.on_gap: Callable[[int], object] = _print_gap
        self.on_fault: Callable[[str], object] = _print_fault
        self.on_alarm: Callable[[str], object] | None = None
        self._news: list[tuple[str, str]] = []
        self._idle: Pipeline | None = None
        self._rows: list[Row] = []
        self._next = self._made = 0
        try:
            self._start()
        except SensorError as error:
            self.current()  # the config and its fingerprint can be checked without a sensor
            self._fail(error)
        except BaseException:
            self.close()
            raise

    def current(self) -> Pipeline:
        """The running pipeline; while there is none, an idle one at the config's nominal rate."""
        if self.sampler:
            return self.sampler.pipeline
        if not self._idle:
            self._idle = Pipeline(self.settings["config"], 1, None, self._parts["fingerprint"])
        return self._idle

    @property
    def sensor(self) -> "Any":
        """The sensor's driver, or None while it cannot be started."""
        return self.sampler and self.sampler.sensor

    _keeper = property(lambda self: self.sampler and self.sampler.keeper)

    @property
    def learning(self) -> bool:
        """Whether a baseline is being learned or taught."""
        return bool(self._keeper and self._keeper.learning)

    @property
    def note(self) -> str:
        """What became of the stored baseline."""
        return self._keeper.note if self._keeper else ""

    @note.setter
    def note(self, text: str) -> None:
        if self._keeper:
            self._keeper.note = text

    def relearn(self) -> None:
        """Forget the baseline, in storage too, and learn another."""
        self._learner().relearn()

    def teach(self, seconds: "float | None" = None) -> None:
        """As `Pipeline.teach`. What is taught is stored."""
        self._learner().teach(seconds)

    def to_word(self, name: str, real: float) -> int:
        """The integer that stands for a column's real value, to compare `row.word(name)` with."""
        pipeline = self.current()
        scale, power = scales(pipeline)[pipeline.columns.index(name)]
        return round(real ** (1 / power) / scale)

    def step(self) -> int:
        rows = Application.step(self)  # super() would allocate
        while self._news:  # out here, so that a callback's exception is the program's
            event, text = self._news.pop(0)
            if event == FAULT or event == MENDED:
                self.on_fault(text if event == FAULT else "")
            elif event == TROUBLE:
                _print_fault(text)
            elif self.on_alarm and (event == ALARM or event == NORMAL):
                self.on_alarm(text if event == ALARM else "")
        if self.sampler and self.sampler.sensor.lost:
            self.on_gap(self.sampler.sensor.lost)
        return rows

    def tell(self, event: str, text: str) -> None:
        super().tell(event, text)
        self._news.append((event, text))

    def run(
        self,
        on_row: "Callable[[Row], object]",
        on_gap: "Callable[[int], object] | None" = None,
        on_fault: "Callable[[str], object] | None" = None,
        on_alarm: "Callable[[str], object] | None" = None,
    ) -> None:
        """Call `on_row(row)` for each row, until a callback raises.

        `on_gap(frames)` hears of each loss, `on_fault(line)` why rows have stopped, and
        `on_alarm(line)` why an alarm stands; the line is "" when that is over. Each replaces the
        attribute of its name. Losses and faults are otherwise printed.
        """
        self.on_gap, self.on_fault = on_gap or self.on_gap, on_fault or self.on_fault
        self.on_alarm = on_alarm or self.on_alarm
        try:
            while True:
                for index in range(self.step()):
                    on_row(self._rows[index])
                self.sleep()
        except KeyboardInterrupt:
            self.close()  # or the watchdog would reset the board under mpremote
            raise
        finally:
            for output in self.outputs:
                output.stop()

    def __aiter__(self) -> "Rows":
        return self

    async def __anext__(self) -> Row:
        import asyncio

        while self._next == self._made:
            await asyncio.sleep(self._pause_ms() / 1000)
            self._next, self._made = 0, self.step()
        self._next += 1
        return self._rows[self._next - 1]

    def __enter__(self) -> "Rows":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _learner(self) -> "Any":
        if not self.sampler:
            raise SensorError(self.failure)
        if not self._keeper:
            raise ValueError('the board has no baseline to learn; flash "policy": "learn"')
        return self._keeper

    def _start(self) -> None:
        self._idle, self._rows = None, []
        super()._start()
        pipeline = self.sampler.pipeline
        named = enumerate(zip(pipeline.columns, scales(pipeline)))
        columns = {name: (index, scale, power) for index, (name, (scale, power)) in named}
        words, width = memoryview(pipeline.rows), pipeline.width
        starts, model = range(0, len(words), width), pipeline.config.get("model")
        self._rows = [Row(words[at : at + width], columns, model) for at in starts]
