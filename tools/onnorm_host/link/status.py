"""A board's report on itself, and what is news in it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from onnorm.pipeline import Pipeline

from ..console.notices import SATURATED, alarm_text, verdict
from ..offline.replay import explains
from .wire import Packet


@dataclass
class Status:
    """The counts are totals since the board's application started, modulo 2**30."""

    frame: int = 0
    idle: float = 0.0  # the share of the last half second that the board slept
    online: bool = True  # whether the sensor answers
    to_learn: int = 0  # updates until the baseline is frozen
    saturated: int = 0  # samples of derived signals
    overruns: int = 0
    bus_errors: int = 0
    sensor_resets: int = 0
    clipped: dict[str, int] = field(default_factory=dict)
    alarms: dict[str, tuple[int, int]] = field(default_factory=dict)  # name: (kind, frame)
    why: str = ""  # the line on the standing alarm of `anomaly` or `limits`

    @classmethod
    def parse(cls, packet: Packet, pipeline: Pipeline) -> "Status":
        """Raises ValueError if the packet is too short for this pipeline."""
        channels = pipeline.config["channels"]
        size = 8 + len(channels) + 2 * len(pipeline.watched)
        words = np.frombuffer(packet.body, "<u4", size).tolist()
        why = packet.body[4 * size :].decode(errors="replace")
        _, to_learn, saturated, _, overruns, errors, resets, _, *rest = words
        clipped = dict(zip(channels, rest[: len(channels)], strict=True))
        pairs = zip(rest[len(channels) :: 2], rest[len(channels) + 1 :: 2], strict=True)
        alarms = dict(zip(pipeline.watched, pairs, strict=True))
        counts = to_learn, saturated, overruns, errors, resets
        return cls(packet.a, packet.b / 1000, bool(packet.c), *counts, clipped, alarms, why)

    def news(self, before: "Status", pipeline: Pipeline) -> Iterator[str]:
        if self.online != before.online:
            yield (
                "the sensor is back"
                if self.online
                else "the sensor does not answer; check its wiring (the board keeps trying)"
            )
        if self.saturated and not before.saturated:
            yield SATURATED
        changed = []
        for name, (kind, frame) in self.alarms.items():
            was = before.alarms.get(name)
            if (kind, frame) != was and (kind or (was and (was[0] or frame > was[1]))):
                changed.append((name, kind, frame))
        if changed and explains(pipeline.config):
            yield verdict(self.why, max(frame for _, _, frame in changed), pipeline.rate_hz)
        else:
            yield from (alarm_text(*alarm) for alarm in changed)
