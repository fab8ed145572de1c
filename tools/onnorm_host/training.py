"""The firmware's pipeline as a scikit-learn transformer."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from onnorm.pipeline import Pipeline
from onnorm.units import ACCEL, GYRO, per_count

from . import config as configs
from .console import notices
from .errors import UserError, require
from .offline.runs import Ends, Run, joined, ready_rows
from .outputs import StrPath
from .recording.events import Gap, Label, Restart
from .recording.names import ACCEL_UNITS, GYRO_UNITS
from .recording.options import DEFAULTS, FileOptions
from .recording.timebase import measure, near

if TYPE_CHECKING:
    import pandas as pd
    from sklearn import base
    from sklearn.utils import validation
else:
    pd = require("pandas", "train")
    base = require("sklearn.base", "train")
    validation = require("sklearn.utils.validation", "train")

_FACTS = ("file", "frame", "rate_hz", "label")  # columns of X that are no channels
_READ_FOR = "{accel_range_g} g, {gyro_range_dps} dps, {rate_hz:g} Hz"  # what gives counts a meaning


def read_frames(
    paths: Sequence[StrPath],
    config: configs.Source,
    options: FileOptions = DEFAULTS,
    tell: Callable[[str], None] = notices.tell,
) -> "pd.DataFrame":
    """Recordings as one table of counts, then `file`, `frame`, `rate_hz` and any `label`.

    The counts are at `config`'s ranges and rate, which a last column, `read_for`, states.
    Where a channel has one of these names, the other column's ends in an underscore.
    """
    from .batch import Batch

    batch = Batch(paths, replace(configs.load(config), given=True), options, tell=tell)
    parts, facts = [], []
    for name, recording in zip(batch.names, batch.recordings, strict=True):
        frame, label, rate = 0, "", recording.rate_hz
        for item in recording:
            match item:
                case Gap(lost):
                    frame += lost or 1  # only a jump in `frame` shows a gap
                case Label(text):
                    label = text
                case Restart(_, rate_hz):
                    frame, rate = 0, rate_hz
                case np.ndarray():
                    parts.append(item)
                    facts.append((name, frame, rate or np.nan, label))
                    frame += len(item)
    if not parts:
        raise UserError("the recordings hold no frames; record for longer")
    sizes = np.array([len(part) for part in parts])
    channels = batch.settings["channels"]
    table = pd.DataFrame(np.concatenate(parts), columns=channels, copy=False)
    each = pd.DataFrame(facts, columns=_FACTS).iloc[:, : 3 + batch.labels]
    each["frame"] -= sizes.cumsum() - sizes
    each = each.take(each.index.repeat(sizes)).set_axis(table.index)
    each["frame"] += table.index
    each["read_for"] = pd.Series(_READ_FOR.format(**batch.settings), table.index, "category")
    return table.join(each.rename(columns=lambda name: beside(channels, name)))


def beside(channels: list[str], name: str) -> str:
    """The name of a column that is no channel."""
    return beside(channels, f"{name}_") if name in channels else name


def _is_labelled(y: Any) -> np.ndarray:
    labels = pd.Series(np.asarray(y, object))
    return (labels.notna() & (labels.fillna("") != "")).to_numpy()


def _strides(index: "pd.Index", rate_hz: float | None) -> np.ndarray:
    """From each frame's number to the next's, as an index of numbers or of times shows it."""
    index = index.get_level_values(-1)
    if index.dtype.kind in "iu":
        return np.diff(index.to_numpy(np.int64))
    strides, dated = np.ones(max(len(index) - 1, 0), np.int64), index.dtype.kind in "mM"
    if not (len(strides) and (dated or index.dtype.kind == "f")):
        return strides
    times = np.asarray((index - index[0]).total_seconds() if dated else index, float)
    back, in_ms = np.diff(times) < 0, np.allclose(times, times.round(3), 0, 1e-6)
    timebase = measure(times, 1e-3 * in_ms, []) if back.mean() < 0.1 else None
    if timebase is None:
        return strides - back
    if dated and rate_hz and not near(timebase.rate("s"), rate_hz):
        raise ValueError(
            f"X's index is at {timebase.rate('s'):.5g} Hz, but the config is for {rate_hz:g} Hz; "
            'give every frame, or set "rate_hz" in the config'
        )
    for row, lost in timebase.check(times)[0].items():
        strides[row - 1] = lost and lost + 1
    return strides


class PipelineTransformer(base.TransformerMixin, base.BaseEstimator):
    """Turns frames into the rows that a board with the same config would give.

    X has one frame a row, in order of time. A data frame's channels are found by name. Where its
    `file` changes or its `frame` falls, the pipeline starts afresh; where `frame` jumps, there is a
    gap; and `rate_hz` is the true rate. `read_frames` gives all three. Without `frame`, the index
    says as much, if it holds numbers or times.

    `transform` returns the ready rows, each under the index that X has at the row's last frame.

    config: a preset's name, a JSON file or a dict. With policy "frozen" and no constants, `fit`
        finds them. After `fit`, `config_` is the config for the board, and `fingerprint_` its own.
    output: "physical" (g and °/s, as `onnorm replay`), "counts" (as `Pipeline.transform`) or
        "words" (the integers of `Pipeline.rows`).
    hold: give a row for every frame: the newest ready one, or zeros while there is none. A
        scikit-learn Pipeline needs this, as it never drops rows of y.
    resolution: the value in X of one count, for all channels or each. None if X holds counts. For
        ax to gz it is the count of the config's range, as on the board.
    """

    def __init__(
        self,
        config: configs.Source = None,
        output: str = "physical",
        hold: bool = False,
        resolution: Any = None,
    ) -> None:
        self.config = config
        self.output = output
        self.hold = hold
        self.resolution = resolution

    def fit(self, X: Any, y: Any = None) -> "PipelineTransformer":
        if self.output not in ("physical", "counts", "words"):
            raise ValueError(f"output is {self.output!r}; use 'physical', 'counts' or 'words'")
        if self.hold and y is not None and np.asarray(y).ndim == 1 and not _is_labelled(y).all():
            raise ValueError('y has frames with no label; leave them out: X = X[X.label != ""]')
        try:
            loaded = configs.load(self.config)
            self.config_ = loaded.settings
            counts = self._counts(X, reset=True)
            if counts.shape[1] != len(self.config_["channels"]):
                if "channels" in loaded.stated or hasattr(self, "feature_names_in_"):
                    raise ValueError(f"X must have the channels {self.config_['channels']}")
                names = [f"x{i}" for i in range(counts.shape[1])]
                self.config_ = configs.load(self.config_ | {"channels": names}).settings
            self._check_resolution()
            if self.config_["policy"] == "frozen" and "constants" not in self.config_:
                from .offline.fitting import fit

                self.config_ = fit(self.config_, self._runs(X, counts))
            self.fingerprint_ = configs.build(self.config_).fingerprint
        except UserError as error:
            raise ValueError(str(error)) from error
        return self

    def transform(self, X: Any) -> "pd.DataFrame":
        return self._transform(X, self.hold)[0]

    def rows_and_labels(self, X: Any, y: Any) -> tuple["pd.DataFrame", "pd.Series"]:
        """The ready rows whose last frame has a label, and those. `y` has one for each frame."""
        validation.check_consistent_length(X, y)
        rows, ends = self._transform(X, hold=False)
        labels = pd.Series(np.asarray(y)[joined(ends)], rows.index, name=getattr(y, "name", None))
        kept = _is_labelled(labels)
        return rows[kept], labels[kept]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        validation.check_is_fitted(self)
        # A model that was stored under other kernels must not run on these.
        pipeline = Pipeline(self.config_, block=1, fingerprint=self.fingerprint_)
        return np.array(pipeline.columns[2:], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _counts(self, X: Any, reset: bool) -> np.ndarray:
        channels = self.config_["channels"]
        names = list(getattr(X, "columns", ()))
        wanted = _READ_FOR.format(**self.config_)
        read_for = beside(channels, "read_for")
        if read_for in names and (others := set(X[read_for].unique()) - {wanted}):
            raise ValueError(
                f"X was read for {others.pop()}, not {wanted}; "
                "give read_frames and the transformer the same config"
            )
        if set(channels) <= set(names):
            X = X[channels]
        elif any(isinstance(name, str) for name in names) and (reset or self._named()):
            raise ValueError(f"X must have a column for each of the channels {channels}")
        values = validation.validate_data(self, X, reset=reset)
        if values.dtype == np.int16 and self.resolution is None:
            return values
        counts = np.rint(values / (1 if self.resolution is None else np.asarray(self.resolution)))
        if self.resolution is None and not np.array_equal(counts, values):
            raise ValueError("X holds fractions, so not counts; give the resolution of one count")
        if not -32768 <= counts.min() <= counts.max() <= 32767:
            raise ValueError("X exceeds 16-bit counts; clip it, or give a coarser resolution")
        return counts.astype(np.int16)

    def _check_resolution(self) -> None:
        """A count of another size would scale all that the board has not scaled away."""
        config = self.config_
        if self.resolution is None or (
            config["scale"] != "none" and config["policy"] == "adaptive"
        ):
            return
        sizes = np.broadcast_to(self.resolution, len(config["channels"]))
        for name, size in zip(config["channels"], sizes, strict=True):
            units = ACCEL_UNITS if name in ACCEL else GYRO_UNITS if name in GYRO else {}
            right = {unit: per_count(config, name) / worth for unit, worth in units.items()}
            if right and size != 1 and not np.isclose(size, [*right.values()], 0.005, 0).any():
                raise ValueError(
                    f"resolution is {size:g} for {name}, but one count at the config's range is "
                    f"{' or '.join(f'{value:.5g} {unit}' for unit, value in right.items())}; "
                    "give that, or set the range in the config"
                )

    def _named(self) -> bool:
        return hasattr(self, "feature_names_in_")

    def _runs(self, X: Any, counts: np.ndarray) -> list[Run]:
        channels = self.config_["channels"]
        columns = {name: beside(channels, name) for name in _FACTS[:3]}
        facts = {n: np.asarray(X[c]) for n, c in columns.items() if c in getattr(X, "columns", ())}
        starts = {0}
        if "file" in facts:
            starts.update(np.flatnonzero(facts["file"][1:] != facts["file"][:-1]) + 1)
        strides = np.diff(np.asarray(facts.get("frame", ()), np.int64))
        if "frame" not in facts and isinstance(X, pd.DataFrame):
            moving = set(channels) & set(ACCEL + GYRO)
            strides = _strides(X.index, self.config_["rate_hz"] if moving else None)
        breaks = np.count_nonzero(strides != 1)
        if (breaks - 1) * max(self.config_["window"], 3) > len(counts):
            raise ValueError(
                f"X's {len(counts)} frames have {breaks} breaks, as if shuffled or thinned, and "
                "too few fill a window; split X by file or in stretches of time"
                + ", or reset its index if no frame is missing"
                * ("frame" not in facts)
            )
        starts.update(np.flatnonzero(strides <= 0) + 1)
        runs, edges = [], [*sorted(map(int, starts)), len(counts)]
        for start, stop in zip(edges, edges[1:], strict=False):
            rate = float(facts["rate_hz"][start]) if "rate_hz" in facts else np.nan
            jumps = np.flatnonzero(strides[start : stop - 1] > 1) + 1
            pieces = np.split(counts[start:stop], jumps)
            runs.append(Run(self.config_, None if np.isnan(rate) else rate, stop - start, pieces))
        return runs

    def _transform(self, X: Any, hold: bool) -> tuple["pd.DataFrame", list[Ends]]:
        """The table, and the positions in X of the ready rows' last frames."""
        names = self.get_feature_names_out()
        counts = self._counts(X, reset=False)
        runs = self._runs(X, counts)
        values, ends = ready_rows(runs, self.output)
        index = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(len(counts))
        if hold:
            newest = np.zeros(len(counts), np.intp)  # 0 stands for a row of zeros
            newest[joined(ends)] = np.arange(1, values.shape[1] + 1)
            for part in np.split(newest, np.cumsum([run.length for run in runs[:-1]], dtype=int)):
                np.maximum.accumulate(part, out=part)
            values = np.pad(values, ((0, 0), (1, 0))).take(newest, axis=1)
        else:
            index = index[joined(ends)]
        return pd.DataFrame(values.T, index, names, copy=False), ends
