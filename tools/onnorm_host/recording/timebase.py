"""What time stamps say: the period of the frames, and where some are missing.

A stamp may be late, as when a host stamps frames on arrival, but those after it then catch up.
Frames are missing where the stamps fall behind for good.
"""

from dataclasses import dataclass

import numpy as np

from .options import SECONDS

TOLERANCE = 0.1  # of a file's rate about the config's
WANDER = 0.05  # of any stretch's rate about the file's
LOOK_AHEAD = 4096  # the most stamps that may take to catch up
_LEAP = 10  # periods: a step that no jitter explains


@dataclass(frozen=True)
class Timebase:
    """In the stamps' own unit."""

    start: float
    period: float
    reach: float  # the longest ordinary step, in periods: 1 if the stamps are regular

    @property
    def leap(self) -> float:
        """The least step back that is no jitter."""
        return self.period * max(_LEAP, 1.5 * self.reach)

    def rate(self, unit: str) -> float:
        return 1 / (self.period * SECONDS[unit])

    def likely_unit(self, rate_hz: float) -> str | None:
        """The unit that gives about the expected rate, or else a date in this century."""
        fitting = [unit for unit in SECONDS if near(self.rate(unit), rate_hz)]
        dated = [u for u, s in SECONDS.items() if 1e9 < self.start * s < 4e9 and self.rate(u) > 0.5]
        # Stamps finer than a second that give a date are no coincidence.
        return next(iter([u for u in dated if u != "s"] + fitting + dated), None)

    def settled(self, times: np.ndarray) -> np.ndarray:
        """When frames were taken, by the least late of the stamps that follow within a burst."""
        even, ahead = np.arange(len(times)) * self.period, int(min(self.reach, LOOK_AHEAD))
        late = np.append(times - even, np.full(ahead, np.inf))
        return even + np.lib.stride_tricks.sliding_window_view(late, ahead + 1).min(axis=1)

    def check(self, times: np.ndarray) -> tuple[dict[int, int], int | None]:
        """The frames lost before each row that follows a gap, and a row where the rate strays.

        The loss is 0, for unknown, if time ran backwards or leapt months.
        """
        steps = np.diff(times, prepend=times[0] - self.period) / self.period
        resets = np.flatnonzero(steps < -self.leap / self.period)
        steps[resets] = 1
        late = np.cumsum(np.append(steps, 1) - 1)  # in periods; the last only ends reduceat's spans
        rows = np.flatnonzero(steps > 1.5 * self.reach)
        ends = np.minimum(rows + np.minimum(16 + 2 * steps[rows], LOOK_AHEAD), len(steps))
        least = np.minimum.reduceat(late, np.column_stack([rows, ends]).ravel().astype(int))[::2]
        missing = least - late[rows - 1] + steps[rows - 1].clip(max=0)  # rows may have swapped
        holes = missing > self.reach / 2
        gaps = dict.fromkeys(resets.tolist(), 0) | {
            row: round(lost) if lost < 1 << 28 else 0
            for row, lost in zip(rows[holes].tolist(), missing[holes].tolist(), strict=True)
        }
        at = np.arange(0, len(steps), 8)
        drift = late[at] - np.append(0, missing[holes].cumsum())[rows[holes].searchsorted(at + 1)]
        allowed = 4 + 2 * steps[rows[~holes]].max(initial=self.reach)
        for way in (drift, -drift):  # Page's cumulative sum test
            excess = way - WANDER * at
            for row in at[excess - np.minimum.accumulate(excess) > allowed][:1]:
                return gaps, int(row)
        return gaps, None


def near(rate: float, nominal: float) -> bool:
    return abs(rate - nominal) <= TOLERANCE * nominal * (1 + 1e-9)


def measure(times: np.ndarray, tick: float, expected: list[float]) -> Timebase | None:
    """Study some stamps, whose last digit is worth `tick`. None unless they increase.

    Short runs between long steps are bursts, unless their own steps are an `expected` period.
    """
    steps = np.diff(times)
    moving = steps[steps != 0]
    if not len(moving) or (usual := _median(moving)) <= 0:
        return None
    stretches = np.arange(0, len(moving), min(32, len(moving) // 3 or 1))
    longest = _median(np.maximum.reduceat(moving, stretches))
    # Leave out each leap, and with it any stamps that then catch up.
    leads = np.maximum.accumulate(np.where(abs(steps) > usual / 2, np.arange(len(steps)), 0))
    ordinary = steps[abs(steps[leads]) <= 3.5 * longest]
    for _ in range(2):  # from the median to the mean of the single steps
        usual = float(moving[abs(moving - usual) <= usual / 2].mean())
    ratios = ordinary / usual
    on_grid = np.abs(ratios - ratios.round().clip(1)) <= np.clip(1.01 * tick / usual, 0.3, 0.5)
    unbroken = ratios.mean() < 1.99 or any(near(usual, period) for period in expected)
    rounded = usual < 1.5 * tick and _recur(ratios.round() == 2)
    regular = on_grid.mean() >= 0.9 and unbroken and not rounded
    period = float((ordinary[ratios < 1.6] if regular else ordinary).mean())
    if period <= 0:
        return None
    reach = 1 if regular else max(_LEAP / 1.5, longest / period)
    gaps, _ = Timebase(0, period, reach).check(times)
    steps = np.delete(steps, [row - 1 for row in gaps])
    if not regular and longest > 2 * period and len(ends := np.flatnonzero(steps > period)) > 1:
        steps = steps[ends[0] + 1 : ends[-1] + 1]  # whole bursts
    return Timebase(float(times[0]), float(steps.mean()), reach) if steps.sum() > 0 else None


def _median(values: np.ndarray) -> float:
    middle = (len(values) - 1) // 2
    return float(np.partition(values, middle)[middle])


def _recur(doubled: np.ndarray) -> bool:
    """Whether double steps come as evenly as coarse stamps make them, as at 833 Hz in whole ms."""
    apart = np.diff(np.flatnonzero(doubled))
    return len(apart) >= 3 and apart.std() < 0.35 * apart.mean() and apart.sum() > len(doubled) / 2
