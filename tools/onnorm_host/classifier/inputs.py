"""How a row's words become what a scikit-learn classifier reads."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Inputs:
    """The classifier reads `values(words) @ slopes + offsets`."""

    words: np.ndarray  # typical rows, without `frame` and `ready`
    scales: np.ndarray  # for each column, as `onnorm.units.scales` gives them
    powers: np.ndarray
    slopes: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of_words(cls, words: np.ndarray, slopes: np.ndarray, offsets: np.ndarray) -> "Inputs":
        ones = np.ones(words.shape[1])
        return cls(words, ones, ones, slopes, offsets)

    def values(self, words: np.ndarray, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        """As the transformer gives them."""
        return ((words * self.scales[columns]) ** self.powers[columns]).astype(np.float32)
