"""An independent float64 reference: NumPy, SciPy and pandas, sharing no code with the kernels."""

import re
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd
from scipy import signal as dsp

from onnorm.config.settings import resolve


def hertz(text):
    return float(text[:-3]) / 60 if text.endswith("rpm") else float(text[:-2])


def scores(x, alpha, method="std", floor=None):
    """The causal score of each column of x."""
    table = pd.DataFrame(np.asarray(x, float) - x[0])
    mean = table.ewm(alpha=alpha).mean()
    if method == "std":
        scale = np.sqrt(table.ewm(alpha=alpha).var(bias=True))
    else:
        scale = (table - mean).abs().ewm(alpha=alpha).mean()
    floor = count_floor(method) if floor is None else floor
    z = (table - mean.shift()) / np.maximum(scale.shift(), floor)
    return z.fillna(0).clip(-16, 16).to_numpy()


def count_floor(method):
    return 12**-0.5 if method == "std" else 0.25


def column_floor(feature, method):
    if re.fullmatch(r"sample|min|max|p[\d.]+|iqr|crossings", feature):
        return count_floor(method)
    return 0.25 if re.fullmatch(r"bin\d+|[\d.-]+(Hz|rpm)", feature) else 0.02


def _filtered(x, kind, hz, rate):
    sos = dsp.butter(2, hz, kind, fs=rate, output="sos")
    return dsp.sosfilt(sos, x, zi=dsp.sosfilt_zi(sos) * x[0])[0]


def gravity_parts(found, args, rate):
    axes = [found[arg] for arg in args if arg in found]
    hz = 0.3 if args[-1] in found else hertz(args[-1])
    gravity = np.column_stack([_filtered(axis, "lowpass", hz, rate) for axis in axes[-3:]])
    length, vector = np.linalg.norm(gravity, axis=1), np.column_stack(axes[:3])
    along = (vector * gravity).sum(1) / np.where(length > 0, length, 1)
    across = np.sqrt(np.maximum((vector**2).sum(1) - along**2, 0))
    return {"vertical": along, "horizontal": across, "gravity": length}


def signals(config, frames):
    """Every channel and derived signal, by name."""
    x = np.asarray(frames, float).reshape(-1, len(config["channels"]))
    found = dict(zip(config["channels"], x.T, strict=True))
    rate = config["rate_hz"]
    for formula in config["derived"]:
        name, kind, *args = re.findall(r"[\w.]+", formula)
        first = found[args[0]]
        if kind == "magnitude":
            found[name] = np.sqrt(sum(found[arg] ** 2 for arg in args))
        elif kind == "jerk":
            found[name] = np.diff(first, prepend=first[0])
        elif kind in ("vertical", "horizontal"):
            found[name] = gravity_parts(found, args, rate)[kind]
        elif kind == "envelope":
            smoothing = hertz(args[2]) if args[2:] else hertz(args[1]) / 2
            rectified = np.abs(_filtered(first, "highpass", hertz(args[1]), rate))
            found[name] = _filtered(rectified, "lowpass", smoothing, rate)
        else:
            found[name] = _filtered(first, kind, hertz(args[1]), rate)
    return found


def windows_of(x, config):
    return np.lib.stride_tricks.sliding_window_view(x, config["window"])[:: config["hop"]]


