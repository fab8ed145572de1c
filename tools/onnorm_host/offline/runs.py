"""Frames in memory through the pipeline, with a thread for each group of channels."""

from bisect import bisect_left
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import joblib
import numpy as np

from onnorm.scaling import constants

from .. import config as configs
from ..errors import UserError
from ..recording.events import Gap, Item
from .decoder import WRAP, Decoder
from .runner import Runner

THREADED = 100_000  # frames, from which threads repay their start
Ends = range | np.ndarray  # the positions of rows' last frames; a trigger's are uneven


@dataclass
class Run:
    """Frames that one pipeline takes, with a gap between each two pieces."""

    settings: configs.Settings
    rate_hz: float | None
    length: int
    pieces: list[np.ndarray]

    def __iter__(self) -> Iterator[Item]:
        for piece in self.pieces:
            yield piece
            yield Gap(0)


def ready_rows(runs: list[Run], output: str) -> tuple[np.ndarray, list[Ends]]:
    """The ready rows as [columns, rows], and for each piece the positions of their last frames."""
    settings, frames = runs[0].settings, sum(run.length for run in runs)
    window, hop = settings["window"], settings["hop"]
    most = sum(len(range(window - 1, len(piece), hop)) for run in runs for piece in run.pieces)
    width = len(configs.build(settings, block=1).columns) - 2
    values = np.empty((width, most), np.int32 if output == "words" else np.float32)

    channels = len(settings["channels"])
    apart = frames >= THREADED and not settings["derived"] and settings["keep"] == ["*"]
    threads = min(channels, joblib.cpu_count()) if apart else 1
    groups = [slice(channels * i // threads, channels * (i + 1) // threads) for i in range(threads)]
    if threads > 1 and not _separable(settings, groups):
        threads, groups = 1, [slice(0, channels)]

    def fill(group: slice) -> list[Ends]:
        out = values[width * group.start // channels : width * group.stop // channels]
        return _fill(out, runs, group, output)

    if threads == 1:
        ends = fill(groups[0])
    else:
        with ThreadPoolExecutor(threads) as pool:
            ends, *_ = pool.map(fill, groups)
    return values[:, : sum(map(len, ends))], ends


def joined(ranges: list[Ends]) -> slice | np.ndarray:
    """What indexes all of `ranges`. A slice, where one will do, copies nothing."""
    if len(ranges) == 1 and isinstance(ranges[0], range):
        return slice(ranges[0].start, ranges[0].stop, ranges[0].step)
    return np.concatenate(
        [np.arange(r.start, r.stop, r.step) if isinstance(r, range) else r for r in ranges]
    )


def _narrowed(settings: configs.Settings, group: slice) -> configs.Settings:
    part = settings | {"channels": settings["channels"][group]}
    if "constants" in part and part != settings:
        part["constants"] = {name: part["constants"][name] for name in constants.watched(part)}
    return part


def _separable(settings: configs.Settings, groups: list[slice]) -> bool:
    """Whether pipelines of the groups give the whole's columns, so that none needs two groups."""
    try:
        parts = [configs.build(_narrowed(settings, group), block=1) for group in groups]
    except (UserError, ValueError, KeyError):
        return False
    columns = [name for part in parts for name in part.columns[2:]]
    return columns == configs.build(settings, block=1).columns[2:]


def _fill(out: np.ndarray, runs: list[Run], group: slice, output: str) -> list[Ends]:
    """Write the columns of one group of channels."""
    settings = _narrowed(runs[0].settings, group)
    ends: list[Ends] = []
    made = offset = 0
    for run in runs:
        runner = Runner(settings, run.rate_hz, block=run.length)
        decoder = Decoder(runner.pipeline, physical=output == "physical")
        for piece in run.pieces:
            first, origin, frames = made, runner.pipeline.frame, [np.empty(0, np.int32)]
            for block in runner.blocks(piece[:, group]):
                words = runner.feed(block)
                words = words[bisect_left(words[:, 1], 1) :]  # warm-up's rows come first
                if output == "words":
                    out[:, made : made + len(words)] = words.T[2:]
                else:
                    decoder.columns(words, out[:, made : made + len(words)])
                made += len(words)
                if "trigger" in settings:
                    frames.append(words[:, 0].copy())
            runner.pipeline.gap()
            every = range(offset + settings["window"] - 1, offset + len(piece), settings["hop"])
            if "trigger" in settings:
                ends.append(offset + (np.concatenate(frames).astype(np.intp) - origin) % WRAP)
            else:
                ends.append(every[len(every) - (made - first) :])
            offset += len(piece)
    return ends
