"""What a time column says: the rate, and where samples are missing."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..errors import UserError
from .options import SECONDS

HOLE = 10  # usual steps
TOLERANCE = 0.1  # of a file's rate about the config's
_STUDIED = 1 << 16  # steps from which the usual one is taken


@dataclass(frozen=True)
class Clock:
    """In the time column's own unit."""

    start: float
    usual: float  # the median step, repeated stamps aside
    mean: float  # the mean step, holes aside

    def holes(self, steps: np.ndarray) -> np.ndarray:
        """Which steps are too long, forward or back, to be jitter."""
        return np.abs(steps) > HOLE * self.usual * (1 + 1e-6)

    def lost(self, step: float) -> int:
        """The frames in a hole: 0, for unknown, if the clock ran backwards or leapt months."""
        return round(step / self.mean) - 1 if self.mean < step < self.mean * (1 << 28) else 0

    def rate(self, unit: str) -> float:
        return 1 / (self.mean * SECONDS[unit])

    def likely_unit(self, rate_hz: float) -> str | None:
        """The unit that gives about the expected rate, or else a date in this century."""
        fitting = [unit for unit in SECONDS if near(self.rate(unit), rate_hz)]
        dated = [u for u, s in SECONDS.items() if 1e9 < self.start * s < 4e9 and self.rate(u) > 0.5]
        # Stamps finer than a second that give a date are no coincidence.
        return next(iter([u for u in dated if u != "s"] + fitting + dated), None)


def near(rate: float, nominal: float) -> bool:
    return abs(rate - nominal) <= TOLERANCE * nominal * (1 + 1e-9)


def measure(blocks: Iterable[np.ndarray], name: str) -> Clock | None:
    """Study a time column in flat memory. None if it has fewer than two rows."""
    clock, last, start = None, np.empty(0), 0.0
    waiting: list[np.ndarray] = []
    count, span = 0, 0.0

    def settle() -> Clock:
        nonlocal count, span
        steps = np.concatenate(waiting)
        waiting.clear()
        found = clock
        if found is None:
            moving = steps[steps != 0][:_STUDIED]
            usual = float(np.quantile(moving, 0.5, method="lower")) if len(moving) else 0.0
            found = Clock(start, usual, usual)
        steps = steps[~found.holes(steps)]
        count, span = count + len(steps), span + float(steps.sum())
        return found

    for times in blocks:
        start = start if len(last) else float(times[0])
        waiting.append(np.diff(np.concatenate([last, times])))
        last = times[-1:]
        if clock or sum(map(len, waiting)) >= _STUDIED:
            clock = settle()
    if any(map(len, waiting)):
        clock = settle()
    if clock is None:
        return None
    if clock.usual <= 0 or span <= 0:
        raise UserError(
            f"{name} does not increase; sort the rows by time, save it with all its digits, "
            "or skip the column with --columns and give --rate"
        )
    return Clock(start, clock.usual, span / count)
