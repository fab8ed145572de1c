"""Score and Standard as people write them by hand: floats, one sample at a time."""

from math import cos, pi, sqrt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable, Sequence


def plain(features: bool, tones: "Sequence[float]") -> "Callable[[array[int]], list[float]]":
    """Takes six-axis frames. `tones` are in turns a frame."""
    means, variances = [0.0] * 6, [1.0] * 6
    coefficients = [2 * cos(2 * pi * tone) for tone in tones]

    def feed(frames: "array[int]") -> "list[float]":
        row = []
        for channel in range(6):
            mean, variance, scores = means[channel], variances[channel], []
            for at in range(channel, len(frames), 6):
                deviation = frames[at] - mean
                scores.append(max(-16.0, min(16.0, deviation / sqrt(max(variance, 1 / 12)))))
                mean += 0.01 * deviation
                variance = 0.99 * (variance + 0.01 * deviation * deviation)
            means[channel], variances[channel] = mean, variance
            if not features:
                row += scores
                continue
            row += [min(scores), max(scores)]
            level = sum(scores) / len(scores)
            for coefficient in coefficients:
                last = before = 0.0
                for z in scores:
                    last, before = z - level + coefficient * last - before, last
                power = last * last + before * before - coefficient * last * before
                row.append(2 * sqrt(abs(power)) / len(scores))
        return row

    return feed
