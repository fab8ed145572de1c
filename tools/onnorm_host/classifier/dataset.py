"""Labelled recordings as one long array of frames, and the rows that a config makes of them."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from onnorm.models.stored import MOST_LABELS, check_labels
from onnorm.units import ACCEL, GYRO

from .. import config as configs
from ..deploy.budget import chip_setup
from ..errors import UserError
from ..offline.runner import Runner
from ..outputs import StrPath
from ..recording.columns import MissingChannel
from ..recording.options import FileOptions
from ..recording.reader import Recording
from ..recording.timebase import near
from ..training import beside, pd, read_frames
from . import labels as labelling

Tell = Callable[[str], None]
_OF_THE_SENSOR = ("channels", "rate_hz", "accel_range_g", "gyro_range_dps")
_STEPS = chip_setup("lsm6dsox", configs.load(None).settings).steps


@dataclass(frozen=True)
class Dataset:
    """A piece is a stretch of one file with no gap; a run is what one pipeline takes."""

    settings: configs.Settings  # the channels, rate and ranges of the counts
    counts: np.ndarray  # [frames, channels]
    classes: np.ndarray  # each frame's place in `labels`, or -1
    labels: list[str]
    files: np.ndarray  # each frame's place in `names`
    names: list[str]
    groups: list[str] | None  # each file's person or session, if the user has said
    pieces: np.ndarray  # where each starts, and then where the last ends
    runs: dict[int, float | None]  # where each starts, with its true rate

    def ages(self) -> np.ndarray:
        """How many unbroken frames end at each one."""
        return np.arange(1, len(self.counts) + 1) - self.pieces[:-1].repeat(np.diff(self.pieces))

    def rows(
        self, settings: configs.Settings, breaks: Sequence[int] = ()
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where each ready row's last frame lies, and its words after `frame` and `ready`.

        The window fills again at `breaks`, as after a gap.
        """
        edges, made = np.union1d(self.pieces, np.array(breaks, int)).tolist(), []
        runners: dict[float | None, Runner] = {}
        for start, stop in zip(edges, edges[1:], strict=False):
            if start in self.runs:
                rate, origin = self.runs[start], start
                rate = rate if all(r.pipeline.uses_rate for r in runners.values()) else None
                if rate not in runners or runners[rate].pipeline.watched:
                    runners = {rate: Runner(settings, rate, block=2048)}
                runner = runners[rate]
                runner.pipeline.reset()
            for block in runner.blocks(self.counts[start:stop]):
                words = runner.feed(block)
                words[:, 0] += origin
                made.append(words[words[:, 1] == 1])
            runner.pipeline.gap()
        words = np.concatenate(made)
        return words[:, 0], words[:, 2:]


def read(
    paths: Sequence[str],
    fixed: configs.Settings,
    options: FileOptions,
    tell: Tell,
    label_from: str | None = None,
    spans: StrPath | None = None,
    group: str | None = None,
) -> Dataset:
    """`fixed` are the settings that the user has stated."""
    groups = None if group is None else [_group(group, path) for path in paths]
    table = labelling.read_spans(spans) if spans else None
    settings = _sensor(paths[0], fixed, options, tell)
    X = read_frames(paths, settings, options, tell)
    file, frame, rate, label = (
        X.get(beside(settings["channels"], name)) for name in ("file", "frame", "rate_hz", "label")
    )
    names = list(dict.fromkeys(paths))
    files, frames = pd.Categorical(file, names).codes, frame.to_numpy()
    counts = X[settings["channels"]].to_numpy()
    _refuse_copies(paths, names, files, counts)
    runs = np.flatnonzero((np.diff(files, prepend=-1) != 0) | (np.diff(frames, prepend=0) <= 0))
    pieces = np.union1d(runs, np.flatnonzero(np.diff(frames, prepend=0, append=0) != 1))
    rates = rate.to_numpy()

    if table is not None:
        texts, places = [span.label for span in table] + [""], np.full(len(X), -1)
        if len(names) > 1 and not all(span.file for span in table):
            raise UserError(f"{spans} does not say which file a span is of; add a column file")
        for index in np.unique(files):
            own = files == index
            hz = np.nan_to_num(rates[own][0], nan=settings["rate_hz"])
            places[own] = labelling.spanned(table, names[index], frames[own], hz)
    elif label_from or label is None:
        texts, places = labelling.from_paths(names, label_from or "name"), files
        if not label_from:
            labelling.check_names(names)
            tell("no file has a label column, so each is labelled by its name")
    else:
        places, texts = pd.factorize(label)
    used = np.isin(np.arange(len(texts)), places)  # a table may also cover other files
    labels, classes = labelling.classes_of(np.where(used, list(texts), "").tolist(), tell)
    _check(labels)
    started = {int(at): None if np.isnan(rates[at]) else float(rates[at]) for at in runs}
    return Dataset(settings, counts, classes[places], labels, files, names, groups, pieces, started)


