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
    sizes = np.linalg.norm(counts, axis=1)
    low, size, high = np.quantile(sizes, [0.25, 0.5, 0.75])
    centres = counts.clip(-5 * size, 5 * size).mean(axis=0), np.median(counts, axis=0)
    mean = min(np.linalg.norm(centres, axis=1).max(), size)
    if high - low < 0.1 * size:
        mean = size
    thirds = [np.median(part) for part in np.array_split(sizes, 3)]
    lasting = size >= _LEAST and max(thirds) < 3 * min(thirds)  # as a ramp for testing is not
    too_large = mean > 0.3 * size and mean * per_count > 1.6
    too_small = mean > 0.6 * size and size * per_count < 0.65
    return float(size * per_count) if lasting and (too_large or too_small) else None