def feature(name, w, config):
    """One feature of each window in w, as {label: values}."""
    n, rate = w.shape[1], config["rate_hz"]
    d = w - w.mean(1, keepdims=True)
    std = np.where(np.ptp(w, axis=1) > 0, w.std(1), np.inf)
    hann = config["taper"] == "hann"
    tapered = d * (1 - np.cos(2 * np.pi * np.arange(n) / n)) if hann else d
    simple = {
        "sample": lambda: w[:, -1],
        "min": lambda: w.min(1),
        "max": lambda: w.max(1),
        "mean": lambda: w.mean(1),
        "var": lambda: w.var(1),
        "std": lambda: w.std(1),
        "rms": lambda: np.sqrt((w**2).mean(1)),
        "mad": lambda: np.abs(d).mean(1),
        "iqr": lambda: np.subtract(*np.percentile(w, [75, 25], axis=1)),
        "skew": lambda: (d**3).mean(1) / std**3,
        "kurtosis": lambda: (d**4).mean(1) / std**4,
        "crest": lambda: np.abs(d).max(1) / std,
        "crossings": lambda: np.diff(w * n > w.sum(1, keepdims=True), axis=1).sum(1),
    }
    if name in simple:
        return {name: simple[name]()}
    if name.startswith("segments"):
        parts = np.array_split(w, int(name[8:]), axis=1)
        return {f"segment{i + 1}": part.mean(1) for i, part in enumerate(parts)}
    if name.startswith("acf"):
        lag = int(name[3:])
        return {name: (d[:, lag:] * d[:, :-lag]).sum(1) / (n * std**2)}
    if re.fullmatch(r"p[\d.]+", name):
        return {name: np.percentile(w, float(name[1:]), axis=1)}
    if re.fullmatch(r"[\d.]+(Hz|rpm)", name):
        wave = np.exp(-2j * np.pi * hertz(name) / rate * np.arange(n))
        return {name: 2 * np.abs(tapered @ wave) / n}
    amplitudes = 2 * np.abs(np.fft.rfft(tapered)) / n
    k = np.arange(n // 2 + 1)
    if name == "spectrum":
        return {f"bin{i}": amplitudes[:, i] for i in k[1:]}
    moving, hz = np.isfinite(std), k * rate / n
    if name == "peak_hz":  # not refined
        return {name: moving * hz[1:][amplitudes[:, 1:].argmax(1)]}
    if name == "centroid_hz":
        power = amplitudes[:, 1:] ** 2
        return {name: moving * (power @ hz[1:]) / np.maximum(power.sum(1), 1e-18)}
    return {name: np.sqrt(amplitudes**2 @ band_weights(name, config))}


def band_weights(name, config):
    """What each bin's squared amplitude adds to the square of a band's RMS, or of a velocity."""
    n, band = config["window"], name.removeprefix("velocity") or "10-1000Hz"
    k = np.arange(n // 2 + 1)
    hz, (low, high) = k * config["rate_hz"] / n, band.split("-")
    low, high = hertz(low + high.lstrip("0123456789.")), hertz(high)
    inside = (k > 0) & (hz >= low - 1e-9) & (hz <= high + 1e-9)
    weights = inside / np.where(2 * k == n, 4, 2) / (1.5 if config["taper"] == "hann" else 1)
    if name.startswith("velocity"):
        weights[1:] *= (0.0305 * config["accel_range_g"] * 9.80665 / (2 * np.pi * hz[1:])) ** 2
    return weights


def features(windows, config):
    """(signal, label, values) of each column, given each signal's windows."""
    pairs = [re.findall(r"\w+", name)[1:] for name in config["features"] if "(" in name]
    for signal, w in windows.items():
        for name in config["features"]:
            if "(" not in name:
                yield from ((signal, *item) for item in feature(name, w, config).items())
    for a, b in pairs:
        moving = zip(windows[a], windows[b], strict=True)
        values = [np.corrcoef(x, y)[0, 1] if np.ptp(x) and np.ptp(y) else 0 for x, y in moving]
        yield f"{a}_{b}", "corr", np.array(values)


def rows(config, frames):
    """The rows of an adaptive or unscaled pipeline, as a data frame."""
    config = resolve(config)
    scale, method, hop = config["scale"], config["method"], config["hop"]
    per_second = config["rate_hz"] / (hop if scale == "features" else 1)
    alpha = config.get("alpha") or 1 / (config["memory_s"] * per_second)
    windows = {
        name: windows_of(scores(x, alpha, method)[:, 0] if scale == "samples" else x, config)
        for name, x in signals(config, frames).items()
    }
    columns = {}
    for signal, label, values in features(windows, config):
        if scale == "features":
            values = scores(values, alpha, method, column_floor(label, method))[:, 0]
        if any(fnmatchcase(f"{signal}_{label}", pattern) for pattern in config["keep"]):
            columns[f"{signal}_{label}"] = values
    index = np.arange(len(values))
    seen = {"samples": index * hop, "features": index, "none": index + np.inf}[scale]
    ready = seen >= config["warmup"]
    head = {"frame": index * hop + config["window"] - 1, "ready": ready.astype(int)}
    return pd.DataFrame(head | {name: values * ready for name, values in columns.items()})
