"""Time the float scalers beside River's and ondil's, per row that is taken in and scaled."""

import platform
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np

from onnorm.floats.scalers import OnlineMeanAbsoluteDeviationScaler, OnlineScaler

# What to do with each row, and the rows in the form that the library likes best.
Job = tuple[Callable[[Any], object], list[Any]]


def _jobs(width: int) -> dict[str, Job]:
    data = np.random.default_rng(0).normal(100, 5, (500, width))
    rows = [[row] for row in data.tolist()]
    ours, ours_mad = OnlineScaler().fit(data), OnlineMeanAbsoluteDeviationScaler().fit(data)
    # Every job is called through one Python function, so that all pay the same for it.
    jobs: dict[str, Job] = {
        "OnlineScaler": (lambda row: ours.update_transform(row), rows),
        "OnlineMeanAbsoluteDeviationScaler": (lambda row: ours_mad.update_transform(row), rows),
    }
    if find_spec("river"):
        from river.preprocessing import StandardScaler

        river = StandardScaler()
        jobs["River StandardScaler"] = (
            lambda row: river.learn_one(row) or river.transform_one(row),
            [dict(enumerate(row)) for row in data.tolist()],
        )
    if find_spec("ondil"):
        from ondil import scaler

        ondil = scaler.OnlineScaler().fit(data)
        jobs["ondil OnlineScaler"] = (lambda row: ondil.update_transform(row), [*data[:20, None]])
    return jobs


def measure(width: int, rounds: int = 30) -> dict[str, float]:
    """Microseconds per row: each job's best round. The jobs take turns, to share any load."""
    jobs = _jobs(width)
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(rounds):
        for name, (job, rows) in jobs.items():
            start = time.perf_counter()
            for row in rows:
                job(row)
            best[name] = min(best[name], (time.perf_counter() - start) / len(rows) * 1e6)
    return best


def run() -> None:
    widths = (1, 3, 6, 10, 50)
    results = [measure(width) for width in widths]
    where = f"{platform.python_implementation()} {platform.python_version()}, {platform.machine()}"
    print(f"Microseconds to take in and scale one row, a row a call, on {where}")
    print(f"{'columns':34}" + "".join(f"{width:9}" for width in widths))
    for name in results[0]:
        print(f"{name:34}" + "".join(f"{result[name]:9.2f}" for result in results))
    if missing := [name for name in ("river", "ondil") if not find_spec(name)]:
        print(f"To time the peers too, run: pip install {' '.join(missing)}")
