"""A pipeline that takes and gives NumPy arrays of any length."""

from array import array
from collections.abc import Iterator

import numpy as np

from . import config as configs
from .fast import pipeline_class

_WORDS = 1 << 20  # the most that one call to feed may make, unless a single row has more
_BLOCK = 8192


class Runner:
    """`work` is about how many frames are to come, which says whether numba is worth starting."""

    def __init__(
        self,
        settings: configs.Settings,
        rate_hz: float | None = None,
        work: int | None = None,
        block: int = _BLOCK,
    ) -> None:
        width = configs.build(settings, block=1, true_rate_hz=rate_hz).width
        block = min(block, max(_WORDS // width, 1) * settings["hop"])
        self.pipeline = configs.build(
            settings, pipeline_class(work), block=block, true_rate_hz=rate_hz
        )
        channels = len(settings["channels"])
        self._buffer = array("h", bytes(2 * block * channels))
        self._frames = np.frombuffer(self._buffer, np.int16).reshape(block, channels)

    def feed(self, counts: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each block of `counts` with its integer rows, which last until the next is asked for."""
        pipeline = self.pipeline
        rows = np.frombuffer(pipeline.rows, np.int32)
        for start in range(0, len(counts), pipeline.block):
            block = counts[start : start + pipeline.block]
            self._frames[: len(block)] = block
            made = pipeline.feed(self._buffer, len(block))
            yield block, rows[: made * pipeline.width].reshape(made, pipeline.width)
