"""The firmware's pipeline as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from onnorm.pipeline import Pipeline

from . import config as configs
from .errors import UserError, require
from .offline.runs import Run, joined, ready_rows
from .outputs import StrPath
from .recording.events import Gap, Label, Restart
from .recording.options import DEFAULTS, FileOptions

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
    paths: Sequence[StrPath], config: configs.Source, options: FileOptions = DEFAULTS
) -> "pd.DataFrame":
    """Recordings as one table of counts, then `file`, `frame`, `rate_hz` and any `label`.

    The counts are at `config`'s ranges and rate, which a last column, `read_for`, states.
    """
    from .batch import Batch

    batch = Batch(paths, replace(configs.load(config), given=True), options)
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
    table = pd.DataFrame(np.concatenate(parts), columns=batch.settings["channels"], copy=False)
    each = pd.DataFrame(facts, columns=_FACTS).iloc[:, : 3 + batch.labels]
    each["frame"] -= sizes.cumsum() - sizes
    table = table.join(each.take(each.index.repeat(sizes)).set_axis(table.index))
    table["frame"] += table.index
    table["read_for"] = pd.Series(_READ_FOR.format(**batch.settings), table.index, "category")
    return table


class PipelineTransformer(base.TransformerMixin, base.BaseEstimator):
    """Turns frames into the rows that a board with the same config would give.

    X has one frame a row, in order of time. A data frame's channels are found by name. Where its
    `file` changes or its `frame` falls, the pipeline starts afresh; where `frame` jumps, there is a
    gap; and `rate_hz` is the true rate. `read_frames` gives all three.

    `transform` returns the ready rows, each under the index that X has at the row's last frame.

    config: a preset's name, a JSON file or a dict. With policy "frozen" and no constants, `fit`
        finds them. After `fit`, `config_` is the config for the board, and `fingerprint_` its own.
    output: "physical" (g and °/s, as `onnorm replay`), "counts" (as `Pipeline.transform`) or
        "words" (the integers of `Pipeline.rows`).
    hold: give a row for every frame: the newest ready one, or zeros while there is none. A
        scikit-learn Pipeline needs this, as it never drops rows of y.
    resolution: the value in X of one count, for all channels or each. None if X holds counts.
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
        try:
            loaded = configs.load(self.config)
            self.config_ = loaded.settings
            counts = self._counts(X, reset=True)
            if counts.shape[1] != len(self.config_["channels"]):
                if "channels" in loaded.stated or hasattr(self, "feature_names_in_"):
                    raise ValueError(f"X must have the channels {self.config_['channels']}")
                names = [f"x{i}" for i in range(counts.shape[1])]
                self.config_ = configs.load(self.config_ | {"channels": names}).settings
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
        """The ready rows, and the label of each one's last frame. `y` has one for each frame."""
        validation.check_consistent_length(X, y)
        rows, ends = self._transform(X, hold=False)
        return rows, pd.Series(
            np.asarray(y)[joined(ends)], rows.index, name=getattr(y, "name", None)
        )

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
        if "read_for" in names and (others := set(X["read_for"].unique()) - {wanted}):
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

    def _named(self) -> bool:
        return hasattr(self, "feature_names_in_")

    def _runs(self, X: Any, counts: np.ndarray) -> list[Run]:
        facts = {
            name: np.asarray(X[name]) for name in _FACTS[:3] if name in getattr(X, "columns", ())
        }
        starts = {0}
        if "file" in facts:
            starts.update(np.flatnonzero(facts["file"][1:] != facts["file"][:-1]) + 1)
        strides = np.diff(np.asarray(facts.get("frame", ()), np.int64))
        breaks = np.count_nonzero(strides != 1)
        if (breaks - 1) * max(self.config_["window"], 3) > len(counts):
            raise ValueError(
                f"X's {len(counts)} frames have {breaks} breaks, as if shuffled, and too few fill "
                "a window; split X by file or in stretches of time"
            )
        starts.update(np.flatnonzero(strides <= 0) + 1)
        runs, edges = [], [*sorted(map(int, starts)), len(counts)]
        for start, stop in zip(edges, edges[1:], strict=False):
            rate = float(facts["rate_hz"][start]) if "rate_hz" in facts else np.nan
            jumps = np.flatnonzero(strides[start : stop - 1] > 1) + 1
            pieces = np.split(counts[start:stop], jumps)
            runs.append(Run(self.config_, None if np.isnan(rate) else rate, stop - start, pieces))
        return runs

    def _transform(self, X: Any, hold: bool) -> tuple["pd.DataFrame", list[range]]:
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
