"""The fastest ulab code that we found for each piece of work.

A feature takes a window of int16 frames and gives one value a channel. ulab's floats are software
on an RP2040, so these stay in int16 as long as they can. That favours ulab: they are wrong for
windows over 128 frames, or a sample over 32,767 counts from the mean. ulab 6.5 also takes
int16 for unsigned when it sorts, or subtracts floats from it.
"""

from math import sqrt

from ulab import numpy as np
from ulab import scipy, utils

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable, Sequence
    from typing import Any

    Work = Callable[[Any], Any]

_RATE_HZ, _MM_S2 = 104, 0.488 * 9.80665  # of the default config, and of its count
_SIGN = np.array([-32768], dtype=np.int16)


def _sum(x: "Any", axis: int = 0) -> "Any":
    """ulab's integer sums wrap, so the high bytes are summed apart."""
    high = np.sum(np.right_shift(x, 8), axis=axis)
    return high * 256.0 + (np.sum(x, axis=axis) - np.left_shift(high, 8))


def _mean(x: "Any") -> "Any":
    return _sum(x) / len(x)


def _centred(x: "Any") -> "tuple[Any, Any]":
    """The frames less the floor of their mean, and what is left of the mean."""
    mean = _mean(x)
    floor = np.floor(mean)
    return x - np.array(floor, dtype=np.int16), mean - floor


def _products(x: "Any", y: "Any") -> "Any":
    return np.array([np.dot(x[:, c], y[:, c]) for c in range(x.shape[1])]) / len(x)


def _var(x: "Any") -> "Any":
    d, rest = _centred(x)
    return _products(d, d) - rest * rest


def _std(x: "Any") -> "Any":
    return np.sqrt(_var(x))


def _mad(x: "Any") -> "Any":
    d, rest = _centred(x)
    above = np.sum(np.array(d > 0, dtype=np.uint8), axis=0)
    return (_sum(abs(d)) + rest * (len(x) - 2.0 * above)) / len(x)


def _crossings(x: "Any") -> "Any":
    above = x > np.array(np.floor(_mean(x)), dtype=np.int16)
    return np.sum(np.array(above[1:] != above[:-1], dtype=np.uint8), axis=0)


def _moment(x: "Any", order: int) -> "Any":
    d = np.array(x) - _mean(x)
    squares = d * d
    return _products(squares, d if order == 3 else squares) / _products(d, d) ** (order / 2)


def _crest(x: "Any") -> "Any":
    mean = _mean(x)
    return np.maximum(np.array(np.max(x, axis=0)) - mean, mean - np.min(x, axis=0)) / _std(x)


def _sorted(x: "Any") -> "Any":
    """In offset binary."""
    return np.sort(x + _SIGN, axis=0)


def _quantile(ordered: "Any", share: float) -> "Any":
    rank, weight = divmod(share * (len(ordered) - 1), 1)
    pair = ordered[int(rank) : int(rank) + 2] + _SIGN
    return pair[0] * (1 - weight) + pair[1] * weight


def _iqr(x: "Any") -> "Any":
    ordered = _sorted(x)
    return _quantile(ordered, 0.75) - _quantile(ordered, 0.25)


def _spectrum(x: "Any") -> "Any":
    half = len(x) // 2
    return [utils.spectrogram(x[:, c])[1 : half + 1] / half for c in range(x.shape[1])]


