"""Recordings through the firmware's own pipeline."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from . import config as configs
from .decoder import WRAP
from .recording.events import Gap, Item, Label, Relearn, Restart
from .runner import Runner


class Frames(Protocol):
    """A Recording, or anything else that can be run through more than once."""

    settings: configs.Settings
    rate_hz: float | None
    length: int

    def __iter__(self) -> Iterator[Item]: ...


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


Start = Callable[[configs.Settings, float | None], Runner]


def steps(recording: Frames, start: Start | None = None) -> Iterator[Step]:
    """Run a recording through a fresh pipeline, which `start` makes from settings and a rate."""
    start = start or partial(Runner, work=recording.length)
    runner = start(recording.settings, recording.rate_hz)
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
                runner = start(settings, rate_hz)
                frame, restarted = 0, True
            case _:
                before = list(pipeline.alarms)
                for counts, words in runner.feed(item):
                    alarms = _changes(pipeline, before, frame + len(counts))
                    yield Step(pipeline, frame, counts, words.copy(), label, alarms, restarted)
                    frame, restarted, before = frame + len(counts), False, list(pipeline.alarms)


def _changes(pipeline: Any, before: Sequence[int], now: int) -> list[tuple[str, int, int]]:
    alarms = pipeline.alarms
    changed = [
        (name, alarms[2 * i], now - (now - alarms[2 * i + 1]) % WRAP)
        for i, name in enumerate(pipeline.watched)
        if alarms[2 * i] != before[2 * i]
    ]
    return sorted(changed, key=lambda alarm: alarm[2])
