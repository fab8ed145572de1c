"""Time the host's calls beside pandas: the commands with their start-up, then the transformer."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..errors import require
from ..training import PipelineTransformer
from ..units import ACCEL, GYRO
from .cases import SCORE

SHORT, LONG, IN_MEMORY = 6_240, 5_000_000, 10_000_000  # frames; the first is a minute

_ONNORM = "import sys; {}from onnorm_host.cli import main; sys.exit(main())"
_HIDE_NUMBA = "sys.modules['numba'] = None; "
_PATIENCE = 20  # seconds, after which a job is not repeated

Jobs = dict[str, Callable[[], object]]


def motion(frames: int) -> np.ndarray:
    """Counts of a noisy swing about each axis."""
    swing = 2000 * np.sin(np.arange(SHORT)[:, None] * np.arange(1, 7) * 2 * np.pi / 520)
    noise = np.random.default_rng(0).integers(-50, 50, (frames, 6), np.int16)
    return np.resize(swing.astype(np.int16), noise.shape) + noise


def commands(folder: Path, frames: int) -> Jobs:
    """Whole processes over one CSV of counts. Each writes to the file in `folder` of its name."""
    source = folder / "counts.csv"
    pl.DataFrame(motion(frames), ACCEL + GYRO).write_csv(source)
    script = Path(__file__).with_name("pandas_replay.py")
    calls: dict[str, list[Any]] = {"pandas": [script, source]}
    for command in ("replay", "fit"):
        arguments = [command, source, "--config", "motion", "--force", "-o"]
        if find_spec("numba"):
            calls[f"{command}, fast"] = ["-c", _ONNORM.format(""), *arguments]
        if command == "replay" or frames <= SHORT:
            calls[f"{command}, plain"] = ["-c", _ONNORM.format(_HIDE_NUMBA), *arguments]
    run = partial(subprocess.run, check=True, capture_output=True)
    return {name: partial(run, [sys.executable, *c, folder / name]) for name, c in calls.items()}


def in_memory(frames: int) -> Jobs:
    """Every sample's score as a data frame, against pandas' mean and variance alone."""
    counts = require("pandas", "train").DataFrame(motion(frames), columns=ACCEL + GYRO)
    past = counts.astype(float).ewm(alpha=0.01)
    return {
        "pandas": lambda: (past.mean(), past.var(bias=True)),
        "transformer": lambda: PipelineTransformer(SCORE).fit_transform(counts),
    }


def measure(jobs: Jobs, rounds: int = 3) -> dict[str, tuple[float, float]]:
    """Each job's least seconds by the clock and of CPU. The jobs take turns, to share any load."""
    seen: dict[str, list[np.ndarray]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            if not seen[name] or seen[name][-1][1] < _PATIENCE:
                start = _clocks()
                job()
                seen[name].append(_clocks() - start)
    return {name: tuple(np.min(times, axis=0)) for name, times in seen.items()}


def _clocks() -> np.ndarray:
    spent = os.times()
    cpu = time.process_time() + spent.children_user + spent.children_system
    return np.array([time.perf_counter(), cpu])


def _show(title: str, jobs: Jobs) -> None:
    print(f"\n{title:44}{'seconds':>9}{'of CPU':>9}  pandas' time over it", flush=True)
    times = measure(jobs)
    for name, (clock, cpu) in times.items():
        ratios = f"{times['pandas'][0] / clock:7.2f}{times['pandas'][1] / cpu:7.2f}"
        print(f"  {name:42}{clock:9.3f}{cpu:9.3f}{'' if name.startswith('fit') else ratios}")


def run() -> None:
    fast = bool(find_spec("numba"))
    python = f"{platform.python_implementation()} {platform.python_version()}"
    print(f"On {python}, {platform.machine()}, {os.cpu_count()} cores. This takes a few minutes.")
    if not fast:
        print('To time the compiled kernels too, run in a clone of onnorm: pip install ".[fast]"')
    for frames in (SHORT, IN_MEMORY) if fast else (SHORT,):
        _show(f"Score of {frames:,} frames in memory", in_memory(frames))
    for frames in (SHORT, LONG):
        with tempfile.TemporaryDirectory() as folder:
            _show(f"A CSV of {frames:,} frames, with start-up", commands(Path(folder), frames))
