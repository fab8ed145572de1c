"""Many recordings into one table of rows, one after another or in parallel."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from . import config as configs
from .console import notices
from .errors import UserError
from .offline.replay import steps
from .offline.rows import RowsTable
from .outputs import StrPath
from .recording.options import DEFAULTS, FileOptions
from .recording.reader import Recording

Tell = Callable[[str], None]
Piece = tuple[bool, int, str, np.ndarray]  # a step's restarted, frame, label and words


class Batch:
    """Recordings that share one config, and so can share one table.

    With `n_jobs`, or under `joblib.parallel_config`, workers read the files themselves and each
    holds one file's rows in memory. Without, memory is flat.
    """

    def __init__(
        self,
        paths: Sequence[StrPath],
        config: configs.Source = None,
        options: FileOptions = DEFAULTS,
        n_jobs: int | None = 1,
        tell: Tell = notices.tell,
    ) -> None:
        if not paths or isinstance(paths, str):
            raise UserError("there is no list of recordings; name at least one file")
        if options.gyro and len(paths) > 1:
            raise UserError("--gyro belongs to one recording; give one FILE with it")
        self.names, self._tell, self._jobs = [os.fspath(path) for path in paths], tell, 1
        if n_jobs != 1 and len(paths) > 1:
            from joblib import effective_n_jobs

            self._jobs = effective_n_jobs(n_jobs)
        if self._jobs > 1:  # a worker's current folder may be another
            paths = list(map(os.path.abspath, paths))
        opener = partial(_open, config=configs.load(config), options=options)
        self.recordings: list[Recording] = [r for (r,) in self._map(opener, paths)]
        self.settings = self.recordings[0].settings
        for name, recording in zip(self.names, self.recordings, strict=True):
            recording.listener = tell
            _require_same(recording.settings, self.settings, f"{name} differs from {paths[0]}")
        self.files = len(paths) > 1
        self.labels = any(recording.labelled for recording in self.recordings)
        self.done = 0  # files

    def pipeline(self) -> Any:
        return configs.build(self.settings, block=1, true_rate_hz=self.recordings[0].rate_hz)

    def progress(self) -> float:
        """The share of the work that is done, times the passes made."""
        shares = [max(r.progress, i < self.done) for i, r in enumerate(self.recordings)]
        return float(np.average(shares, weights=[r.length + 1 for r in self.recordings]))

    def run(self, rows: RowsTable) -> None:
        results = self._map(partial(_pieces, alone=not self.files), self.recordings)
        for name, pieces in zip(self.names, results, strict=True):
            rows.restart(name)
            for restarted, frame, label, words in pieces:
                if restarted:
                    rows.restart()
                rows.label(label, frame)
                rows.write(words)
            self.done += 1
        if not rows.count:
            raise UserError("none of the recordings gives a row; see why above")

    def _map(self, job: Callable[..., Iterable[Any]], items: Iterable[Any]) -> Iterator[Any]:
        if self._jobs == 1:
            yield from (job(item, self._tell) for item in items)
            return
        from joblib import Parallel, delayed

        parallel = Parallel(self._jobs, return_as="generator", max_nbytes=None)
        for result, told in parallel(delayed(_in_worker)(job, item) for item in items):
            for text in told:
                self._tell(text)
            yield result


def replay_files(
    paths: Sequence[StrPath],
    config: configs.Source = None,
    options: FileOptions = DEFAULTS,
    n_jobs: int | None = None,
) -> pl.DataFrame:
    """The table that `onnorm replay` would write."""
    batch = Batch(paths, config, options, n_jobs)
    rows = _Gathered(batch.pipeline(), batch.files, batch.labels)
    batch.run(rows)
    return pl.concat([*rows.tables, rows.take()])


class _Gathered(RowsTable):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.tables: list[pl.DataFrame] = []

    def restart(self, file: str | None = None) -> None:
        self.tables.append(self.take())
        super().restart(file)


def _in_worker(job: Callable[..., Iterable[Any]], item: Any) -> tuple[list[Any], list[str]]:
    told: list[str] = []
    return list(job(item, told.append)), told


def _open(path: StrPath, tell: Tell, config: configs.Config, options: FileOptions) -> list[Any]:
    return [Recording(path, config, options, tell=tell)]


def _pieces(recording: Recording, tell: Tell, alone: bool) -> Iterator[Piece]:
    """A recording that gives no row is a failure if it is `alone`."""
    recording.listener, saturated, made, ready = tell, False, False, False
    for step in steps(recording):
        if step.restarted:
            changed = f"{recording.path} changes at a reset"
            _require_same(step.pipeline.config, recording.settings, changed)
        for line in step.news():
            tell(f"{recording.path}: {line}")
        if step.pipeline.status[2] and not saturated:
            saturated = True
            tell(f"{recording.path}: {notices.SATURATED}")
        if len(step.words):
            made, ready = True, ready or bool(step.words[:, 1].any())
        yield step.restarted, step.frame, step.label, step.words
    if not made and alone:
        raise UserError(_why_no_row(recording))
    if not made:
        tell(_why_no_row(recording))
    elif "anomaly" in recording.settings and step.pipeline.status[1]:
        tell(
            f'{recording.path} is not judged to its end: it ends within "learn_s"; lower that, '
            "or take constants from onnorm fit"
        )
    elif not ready:
        key = "learn_s" if recording.settings["policy"] == "learn" else "warmup"
        tell(
            f'{recording.path} gives no ready row: it ends within "{key}"; lower that, '
            "or take constants from onnorm fit"
        )


def _why_no_row(recording: Recording) -> str:
    window, run = recording.settings["window"], recording.longest_run
    if (trigger := recording.settings.get("trigger")) and run >= window:
        return (
            f"{recording.path} gives no row: {trigger['signal']} has no peak over "
            f"{trigger['above']:g} with a whole window about it; lower the trigger's "
            '"above", which `onnorm plot` helps to choose'
        )
    start = f"{recording.path} gives no row: a window takes {window} unbroken frames, and"
    if not recording.gaps:
        return f'{start} it has {run}; record for longer, or set a shorter "window"'
    return (
        f'{start} its {recording.gaps} gaps leave at most {run}; set a shorter "window"'
        + ", or let --resample bridge short holes in time" * (not recording.resampled)
    )


def _require_same(settings: configs.Settings, first: configs.Settings, what: str) -> None:
    differing = configs.differences(settings, first)
    if first["policy"] == "learn":  # each board has a baseline of its own
        differing = [name for name in differing if name != "constants"]
    if differing:
        raise UserError(f"{what} in {', '.join(differing)}; give one --config for all the frames")
