"""The firmware's pipeline as a scikit-learn transformer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from . import config as configs
from .decoder import WRAP, Decoder
from .errors import UserError, require
from .outputs import StrPath
from .recording.events import Gap, Item, Label, Restart
from .recording.options import DEFAULTS, FileOptions
from .replay import steps
from .runner import Runner

if TYPE_CHECKING:
    import pandas as pd
    from sklearn import base
    from sklearn.utils import validation
else:
    pd = require("pandas", "train")
    base = require("sklearn.base", "train")
    validation = require("sklearn.utils.validation", "train")

_FACTS = ("file", "frame", "rate_hz", "label")  # columns of X that are no channels


def read_frames(
    paths: Sequence[StrPath], config: configs.Source = None, options: FileOptions = DEFAULTS
) -> "pd.DataFrame":
    """Recordings as one table of counts, then `file`, `frame`, `rate_hz` and any `label`."""
    from .batch import Batch

    batch, parts = Batch(paths, config, options), []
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
                    part = pd.DataFrame(item, columns=batch.settings["channels"])
                    frames = np.arange(frame, frame + len(item))
                    facts = zip(_FACTS, (name, frames, rate or np.nan, label), strict=True)
                    parts.append(part.assign(**dict(list(facts)[: 3 + batch.labels])))
                    frame += len(item)
    if not parts:
        raise UserError("the recordings hold no frames; record for longer")
    return pd.concat(parts, ignore_index=True)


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
                from .fitting import fit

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
        return rows, pd.Series(np.asarray(y)[ends], rows.index, name=getattr(y, "name", None))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        validation.check_is_fitted(self)
        return np.array(configs.build(self.config_, block=1).columns[2:], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _counts(self, X: Any, reset: bool) -> np.ndarray:
        channels = self.config_["channels"]
        names = list(getattr(X, "columns", ()))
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

    def _runs(self, X: Any, counts: np.ndarray) -> list["_Run"]:
        facts = {
            name: np.asarray(X[name]) for name in _FACTS[:3] if name in getattr(X, "columns", ())
        }
        starts = {0}
        if "file" in facts:
            starts.update(np.flatnonzero(facts["file"][1:] != facts["file"][:-1]) + 1)
        strides = np.diff(np.asarray(facts.get("frame", ()), np.int64))
        if 2 * np.count_nonzero(strides != 1) > len(counts):
            raise ValueError("X's frames are shuffled; split it by file or in stretches of time")
        starts.update(np.flatnonzero(strides <= 0) + 1)
        runs, edges = [], [*sorted(starts), len(counts)]
        for start, stop in zip(edges, edges[1:], strict=False):
            rate = float(facts["rate_hz"][start]) if "rate_hz" in facts else np.nan
            jumps = np.flatnonzero(strides[start : stop - 1] > 1) + 1
            pieces = np.split(counts[start:stop], jumps)
            runs.append(_Run(self.config_, None if np.isnan(rate) else rate, stop - start, pieces))
        return runs

    def _transform(self, X: Any, hold: bool) -> tuple["pd.DataFrame", np.ndarray]:
        """The table, and the position in X of each ready row's last frame."""
        names = self.get_feature_names_out()
        counts = self._counts(X, reset=False)
        runs = self._runs(X, counts)
        most = len(counts) // self.config_["hop"] + sum(len(run.pieces) for run in runs)
        # The last row stays zero, for frames that have no ready row to hold.
        values = np.zeros(
            (most + 1, len(names)), np.int32 if self.output == "words" else np.float32
        )
        ends, held = np.empty(most, np.int64), np.full(len(counts) if hold else 0, -1)
        made = offset = 0
        for run in runs:
            first = made
            if run.length >= self.config_["window"]:
                for frames, rows in self._ready(run, len(counts)):
                    ends[made : made + len(rows)] = frames + offset
                    values[made : made + len(rows)] = rows
                    made += len(rows)
            if hold:
                newest = ends[first:made].searchsorted(offset + np.arange(run.length), "right")
                held[offset : offset + run.length] = np.where(newest, first + newest - 1, -1)
            offset += run.length
        ends = ends[:made]
        index = X.index if isinstance(X, pd.DataFrame) else None
        if hold:
            return pd.DataFrame(values[held], index, names, copy=False), ends
        index = pd.Index(ends, copy=False) if index is None else index[ends]
        return pd.DataFrame(values[:made], index, names, copy=False), ends

    def _ready(self, run: "_Run", work: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Blocks of ready rows, with their positions in the run."""
        for step in steps(run, lambda settings, rate: Runner(settings, rate, work)):
            if step.restarted:
                decoder = Decoder(step.pipeline, physical=self.output == "physical")
            words = step.words if step.words[:, 1].all() else step.words[step.words[:, 1] != 0]
            frames = step.frame + ((words[:, 0] - step.frame % WRAP) & (WRAP - 1)).astype(np.int64)
            yield frames, words[:, 2:] if self.output == "words" else decoder.values(words)


@dataclass
class _Run:
    """Frames that one pipeline takes, with a gap between each two pieces."""

    settings: configs.Settings
    rate_hz: float | None
    length: int
    pieces: list[np.ndarray]

    def __iter__(self) -> Iterator[Item]:
        for piece in self.pieces:
            yield piece
            yield Gap(0)  # frame numbers then stay positions in the run
