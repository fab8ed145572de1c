"""Recordings through the firmware's own pipeline."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .. import config as configs
from ..console import notices
from ..errors import UserError
from ..recording.events import Gap, Item, Label, Relearn, Restart, State
from ..recording.raw import owner
from .decoder import WRAP
from .runner import Runner

Alarms = list[tuple[str, int, int]]  # name, kind (0 ends an alarm) and frame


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
    alarms: Alarms
    restarted: bool  # the pipeline began at frame 0 since the last step

    def news(self) -> list[str]:
        """A line for each change of an alarm. Ask before the next step is taken."""
        if not self.alarms or not explains(self.pipeline.config):
            return [notices.alarm_text(*alarm) for alarm in self.alarms]
        frame = max(frame for _, _, frame in self.alarms)
        return [notices.verdict(self.pipeline.explain(), frame, self.pipeline.rate_hz)]


def explains(settings: configs.Settings) -> bool:
    """Whether an alarm is told as one line for all its columns."""
    return "anomaly" in settings or "limits" in settings


Start = Callable[[configs.Settings, float | None], Runner]


def steps(recording: Frames, start: Start | None = None) -> Iterator[Step]:
    """Run a recording through a fresh pipeline, which `start` makes from settings and a rate."""
    start = start or Runner
    runner = start(recording.settings, recording.rate_hz)
    frame, label, restarted = 0, "", True
    standing: Alarms = []  # since before the recording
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
            case State(saved, whose, where):
                if whose == owner(pipeline):  # under another config, the frames alone count
                    try:
                        pipeline.restore(saved)
                    except ValueError as error:
                        raise UserError(f"{where}: {error}, or delete that line") from error
                    standing = _standing(pipeline)
            case Restart(settings, rate_hz):
                runner = start(settings, rate_hz)
                frame, restarted = 0, True
            case _:
                for counts, words, changed in _fed(runner, item):
                    end = frame + len(counts)
                    alarms = [(name, kind, end - (end - at) % WRAP) for name, kind, at in changed]
                    alarms.sort(key=lambda alarm: alarm[2])
                    yield Step(pipeline, frame, counts, words, label, standing + alarms, restarted)
                    frame, restarted, standing = end, False, []


def _standing(pipeline: Any) -> Alarms:
    alarms = zip(pipeline.watched, pipeline.alarms[::2], pipeline.alarms[1::2], strict=True)
    return [alarm for alarm in alarms if alarm[1]]


def _fed(runner: Runner, counts: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, Alarms]]:
    """Blocks of `counts` with their rows and every change of an alarm.

    A pipeline shows only each alarm's latest state, so a block in which one changed twice is
    taken back and fed again in halves.
    """
    pipeline = runner.pipeline
    waiting = runner.blocks(counts)[::-1]
    while waiting:
        block, before, events = waiting.pop(), pipeline.alarms[:], pipeline.status[0]
        state = pipeline.save() if pipeline.watched and len(block) > 1 else None
        words = runner.feed(block)
        changed = [
            (name, pipeline.alarms[2 * i], pipeline.alarms[2 * i + 1])
            for i, name in enumerate(pipeline.watched)
            if pipeline.alarms[2 * i : 2 * i + 2] != before[2 * i : 2 * i + 2]
        ]
        shown = 1 if explains(pipeline.config) else len(changed)
        if state and (pipeline.status[0] - events) % WRAP > shown:
            pipeline.restore(state)
            waiting += np.array_split(block, 2)[::-1]
        else:
            yield block, words, changed