def _group(pattern: str, path: str) -> str:
    try:
        found = re.search(pattern, Path(path).name) or re.search(pattern, path)
    except re.error as error:
        raise UserError(f"--group is no regular expression: {error}; correct it") from error
    if not found:
        raise UserError(f"--group matches nothing in {path}; correct it, or leave that file out")
    return found[0]


def _sensor(
    path: str, fixed: configs.Settings, options: FileOptions, tell: Tell
) -> configs.Settings:
    """The stated channels, rate and ranges, or else this file's."""
    stated = {key: fixed[key] for key in _OF_THE_SENSOR if key in fixed}
    with suppress(UserError):
        if (own := Recording(path, None, options, True, _silent)).recorded:
            return {key: own.settings[key] for key in _OF_THE_SENSOR} | stated
    missing = []
    for channels in [stated["channels"]] if "channels" in stated else [ACCEL + GYRO, ACCEL, GYRO]:
        settings = {"channels": list(channels)} | stated
        try:
            if "rate_hz" in stated:
                Recording(path, settings, options, tell=_silent)
                return settings
            rate = _rate(path, settings, replace(options, resample=False))
        except MissingChannel as error:
            missing.append(error)
            continue
        step = min(_STEPS, key=lambda step: abs(np.log(step / rate)))
        if options.resample or near(rate, step):
            return settings | {"rate_hz": step}
        if set(channels) <= set(ACCEL + GYRO):
            tell(f"no LSM6DS samples at {rate:.3g} Hz; for one, add --resample to get {step:g} Hz")
        return settings | {"rate_hz": float(f"{rate:.3g}")}
    raise missing[0]


def _rate(path: str, settings: configs.Settings, options: FileOptions) -> float:
    """Times without a unit are read in the one that gives from 5 to 2,000 Hz."""
    errors = []
    for step in sorted(range(-17, 18), key=abs):
        try:
            guess = settings | {"rate_hz": 104 * 1.19**step}
            rate = Recording(path, guess, options, True, _silent).own_rate()
        except MissingChannel:
            raise
        except UserError as error:
            errors.append(error)
            continue
        if rate is None:
            raise UserError(f"{path} states no rate, and a model needs it; give --rate HZ")
        return rate
    raise errors[0]


def _silent(text: str) -> None:
    """What is odd about a file is told when it is read in earnest."""


def _refuse_copies(
    paths: Sequence[str], names: list[str], files: np.ndarray, counts: np.ndarray
) -> None:
    seen: dict[bytes, str] = {}
    starts = np.flatnonzero(np.diff(files, prepend=-1))
    twice = [(name, name) for name in names if paths.count(name) > 1]
    for start, part in zip(starts, np.split(counts, starts[1:]), strict=True):
        name = names[files[start]]
        if (part != part[0]).any() and (other := seen.setdefault(part.tobytes(), name)) != name:
            twice.append((name, other))
    if twice:
        raise UserError(
            f"{twice[0][0]} holds the same frames as {twice[0][1]}, so the model would be tested "
            "on what it learned; leave one out"
        )


def _check(labels: list[str]) -> None:
    if not 2 <= len(labels) <= MOST_LABELS:
        found = f"only the label {labels[0]}" if len(labels) == 1 else f"{len(labels)} labels"
        raise UserError(
            f"the recordings have {found}, and a model takes 2 to {MOST_LABELS}; record with "
            "--label NAME NAME, or give --label-from or --labels"
        )
    try:
        check_labels(labels)
    except ValueError as error:
        raise UserError(str(error)) from error
