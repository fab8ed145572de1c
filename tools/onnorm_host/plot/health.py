"""A machine's health over time: its state, its score against the limit, and its alarms."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

INK, ALARM = "#1f4e79", "#f9cfcf"


def draw_states(axes: Any, times: Any, states: np.ndarray) -> None:
    axes.plot(times, states, "s", c=INK, ms=2, markeredgewidth=0)
    axes.set(ylabel="state", ylim=(-0.5, np.nanmax(states, initial=1) + 0.5))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))


def draw_limit(axes: Any, limit: float) -> Any:
    return axes.axhline(limit, color="firebrick", linewidth=0.8, linestyle="--")


def draw_scores(axes: Any, times: Any, scores: np.ndarray) -> Any:
    """The axis is linear up to 2, so a gross fault does not flatten the rest. Returns the limit."""
    axes.plot(times, scores, c=INK, lw=0.7, marker="." if len(scores) < 60 else None, ms=3)
    axes.set_yscale("symlog", base=2, linthresh=2)
    axes.set(ylabel="anomaly", ylim=(0, 1.2 * np.nanmax(scores, initial=2)))
    top = axes.get_ylim()[1]
    axes.set_yticks([tick for tick in (0, 1, 2, 5, 10, 30, 100, 300, 1000) if tick < top])
    axes.yaxis.set_major_formatter("{x:g}")
    return draw_limit(axes, 1)
