"""Time the float scalers beside River's and ondil's, per row that is taken in and scaled."""

import platform
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np

from onnorm.floats.scalers import OnlineMeanAbsoluteDeviationScaler, OnlineScaler
from onnorm.floats.single import EWZScore

WIDTHS = (1, 3, 6, 10, 50)

# The calls that each row goes through, and the rows in the form that the library likes best.
Job = tuple[tuple[Callable[[Any], object], ...], list[Any]]


def _jobs(width: int) -> dict[str, Job]:
    data = np.random.default_rng(0).normal(100, 5, (500, width))
    rows = [[row] for row in data.tolist()]
    std, mad = OnlineScaler().fit(data), OnlineMeanAbsoluteDeviationScaler().fit(data)
    jobs: dict[str, Job] = {
        "OnlineScaler": ((std.update_transform,), rows),
        "  by update, then transform": ((std.update, std.transform), rows),
        "OnlineMeanAbsoluteDeviationScaler": ((mad.update_transform,), rows),
    }
    if width == 1:
        jobs["EWZScore"] = (EWZScore().transform,), data[:, 0].tolist()
    if find_spec("river"):
        from river.preprocessing import StandardScaler

        river, dicts = StandardScaler(), [dict(enumerate(row)) for row in data.tolist()]
        jobs["River StandardScaler"] = (river.learn_one, river.transform_one), dicts
    if find_spec("ondil"):
        from ondil import scaler

        ondil = scaler.OnlineScaler().fit(data)
        jobs["ondil OnlineScaler"] = (ondil.update_transform,), [*data[:10, None]]
    return jobs


def measure(width: int, rounds: int = 60) -> dict[str, float]:
    """Microseconds per row: each job's best round. The jobs take turns, to share any load."""
    jobs = _jobs(width)
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(rounds):
        for name, (calls, rows) in jobs.items():
            start = time.perf_counter()
            for row in rows:
                for call in calls:
                    call(row)
            best[name] = min(best[name], (time.perf_counter() - start) / len(rows) * 1e6)
    return best


def run() -> None:
    results = [measure(width) for width in WIDTHS]
    where = f"{platform.python_implementation()} {platform.python_version()}, {platform.machine()}"
    print(f"Microseconds to take in and scale one row, a row a call, on {where}")
    print(f"{'columns':34}" + "".join(f"{width:9}" for width in WIDTHS))
    for name in results[0]:
        print(f"{name:34}" + "".join(f"{row[name]:9.2f}" for row in results if name in row))
    if missing := [name for name in ("river", "ondil") if not find_spec(name)]:
        print(f"To time the peers too, run: pip install {' '.join(missing)}")
