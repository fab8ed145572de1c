"""Run a recording through its pipeline, and through variants that show what happens inside."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from onnorm import units
from onnorm.engine.builder import laid_out
from onnorm.scaling import constants
from onnorm.scaling.monitor import KINDS
from onnorm.units import column_units

from ..config import Settings, build
from ..console import notices
from ..errors import UserError
from ..offline.decoder import Decoder
from ..offline.replay import Step, explains, steps
from ..offline.runner import Runner
from ..recording.events import Gap, Item
from ..recording.reader import Recording
from .traces import Bins, Spectrogram, Trace

Variant = Callable[[Settings], Settings]
Watcher = Callable[[Step, int, np.ndarray, np.ndarray], None]  # origin, ready frames and values
_END = 1 << 62
_READINGS = 1024


@dataclass
class Stretch:
    """Frames that have something in common."""

    start: int
    stop: int
    text: str = ""


@dataclass
class Rows:
    """The columns of one pipeline, in counts."""

    trace: Trace
    bins: Bins
    units: dict[str, tuple[float, str]]  # what one count of a column is worth, and in what
    waiting: list[Stretch]  # rows that were not ready
    band: Trace | None = None  # "NAME mean" and "NAME scale", where these columns get scaled
    uneven: bool = False  # a trigger made them


class _Overheard:
    """A recording that reports its gaps of unknown length: no frame number shows those.

    `stride` gives the most frames that are to come in the next piece.
    """

    def __init__(
        self, recording: Recording, hear: Callable[[], None], stride: Callable[[], int]
    ) -> None:
        self.settings, self.rate_hz, self._stride = recording.settings, recording.rate_hz, stride
        self.length, self._recording, self._hear = recording.length, recording, hear

    def __iter__(self) -> Iterator[Item]:
        for item in self._recording:
            if isinstance(item, Gap) and not item.lost:
                self._hear()
            while isinstance(item, np.ndarray) and len(item) > (size := self._stride()):
                yield item[:size]
                item = item[size:]
            yield item


def passes(settings: Settings) -> int:
    return 2 if settings["scale"] == "none" else 3


def _per_sample(settings: Settings) -> Settings:
    """A config that scales each signal which has columns."""
    plan, _ = laid_out(settings, 1, settings["rate_hz"])
    samples = {"features": ["sample"], "keep": [f"{name}_sample" for name in plan.signals]}
    return constants.unwatched(settings) | samples | {"scale": "samples"}


def _signals(settings: Settings) -> Settings:
    return constants.unscaled(_per_sample(settings))


def _scores(settings: Settings) -> Settings:
    signals = _signals(settings)
    shape = {key: signals[key] for key in ("window", "hop", "features", "keep")}
    scores = constants.unwatched(settings) | shape
    scores.pop("trigger", None)
    return scores


def _extend(stretches: list[Stretch], start: int, stop: int, text: str = "") -> None:
    if stretches and stretches[-1].stop >= start and stretches[-1].text == text:
        stretches[-1].stop = stop
    else:
        stretches.append(Stretch(start, stop, text))


class Survey:
    """All that a picture shows. Its frames count on through gaps and resets of the board."""

    def __init__(
        self,
        recording: Recording,
        show: Sequence[str] = (),
        start_s: float = 0,
        end_s: float | None = None,
    ) -> None:
        self.recording, self.settings = recording, recording.settings
        self.rate = recording.rate_hz or self.settings["rate_hz"]
        known = constants.watched(_per_sample(self.settings))
        for name in show:
            if name not in known:
                raise UserError(f"--show: the config has no {name!r}; use any of {','.join(known)}")
        self.signals = [name for name in known if name in show or not show]
        last = _END if end_s is None else min(end_s * self.rate + 1, _END)
        self.span = range(int(min(start_s * self.rate, _END)), int(last))
        self.end = 0
        self.gaps: list[Stretch] = []
        self.resets: list[int] = []
        self.breaks: set[int] = set()  # gaps of unknown length
        self.labels: list[Stretch] = []
        self.peaks: list[int] = []  # at which a trigger made a row
        self.alarms: dict[str, list[Stretch]] = {}  # by watched name; the text is the kind
        self.health = Trace(["state", "anomaly"], self.settings["hop"], self.span)
        self.learning: list[Stretch] = []  # of the detector
        self.verdicts: list[Stretch] = []  # its alarms and those of `limits`; the text is why
        length = min(len(self.span), max(recording.length - self.span.start, 0))
        self.spectrogram = Spectrogram(self.signals, length, self.span)

        scale = self.settings["scale"]
        # The frames from one reading of the scaler's mean and scale to the next.
        self._stride = max(length // _READINGS, self.settings["hop"] if scale == "features" else 1)
        self._scaled = constants.watched(self.settings) if scale != "none" else []
        self.raw = self._gather(_signals, self._see_signals, scaled=scale == "samples")
        if self.end <= self.span.start:
            when = f"{recording.path} ends at {self.end / self.rate:.4g} s"
            raise UserError(f"{when}, so there is nothing to draw; check the file and --start")
        self.features = self.scores = self.raw
        if scale == "features":
            self.features = self._gather(constants.unscaled, scaled=True)
            self.scores = self._gather(dict, self._see_scores, self._see_alarms, self._see_health)
        else:
            self.features = self._gather(dict, self._see_alarms, self._see_health, self._see_peaks)
        if scale == "samples":
            self.scores = self._gather(_scores, self._see_scores)

    def owner(self, name: str) -> str:
        """The signal that a watched name belongs to."""
        if name in self.signals:
            return name
        return max((s for s in self.signals if name.startswith(f"{s}_")), key=len, default="")

    def _gather(self, variant: Variant, *watchers: Watcher, scaled: bool = False) -> Rows:
        """One pass over the recording. `scaled` says that these columns are the scaler's input."""
        pipeline = build(variant(self.settings), block=1, true_rate_hz=self.rate)
        picks = [
            index
            for index, (signal, feature, _) in enumerate(pipeline._plan.columns())
            if signal in self.signals and feature.name != "spectrum"
        ]
        names, hop = [pipeline.columns[2 + i] for i in picks], pipeline.config["hop"]
        window = pipeline.config["window"]
        bins = Bins(pipeline.columns[2:], self.signals, window, hop, self.span)
        rows = Rows(Trace(names, hop, self.span), bins, {}, [], uneven="trigger" in pipeline.config)
        described = zip(pipeline.columns, pipeline.formats(), column_units(pipeline), strict=True)
        for name, (_, power, channel), text in described:
            unit = text.replace("dps^2", "(°/s)²").replace("dps", "°/s").replace("^2", "²")
            rows.units[name] = units.per_count(self.settings, channel) ** power, unit
        if scaled:
            parts = [f"{name} {part}" for part in ("mean", "scale") for name in names]
            rows.band = Trace(parts, self._stride, self.span)

        for step, origin in self._steps(variant, closely=self._see_scores in watchers):
            if step.restarted:
                if step.pipeline.columns != pipeline.columns:
                    raise UserError(
                        f"{self.recording.path} changes its config midway; choose one with --config"
                    )
                decoder = Decoder(step.pipeline, physical=False)
            frames, ready, values = decoder.decode(step.words)
            frames = frames + origin
            bins.add(frames[ready == 1], values[ready == 1])
            values = values[:, picks]
            if len(waiting := frames[ready == 0]):
                _extend(rows.waiting, waiting[0] - window + 1, waiting[-1] + 1)
            frames, values = frames[ready == 1], values[ready == 1]
            rows.trace.add(frames, values)
            for watcher in watchers:
                watcher(step, origin, frames, values)
        return rows

    def _steps(self, variant: Variant, closely: bool) -> Iterator[tuple[Step, int]]:
        """Each step, and the place in the picture of its pipeline's frame 0."""
        origin = end = 0

        def stride() -> int:
            return max(self.span.start - end, self._stride) if closely else _END

        recording = _Overheard(self.recording, lambda: self.breaks.add(end), stride)
        for step in steps(recording, lambda found, rate: Runner(variant(found), rate)):
            origin = end if step.restarted else origin
            end = origin + step.frame + len(step.counts)
            yield step, origin
            if end >= self.span.stop + self.spectrogram.window:
                self.recording.listener = None  # the next pass has nothing new to tell
                return

    def _see_signals(self, step: Step, origin: int, frames: np.ndarray, values: np.ndarray) -> None:
        start, stop = int(frames[0]), int(frames[-1]) + 1
        if step.restarted and origin:
            self.resets.append(origin)
        if start > self.end:
            self.gaps.append(Stretch(self.end, start))
        if step.label:
            _extend(self.labels, start, stop, step.label)
        self.end = min(stop, self.span.stop)
        self.spectrogram.add(frames, values)

    def _see_scores(self, step: Step, origin: int, frames: np.ndarray, values: np.ndarray) -> None:
        """The scaler's mean and scale after a step, while its rows are ready."""
        scaled = self.features if self.settings["scale"] == "features" else self.raw
        if step.restarted or len(step.words):
            self._scoring = len(frames) > 0
        if scaled.band and self._scoring:
            known = dict(zip(self._scaled, step.pipeline.statistics(), strict=True))
            names = self.signals if scaled is self.raw else scaled.trace.names
            row = [known[name][part] for part in (0, 1) for name in names]
            scaled.band.add(np.array([origin + step.frame + len(step.counts) - 1]), np.array([row]))

    def _see_peaks(self, step: Step, origin: int, frames: np.ndarray, values: np.ndarray) -> None:
        if trigger := self.settings.get("trigger"):
            self.peaks += (frames - trigger["after"]).tolist()

    def _see_health(self, step: Step, origin: int, frames: np.ndarray, values: np.ndarray) -> None:
        pipeline, start = step.pipeline, origin + step.frame
        stop = start + len(step.counts)
        if "anomaly" in self.settings:
            at = pipeline.columns.index("state")
            health = step.words[:, at : at + 2] / [1, 1 << pipeline.formats()[at + 1][0]]
            learned = pipeline.status[1] or (self.learning and self.learning[-1].stop == start)
            learned = learned or (step.restarted and "constants" not in pipeline.config)
            judged = (health[:, 1] > 0) | (not learned)  # a row that is learned from scores 0
            self.health.add(frames[judged], health[judged])
            if pipeline.status[1] or not judged.all():
                _extend(self.learning, start, frames[judged][0] if judged.any() else stop)
        if explains(self.settings):
            since = origin + max((frame for _, _, frame in step.alarms), default=step.frame)
            if self.verdicts and self.verdicts[-1].stop == start:
                self.verdicts[-1].stop = since
            if pipeline.alarm:
                _extend(self.verdicts, since, stop, pipeline.explain())

    def _see_alarms(self, step: Step, origin: int, frames: np.ndarray, values: np.ndarray) -> None:
        for line in step.news():
            notices.tell(f"{self.recording.path}: {line}")
        pipeline, start = step.pipeline, origin + step.frame
        changes = {name: origin + frame for name, _, frame in step.alarms}
        for name, kind in zip(pipeline.watched, pipeline.alarms[::2], strict=True):
            stretches, since = self.alarms.setdefault(name, []), changes.get(name, start)
            if stretches and stretches[-1].stop == start:
                stretches[-1].stop = since
            if kind:
                _extend(stretches, since, start + len(step.counts), KINDS[kind])
