"""The documented error bounds, applied to a pipeline's rows."""

import re

import numpy as np

import reference
from onnorm.config.settings import resolve
from signals import channels, values


def score_bound(z):
    return 0.005 + 0.003 * np.abs(z)


def _bound(label, expected, std, count, config):
    of_a_bin = 0.25 * count + 0.01 * std
    if label.startswith("velocity"):
        return 0.02 * expected + of_a_bin * reference.band_weights(label, config).sum() ** 0.5
    if label == "centroid_hz":
        return 0.005 * config["rate_hz"]
    if label == "peak_hz":  # of bins that are nearly as large, any may win
        return np.where(std > 0, config["rate_hz"] / 2, 1e-9)
    if label in ("sample", "min", "max", "crossings"):
        return 1e-9
    if label in ("skew", "kurtosis", "crest"):
        return 0.02 + 0.01 * np.abs(expected)
    if re.fullmatch(r"acf\d+|corr", label):
        return 0.01
    if re.fullmatch(r"bin\d+|.*Hz|.*rpm", label):
        return of_a_bin
    return 0.02 * count + 0.001 * np.abs(expected)


def score_error(make, frames, **settings):
    """The worst error of the samples' scores, as a share of its bound."""
    config = {"channels": channels(frames), "window": 1, "features": ["sample"], "warmup": 0}
    config = resolve(config | settings)
    found = values(make(config, 512), frames).to_numpy()[:, 2:]
    expected = reference.scores(frames, config["alpha"], config["method"])
    return (np.abs(found - expected) / score_bound(expected)).max()


def errors(make, config, frames):
    """Each column's worst error as a share of its bound, for an adaptive config of channels.

    Features of scores are held against the pipeline's own scores, and scores of features against
    its own unscaled features.
    """
    config = resolve({"channels": channels(frames), **config, "warmup": 0})
    found = values(make(config, 512), frames)
    assert len(found) == (len(frames) - config["window"]) // config["hop"] + 1 > 0
    if config["scale"] == "features":
        bare = values(make(config | {"scale": "none"}, 512), frames).iloc[:, 2:]
        floors = [reference.column_floor(name.split("_", 1)[1], config["method"]) for name in bare]
        expected = reference.scores(bare.to_numpy(), config["alpha"], config["method"], floors)
        worst = (np.abs(found.to_numpy()[:, 2:] - expected) / score_bound(expected)).max(0)
        return dict(zip(bare, worst, strict=True))
    if config["scale"] == "none":
        return feature_errors(found, config, frames)
    samples = config | {"window": 1, "hop": 1, "features": ["sample"]}
    return feature_errors(found, config, values(make(samples, 512), frames).to_numpy()[:, 2:], 0.01)


def feature_errors(found, config, source, count=1):
    """Each column's worst error as a share of its bound, where a count is worth `count`."""
    signals = zip(config["channels"], source.astype(float).T, strict=True)
    windows = {channel: reference.windows_of(x, config) for channel, x in signals}
    stds, shares = {channel: w.std(1) for channel, w in windows.items()}, {}
    for signal, label, expected in reference.features(windows, config):
        got = found[f"{signal}_{label}"].to_numpy()
        if label == "var":
            got, expected = np.sqrt(got), np.sqrt(expected)
        share = np.abs(got - expected) / _bound(label, expected, stds.get(signal, 0), count, config)
        shares[f"{signal}_{label}"] = share.max()
    return shares


def beyond(shares):
    """The columns that are out of bounds."""
    return {name: round(float(share), 2) for name, share in shares.items() if not share <= 1}
