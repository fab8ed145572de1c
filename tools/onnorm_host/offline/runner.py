"""A pipeline that takes and gives NumPy arrays."""

from array import array

import numpy as np

from .. import config as configs
from .pipeline import Pipeline

_WORDS = 1 << 20  # the most that one call to feed may make, unless a single row has more
_BLOCK = 1 << 15


class Runner:
    def __init__(
        self,
        settings: configs.Settings,
        rate_hz: float | None = None,
        block: int = _BLOCK,
    ) -> None:
        channels, hop = len(settings["channels"]), settings["hop"]
        width = configs.build(settings, block=1, true_rate_hz=rate_hz).width
        block = min(block, _BLOCK, max(_WORDS // width, 1) * hop)
        self.pipeline = configs.build(settings, Pipeline, block=block, true_rate_hz=rate_hz)
        self._buffer = array("h", bytes(2 * block * channels))
        self._frames = np.frombuffer(self._buffer, np.int16).reshape(block, channels)

    def blocks(self, counts: np.ndarray) -> list[np.ndarray]:
        """`counts` in pieces that `feed` takes."""
        block = self.pipeline.block
        return [counts[start : start + block] for start in range(0, len(counts), block)]

    def feed(self, block: np.ndarray) -> np.ndarray:
        """The integer rows that these frames complete."""
        pipeline = self.pipeline
        for channel, values in enumerate(block.T):  # twice as fast as one transposing copy
            self._frames[: len(block), channel] = values
        made = pipeline.feed(self._buffer, len(block))
        words = np.frombuffer(pipeline.rows, np.int32, made * pipeline.width)
        return words.reshape(made, pipeline.width).copy()
