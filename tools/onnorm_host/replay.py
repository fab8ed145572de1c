"""Recordings through the firmware's own pipeline."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import config as configs
from . import notices
from .decoder import WRAP
from .errors import UserError
from .outputs import StrPath
from .recording.events import Gap, Label, Relearn, Restart
from .recording.options import DEFAULTS, FileOptions
from .recording.reader import Recording
from .rows import RowsTable
from .runner import Runner

Tell = Callable[[str], None]


@dataclass
class Step:
    """Some unbroken frames, and what the pipeline made of them."""

    pipeline: Any
    frame: int  # the index of counts[0]
    counts: np.ndarray
    words: np.ndarray  # integer rows
    label: str
    alarms: list[tuple[str, int, int]]  # name, kind (0 ends an alarm) and frame
    restarted: bool  # the pipeline began at frame 0 since the last step


def steps(recording: Recording, work: int | None = None) -> Iterator[Step]:
    """Run a recording from a fresh pipeline. `work` counts the frames of the whole job."""
    work = work or recording.length
    runner = Runner(recording.settings, recording.rate_hz, work)
    frame, label, restarted = 0, "", True
    for item in recording:
        pipeline = runner.pipeline
        match item:
            case Gap(lost):
                pipeline.gap(lost % WRAP)
                frame += lost
            case Label(text):
                label = text
            case Relearn():
                if pipeline.config["policy"] == "learn":
                    pipeline.relearn()
            case Restart(settings, rate_hz):
                runner = Runner(settings, rate_hz, work)
                frame, restarted = 0, True
            case _:
                before = list(pipeline.alarms)
                for counts, words in runner.feed(item):
                    alarms = _changes(pipeline, before, frame + len(counts))
                    yield Step(pipeline, frame, counts, words.copy(), label, alarms, restarted)
                    frame, restarted, before = frame + len(counts), False, list(pipeline.alarms)


def _changes(pipeline: Any, before: list[int], now: int) -> list[tuple[str, int, int]]:
    alarms = pipeline.alarms
    changed = [
        (name, alarms[2 * i], now - (now - alarms[2 * i + 1]) % WRAP)
        for i, name in enumerate(pipeline.watched)
        if alarms[2 * i] != before[2 * i]
    ]
    return sorted(changed, key=lambda alarm: alarm[2])


def open_all(
    paths: Sequence[StrPath],
    config: configs.Source = None,
    options: FileOptions = DEFAULTS,
    tell: Tell = notices.tell,
) -> list[Recording]:
    """Open files whose rows are to share one table, and so must share one config."""
    if options.gyro and len(paths) > 1:
        raise UserError("--gyro belongs to one recording; give one FILE with it")
    loaded = configs.load(config)
    recordings = [Recording(path, loaded, options, tell=tell) for path in paths]
    for other in recordings[1:]:
        _require_same(other.settings, recordings[0].settings, str(other.path), recordings[0])
    return recordings


def _require_same(
    settings: configs.Settings, first: configs.Settings, what: str, recording: Recording
) -> None:
    differing = configs.differences(settings, first)
    if first["policy"] == "learn":  # each board has a baseline of its own
        differing = [name for name in differing if name != "constants"]
    if differing:
        raise UserError(
            f"{what} differs from {recording.path} in {', '.join(differing)}; "
            "give one --config for all, or replay them apart"
        )


def replay_into(
    rows: RowsTable,
    recording: Recording,
    work: int | None = None,
    tell: Tell = notices.tell,
) -> None:
    """Add one recording's rows to a table or a file, and tell of its alarms."""
    rows.restart(str(recording.path))
    count = rows.count
    for step in steps(recording, work):
        if step.restarted:
            _require_same(step.pipeline.config, recording.settings, "the reset board", recording)
            rows.restart()
        rows.label(step.label, step.frame)
        rows.write(step.words)
        for alarm in step.alarms:
            tell(f"{recording.path}: {notices.alarm_text(*alarm)}")
    if rows.count == count:
        window = recording.settings["window"]
        tell(f"{recording.path} gives no row: a window takes {window} unbroken frames")
