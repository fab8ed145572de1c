"""Gravity, as the check of an accelerometer's scale."""

import numpy as np

_LEAST = 16  # counts; no sensor has fewer to 1 g


def misread_gravity(counts: np.ndarray, per_count: float) -> float | None:
    """What gravity reads in [frames, 3] of counts, in g, if it is there and is not 1 g.

    It is there if the mean stands out of the motion, or if the magnitude is steady as the sensor
    turns. Motion shortens the mean and lengthens the magnitude, so gravity lies between the two.
    """
    if len(counts) < 32:
        return None
    counts = counts.clip(-1e6, 1e6)
    low, size, high = np.quantile(np.linalg.norm(counts, axis=1), [0.25, 0.5, 0.75])
    mean = min(np.linalg.norm(np.median(counts, axis=0)), size)
    if high - low < 0.1 * size:
        mean = size
    too_large = mean > 0.3 * size and mean * per_count > 1.6
    too_small = mean > 0.6 * size and high - low < 0.8 * size and size * per_count < 0.65
    return float(size * per_count) if size >= _LEAST and (too_large or too_small) else None
