"""From the pipeline's integer rows to real values."""

from typing import Any

import numpy as np

from onnorm.units import scales, value

WRAP = 1 << 30  # of the pipeline's frame counter


class Decoder:
    """Gives values in g and °/s (or, if not `physical`, counts) and frames that never wrap."""

    def __init__(self, pipeline: Any, physical: bool = True) -> None:
        self.width = len(pipeline.columns)
        self.scales = scales(pipeline, physical)[2:]
        self._factors = np.array([scale for scale, _ in self.scales], float)
        self._powers = [(i, power) for i, (_, power) in enumerate(self.scales) if power != 1]
        self._frame = 0
        self.labels: list[str] = pipeline.config.get("model", {}).get("labels", [])

    def label(self, prediction: Any, ready: Any) -> str:
        """The text that a row's `prediction` stands for; "" until the row is ready."""
        return self.labels[int(prediction)] if ready else ""

    def restart(self) -> None:
        """The pipeline has begun again at frame 0."""
        self._frame = 0

    def decode(self, words: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The frames, ready flags and values of whole rows, which must come in order."""
        rows = np.asarray(words, np.int32).reshape(-1, self.width)
        steps: np.ndarray = np.diff(rows[:, 0].astype(np.int64), prepend=self._frame)
        frames = self._frame + np.cumsum(steps & (WRAP - 1))
        if len(frames):
            self._frame = int(frames[-1])
        return frames, rows[:, 1].astype(np.int8), self.values(rows)

    def values(self, rows: np.ndarray) -> np.ndarray:
        """The columns after `frame` and `ready`."""
        return self.columns(rows, np.empty((self.width - 2, len(rows)))).T

    def columns(self, rows: np.ndarray, out: np.ndarray) -> np.ndarray:
        """The same, transposed into `out`, as data frames hold them. Each is rounded once."""
        np.multiply(rows.T[2:], self._factors[:, None], out=out)
        for column, power in self._powers:
            out[column] = value(rows[:, 2 + column], self._factors[column], power)
        return out
