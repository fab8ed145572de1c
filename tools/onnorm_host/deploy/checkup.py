"""Runs on the board, once onnorm is installed: the measurements of `onnorm doctor`."""

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class NoStore:
    """Keeps a short run from touching the board's learned baseline."""

    def load(self) -> None:
        return None

    def save(self, *_: object) -> str:
        return ""


def run_for(text: str, ms: int) -> "dict[str, Any]":
    """Sample with these settings, and count frames and busy time on the board's clock."""
    from onnorm.app.sampler import Sampler

    sampler = Sampler(dict(json.loads(text), watchdog_s=0), store=NoStore())
    try:
        sensor, clock = sampler.sensor, sampler.clock
        opened = first = last = clock.ticks_us()
        frames, busy = None, 0
        while clock.ticks_diff(last, opened) < 1000 * ms:
            last = clock.ticks_us()
            sampler.step()
            if frames is not None:
                frames += sampler.count + sensor.lost
                busy += clock.ticks_diff(clock.ticks_us(), last)
            elif sampler.count:
                first, frames = last, -sensor.backlog
            clock.sleep_ms(sampler.due_ms())
        return {
            "rate": sensor.rate_text,
            "frames": (frames or 0) + sensor.backlog,
            "micros": clock.ticks_diff(last, first),
            "busy": busy,
            "counts": list(sensor.counts),
        }
    finally:
        sampler.close()
