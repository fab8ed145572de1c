"""Time the host's calls beside pandas: the commands with their start-up, then the transformer."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from onnorm.units import ACCEL, GYRO, unit

from ..errors import require
from ..training import PipelineTransformer
from .cases import SCORE

SHORT, LONG, IN_MEMORY = 6_240, 5_000_000, 10_000_000  # frames; the first is a minute

VIBRATION, GAPS = 68 * 60 * 833, 10_000

_ONNORM = "import sys; from onnorm_host.cli import main; sys.exit(main())"
_PATIENCE = 20  # seconds, after which a job is not repeated

Jobs = dict[str, Callable[[], object]]


def motion(frames: int) -> np.ndarray:
    """Counts of a noisy swing about each axis."""
    swing = 2000 * np.sin(np.arange(SHORT)[:, None] * np.arange(1, 7) * 2 * np.pi / 520)
    noise = np.random.default_rng(0).integers(-50, 50, (frames, 6), np.int16)
    return np.resize(swing.astype(np.int16), noise.shape) + noise


def logged(frames: int) -> pl.DataFrame:
    """The same motion as a logger writes it: with a time column, in g and °/s."""
    names = [f"{name} ({unit(name)})" for name in ACCEL + GYRO]
    table = pl.DataFrame(motion(frames) * np.repeat([0.000488, 0.07], 3), names)
    return table.insert_column(0, pl.Series("time (s)", np.arange(frames) / 104))


def beside_pandas(folder: Path, table: pl.DataFrame) -> Jobs:
    """Whole processes over one CSV. Each writes to the file in `folder` of its name."""
    source = _saved(folder / "in.csv", table)
    script = Path(__file__).with_name("pandas_replay.py")
    jobs = {"pandas": _process(script, source, folder / "pandas")}
    return jobs | {name: _onnorm(name, source, {}, folder / name) for name in ("replay", "fit")}


def with_gaps(folder: Path) -> Jobs:
    table = logged(200 * GAPS)
    tables = {"none": table, f"{GAPS:,} gaps": table.filter(pl.int_range(pl.len()) % 200 != 7)}
    return {
        name: _onnorm("replay", _saved(folder / f"{name}.csv", rows), {}, folder / name)
        for name, rows in tables.items()
    }


def with_configs(folder: Path, frames: int, configs: dict[str, dict[str, Any]]) -> Jobs:
    source = _saved(folder / "in.csv", pl.DataFrame(motion(frames)[:, :3], ACCEL))
    return {name: _onnorm("replay", source, c, folder / name) for name, c in configs.items()}


def _saved(path: Path, table: pl.DataFrame) -> Path:
    table.write_csv(path, float_precision=4)
    return path


def _onnorm(command: str, source: Path, config: dict[str, Any], out: Path) -> Callable[[], object]:
    settings = out.with_name(f"{out.name}.json")
    settings.write_text(json.dumps(config))
    return _process("-c", _ONNORM, command, source, "--config", settings, "--force", "-o", out)


def _process(*arguments: Any) -> Callable[[], object]:
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def in_memory(frames: int) -> Jobs:
    """Every sample's score as a data frame, against pandas' mean and variance alone."""
    counts = require("pandas", "train").DataFrame(motion(frames), columns=ACCEL + GYRO)
    past = counts.astype(float).ewm(alpha=0.01)
    return {
        "pandas": lambda: (past.mean(), past.var(bias=True)),
        "transformer": lambda: PipelineTransformer(SCORE).fit_transform(counts),
    }


def measure(jobs: Jobs, rounds: int = 3) -> dict[str, tuple[float, float]]:
    """Each job's least seconds, elapsed and of CPU. The jobs take turns, to share any load."""
    seen: dict[str, list[np.ndarray]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            if not seen[name] or seen[name][-1][1] < _PATIENCE:
                start = _seconds()
                job()
                seen[name].append(_seconds() - start)
    return {name: tuple(np.min(times, axis=0)) for name, times in seen.items()}


def _seconds() -> np.ndarray:
    spent = os.times()
    cpu = time.process_time() + spent.children_user + spent.children_system
    return np.array([time.perf_counter(), cpu])


def _show(title: str, jobs: Jobs) -> None:
    print(f"\n{title:56}{'seconds':>9}{'of CPU':>9}  the first's time over it", flush=True)
    times = measure(jobs)
    first = next(iter(times.values()))
    for name, (wall, cpu) in times.items():
        ratios = "" if name == "fit" else f"{first[0] / wall:7.2f}{first[1] / cpu:7.2f}"
        print(f"  {name:54}{wall:9.3f}{cpu:9.3f}{ratios}")


def run() -> None:
    python = f"{platform.python_implementation()} {platform.python_version()}"
    print(f"On {python}, {platform.machine()}, {os.cpu_count()} cores. This takes a few minutes.")
    for frames in (SHORT, IN_MEMORY):
        _show(f"Score of {frames:,} frames in memory", in_memory(frames))
    machine = {"preset": "vibration", "rate_hz": 833}
    windows = {f"window {n}": machine | {"window": n, "hop": n} for n in (256, 200)}
    bins = {"channels": ACCEL, "rate_hz": 833, "window": 2048, "hop": 2048, "scale": "none"}
    bins |= {"features": ["spectrum"], "keep": ["az_*"]}
    keeps = {
        "by one pattern": bins,
        "by name": bins | {"keep": [f"az_bin{i + 1}" for i in range(1024)]},
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for frames in (SHORT, LONG):
            counts = pl.DataFrame(motion(frames), ACCEL + GYRO)
            for kind, table in (("counts", counts), ("times and units", logged(frames))):
                _show(f"A CSV of {frames:,} frames of {kind}", beside_pandas(folder, table))
        _show(f"Replay of {200 * GAPS:,} frames with gaps", with_gaps(folder))
        _show("Replay of 68 minutes of vibration", with_configs(folder, VIBRATION, windows))
        _show("Replay of a minute, keeping 1,024 bins", with_configs(folder, 60 * 833, keeps))