def _segments8(x: "Any") -> "Any":
    length = len(x) // 8
    return _sum(x.flatten(order="F").reshape((x.size // length, length)), 1) / length


def _acf4(x: "Any") -> "Any":
    d, _ = _centred(x)
    return np.array([np.dot(c[4:], c[:-4]) / np.dot(c, c) for c in d.transpose()])


def corr(pairs: "Sequence[tuple[int, int]]") -> "Work":
    def work(x: "Any") -> "Any":
        d = list(_centred(x)[0].transpose())
        squares = [np.dot(c, c) for c in d]
        return np.array([np.dot(d[a], d[b]) / sqrt(squares[a] * squares[b]) for a, b in pairs])

    return work


def _peak_hz(x: "Any") -> "Any":
    found = []
    for channel in x.transpose():
        sizes = utils.spectrogram(channel)
        sizes[0] = 0
        k = np.argmax(sizes[: len(x) // 2 + 1])
        side = 1 if sizes[k + 1] > sizes[k - 1] else -1
        found.append(k + side * sizes[k + side] / (sizes[k] + sizes[k + side]))
    return np.array(found) * (_RATE_HZ / len(x))


def centroid(window: int) -> "Work":
    hz = np.arange(1, window // 2 + 1) * (_RATE_HZ / window)

    def work(x: "Any") -> "Any":
        found = []
        for channel in x.transpose():
            re, im = (part[1 : len(hz) + 1] for part in np.fft.fft(channel))
            powers = re * re + im * im
            found.append(np.dot(powers, hz) / np.sum(powers))
        return np.array(found)

    return work


def velocity(first: int, window: int) -> "Work":
    """Of the first three channels, from bin `first` to half the rate."""
    weights = _MM_S2 * sqrt(2) / (2 * np.pi * _RATE_HZ) / np.arange(first, window // 2 + 1)
    weights[-1] /= sqrt(2)
    weights *= weights

    def work(x: "Any") -> "Any":
        found = []
        for channel in range(3):
            re, im = (part[first : window // 2 + 1] for part in np.fft.fft(x[:, channel]))
            found.append(np.dot(re * re + im * im, weights))
        return np.sqrt(np.array(found))

    return work


def gravity(sos: "list[float]", first: int, across: bool) -> "Work":
    """A part of the vector from channel `first` on. `sos` is the accelerometer's low-pass."""
    section = np.array([sos])
    states: list[Any] = []

    def work(x: "Any") -> "Any":
        if not states:
            states.extend(np.array([[1 - sos[0], sos[2] - sos[5]]]) * v for v in x[0, :3])
        up = []
        for axis in range(3):
            low, states[axis] = scipy.signal.sosfilt(section, x[:, axis], zi=states[axis])
            up.append(low)
        (u, v, w), (a, b, c) = up, (np.array(x[:, first + axis]) for axis in range(3))
        along, square = a * u + b * v + c * w, u * u + v * v + w * w
        if across:
            return np.sqrt(abs(a * a + b * b + c * c - along * along / square))
        return along / np.sqrt(square)

    return work


def band(first: int, last: int) -> "Work":
    def work(x: "Any") -> "Any":
        powers = []
        for channel in range(x.shape[1]):
            re, im = (part[first : last + 1] for part in np.fft.fft(x[:, channel]))
            powers.append(np.dot(re, re) + np.dot(im, im))
        return np.sqrt(np.array(powers) * 2) / len(x)

    return work


def tones(turns: "Sequence[float]", window: int) -> "Work":
    """Waves with their own mean taken off ignore the window's."""
    angles = [np.arange(window) * (2 * np.pi * turn) for turn in turns]
    waves = [np.cos(angle) for angle in angles] + [np.sin(angle) for angle in angles]
    basis = np.array([(wave - np.mean(wave)) * (2 / window) for wave in waves])

    def work(x: "Any") -> "Any":
        parts = np.dot(basis, x)
        parts *= parts
        return np.sqrt(parts[: len(turns)] + parts[len(turns) :])

    return work


def _scale(variance: "Any") -> "Any":
    return np.sqrt(variance if np.min(variance) > 1 / 12 else np.maximum(variance, 1 / 12))


def _limited(z: "Any") -> "Any":
    return z if np.min(z) >= -16 and np.max(z) <= 16 else np.clip(z, -16, 16)


def score(channels: int) -> "Work":
    """The recursions by `sosfilt`, each a sample late, which makes the score causal."""
    means, variances = (
        np.array([[0, 0.01, 0, 1, -0.99, 0]]),
        np.array([[0, 0.0099, 0, 1, -0.99, 0]]),
    )
    states = [[np.zeros((1, 2)), np.ones((1, 2))] for _ in range(channels)]

    def work(x: "Any") -> "Any":
        z = np.array(x)
        for channel, state in enumerate(states):
            d = z[:, channel]
            mean, state[0] = scipy.signal.sosfilt(means, d, zi=state[0])
            d -= mean
            variance, state[1] = scipy.signal.sosfilt(variances, d * d, zi=state[1])
            d /= _scale(variance)
        return _limited(z)

    return work


def score_one(channels: int) -> "Work":
    means, variances = np.zeros(channels), np.ones(channels)
    gain, decay = np.full(channels, 0.01), np.full(channels, 0.99)

    def work(x: "Any") -> "Any":
        nonlocal means, variances
        z = np.array(x)
        z -= means
        step = z * gain
        means += step
        step *= z
        z /= _scale(variances)
        variances += step
        variances *= decay
        return _limited(z)

    return work


def standard(turns: "Sequence[float]") -> "Work":
    scores, amplitudes = score(6), tones(turns, 128)

    def work(x: "Any") -> "Any":
        z = scores(x)
        return np.min(z, axis=0), np.max(z, axis=0), amplitudes(z)

    return work


def sliding(feature: "Work", window: int, channels: int) -> "Work":
    """`feature` of the last `window` frames, at every frame."""
    ring, place = np.zeros((2 * window, channels), dtype=np.int16), [0]

    def work(x: "Any") -> "Any":
        at = place[0]
        ring[at] = ring[at + window] = x
        place[0] = (at + 1) % window
        return feature(ring[at + 1 : at + 1 + window])

    return work


FEATURES: "dict[str, Work]" = {
    "sample": lambda x: x[-1],
    "min": lambda x: np.min(x, axis=0),
    "max": lambda x: np.max(x, axis=0),
    "mean": _mean,
    "var": _var,
    "std": _std,
    "rms": lambda x: np.sqrt(_products(x, x)),
    "mad": _mad,
    "p50": lambda x: _quantile(_sorted(x), 0.5),
    "iqr": _iqr,
    "skew": lambda x: _moment(x, 3),
    "kurtosis": lambda x: _moment(x, 4),
    "crest": _crest,
    "crossings": _crossings,
    "spectrum": _spectrum,
    "segments8": _segments8,
    "acf4": _acf4,
    "peak_hz": _peak_hz,
}


def on_frames(work: "Work", channels: int) -> "Callable[[array[int]], Any]":
    """`work` as a function of one buffer, which its caller refills."""
    view: list[Any] = []

    def feed(frames: "array[int]") -> "Any":
        if not view:
            flat = np.frombuffer(frames, dtype=np.int16)
            rows = len(flat) // channels
            view.append(flat.reshape((rows, channels)) if rows > 1 else flat)
        return work(view[0])

    return feed
