"""Streams of any length, reduced to what a picture can show."""

from bisect import bisect
from collections.abc import Sequence

import numpy as np


class Trace:
    """The least, greatest and mean value of each named column, in buckets of frames.

    Values come about every `period` frames, and only those in `span` count. Buckets double in
    size to fit, so memory is fixed and yet no spike is lost.
    """

    def __init__(self, names: Sequence[str], period: int, span: range, buckets: int = 2048) -> None:
        self.names, self.period, self.span = list(names), period, span
        self.size = period
        shape = buckets, 1 + len(names)  # column 0 is the frame
        self.low, self.high = np.full(shape, np.inf), np.full(shape, -np.inf)
        self.total, self.count = np.zeros(shape), np.zeros((buckets, 1))

    def add(self, frames: np.ndarray, values: np.ndarray) -> None:
        inside = slice(*frames.searchsorted([self.span.start, self.span.stop]))
        frames, values = frames[inside], np.column_stack([frames[inside], values[inside]])
        if not len(frames):
            return
        parts = (
            (self.low, np.minimum, np.inf, values),
            (self.high, np.maximum, -np.inf, values),
            (self.total, np.add, 0, values),
            (self.count, np.add, 0, np.ones((len(frames), 1))),
        )
        half = len(self.count) // 2
        while frames[-1] - self.span.start >= self.size * 2 * half:
            self.size *= 2
            for kept, merge, empty, _ in parts:
                kept[:half], kept[half:] = merge(kept[::2], kept[1::2]), empty
        at, starts = np.unique((frames - self.span.start) // self.size, return_index=True)
        for kept, merge, _, new in parts:
            kept[at] = merge(kept[at], merge.reduceat(new, starts))

    def means(self) -> np.ndarray:
        """Of every bucket and named column; NaN where there was nothing."""
        return self.total[:, 1:] / np.where(self.count, self.count, np.nan)

    def column(self, name: str) -> np.ndarray:
        """Frame, least, mean and greatest of each bucket in use, with NaN where values pause."""
        used, i = self.count[:, 0] > 0, 1 + self.names.index(name)
        low, high, mean = self.low[used], self.high[used], self.total[used] / self.count[used]
        pauses = np.flatnonzero(low[1:, 0] - high[:-1, 0] > self.period) + 1
        return np.insert([mean[:, 0], low[:, i], mean[:, i], high[:, i]], pauses, np.nan, axis=1)


class Spectrogram:
    """The power of overlapping Hann windows: a steady tone reads its amplitude squared."""

    def __init__(self, signals: Sequence[str], length: int, span: range) -> None:
        self.signals = list(signals)
        self.window = int(np.clip(2 ** round(np.log2(8 * length + 1) / 2), 16, 256))
        self.hop = max(min(length // 400, self.window // 2), 1)
        self.power = Trace([""] * (len(signals) * self.window // 2), self.hop, span, 512)
        self._left, self._next = np.empty((0, len(signals))), -1

    def add(self, frames: np.ndarray, values: np.ndarray) -> None:
        """Take unbroken frames. No window spans a gap between two calls."""
        if frames[0] == self._next:
            values = np.vstack([self._left, values])
        self._next = frames[-1] + 1
        starts = np.arange(0, len(values) - self.window + 1, self.hop)
        self._left = values[len(starts) * self.hop :]
        if len(starts):
            runs = np.lib.stride_tricks.sliding_window_view(values, self.window, 0)[starts]
            taper = np.hanning(self.window + 1)[:-1] * 4 / self.window
            bins = np.fft.rfft((runs - runs.mean(2, keepdims=True)) * taper)[..., 1:]
            middles = self._next - len(values) + starts + self.window // 2
            self.power.add(middles, np.abs(bins).reshape(len(starts), -1) ** 2)

    def amplitudes(self, signal: str) -> np.ndarray:
        """Indexed by bin, from 1, and by bucket."""
        power = np.hsplit(self.power.means(), len(self.signals))
        return np.sqrt(power[self.signals.index(signal)].T)


class Bins:
    """The size of the pipeline's own `spectrum` columns, for a logarithmic axis.

    Bins that would share a pixel are shown by their largest, so that a narrow line stays.
    """

    def __init__(
        self, columns: Sequence[str], signals: Sequence[str], window: int, hop: int, span: range
    ) -> None:
        self.edges = np.unique(np.geomspace(1, window // 2 + 1, 100).round().astype(int))
        self._picks, groups = [], []
        for index, column in enumerate(columns):
            signal, _, label = column.rpartition("_")
            if signal in signals and label.startswith("bin"):
                self._picks.append(index)
                groups.append((signal, bisect(self.edges, int(label[3:])) - 1))
        self._starts = [i for i in range(len(groups)) if not i or groups[i] != groups[i - 1]]
        self._groups = [groups[i] for i in self._starts]
        self.trace = Trace([signal for signal, _ in self._groups], hop, span, 512)

    def add(self, frames: np.ndarray, values: np.ndarray) -> None:
        if self._picks:
            sizes = np.abs(values[:, self._picks])
            self.trace.add(frames, np.maximum.reduceat(sizes, self._starts, axis=1))

    def sizes(self, signal: str) -> np.ndarray:
        """Indexed by the stretch between two `edges`, and by bucket; NaN where not kept."""
        means = self.trace.means()
        sizes = np.full((len(self.edges) - 1, len(means)), np.nan)
        for (owner, group), column in zip(self._groups, means.T, strict=True):
            if owner == signal:
                sizes[group] = column
        return sizes
