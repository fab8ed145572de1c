"""Seeded test signals and configs, and ways to feed them."""

import json
import random
import re
from array import array

import numpy as np
import pandas as pd

from support import real_data

KINDS = {
    "rest": lambda r, t: 2048 + r.normal(0, 1, len(t)),
    "rest at full scale": lambda r, t: -32765 + r.normal(0, 1, len(t)),
    "constant": lambda r, t: t * 0 + r.choice([-32768, 0, 1234, 32767]),
    "rare flicker": lambda r, t: 16384 + (r.random(len(t)) < 0.01),
    "spikes": lambda r, t: r.normal(0, 1, len(t)) + 4e4 * np.fix(r.normal(0, 0.4, len(t))),
    "rail to rail spikes": lambda r, t: np.where(r.random(len(t)) < 0.002, 32767, -32768),
    "square": lambda r, t: np.where(t // r.choice([1, 2, 7, 64, 900]) % 2, 32767, -32768),
    "ramp": lambda r, t: t * r.choice([1, -1, 37, -501]) % 65536 - 32768,
    "tone": lambda r, t: 32767 * np.sin(t * r.choice([0.002, 0.1, 0.7, 3.1])),
    "faint tone": lambda r, t: 20000 + 3 * np.sin(t * r.uniform(0, 3)),
    "noise": lambda r, t: r.uniform(-32768, 32768, len(t)),
    "bursts": lambda r, t: r.normal(0, 1, len(t)) * 10 ** (t // 150 % 3 * 2.2),
}
NAMED = "sample min max mean var std rms mad p0 p12.5 p50 p100 iqr skew kurtosis crest crossings"
EVERY = NAMED.split() + ["0.3Hz", "13Hz", "1480rpm", "52Hz", "0-52Hz", "spectrum"]


def make(kinds, length, seed=0):
    """Frames with one channel of each kind."""
    rng, t = np.random.default_rng(seed), np.arange(length)
    columns = np.column_stack([KINDS[kind](rng, t) for kind in kinds])
    return columns.round().clip(-32768, 32767).astype(np.int16)


def tennis(name="serve"):
    """A real LSM6DSOX's counts."""
    path = real_data(f"lsm6dsox-tennis/{name}.txt")
    title = next(at for at, line in enumerate(path.read_text().splitlines()) if "LSB" in line)
    table = pd.read_csv(path, sep="\t", skiprows=title)
    return table.filter(regex=r"[AG]_[XYZ] \[LSB").to_numpy(np.int16)


def channels(frames):
    return [f"c{index}" for index in range(frames.shape[1])]


def random_case(seed, frames=400):
    """A config drawn from all that a config can say, and frames for it."""
    r = random.Random(seed)
    window = r.choice([2, 3, 4, 7, 16, 31, 32, 50, 64, 100])
    data = make(r.choices(list(KINDS), k=r.choice([1, 2, 3])), frames, seed)
    config = {
        "channels": channels(data),
        "window": window,
        "hop": r.choice([window, r.randint(1, window), r.randint(1, window // 3 + 1)]),
        "features": r.sample(EVERY, r.randint(1, 6)),
        "taper": r.choice(["none", "hann"]),
        "scale": r.choice(["samples", "features", "none"]),
        "method": r.choice(["std", "mad"]),
        "alpha": r.choice([0.00001, 0.0003, 0.01, 0.11, 0.25]),
        "warmup": r.choice([0, 1, 5]),
    }
    if config["scale"] != "none" and r.random() < 0.3:
        config.update(policy="learn", learn_s=2)
    if r.random() < 0.4:
        formulas = ["j = jerk(c0)", "l = lowpass(c0, 0.5Hz)", "h = highpass(c0, 40Hz)"]
        formulas += ["e = envelope(c0, 20Hz)", f"m = magnitude({', '.join(channels(data))})"]
        config["derived"] = r.sample(formulas, 2)
    if r.random() < 0.2:
        config["keep"] = ["c0_*", "*_" + config["features"][0].replace("spectrum", "bin1")]
    return config, data


def further_features(window, count):
    """Those that depend on the window's length and on how many channels there are."""
    lags = sorted({1, max(window // 5, 1), window // 2})
    pairs = [f"corr(c{index},c{(index + 1) % count})" for index in range(count)]
    parts = min(window, 2 + window % 15)
    return [f"segments{parts}", *(f"acf{lag}" for lag in lags), *pairs, "centroid_hz"]


def further_case(seed, frames=400):
    """As `random_case`, with the features and signals that it leaves out."""
    (config, data), r = random_case(seed, frames), random.Random(-seed)
    further = further_features(config["window"], data.shape[1])
    config["features"] += r.sample([*further, "peak_hz"], r.randint(1, 3))
    if "keep" in config:
        config["keep"].append("*" + config["features"][-1][:3] + "*")
    if r.random() < 0.4:
        axes = ", ".join(r.choices(config["channels"], k=r.choice([3, 6])))
        parts = [f"v = vertical({axes})", f"w = horizontal({axes}{r.choice(['', ', 9Hz'])})"]
        config["derived"] = config.get("derived", []) + parts
    if config["scale"] != "samples" and r.random() < 0.5:
        config["features"].append(r.choice(["velocity", "velocity0-52Hz"]))
        config = json.loads(re.sub(r"c(\d)", lambda c: "a" + "xyz"[int(c[1])], json.dumps(config)))
    return config, data


def flat(frames):
    return array("h", np.ascontiguousarray(frames, np.int16).tobytes())


def integers(pipeline, frames, seed=None):
    """The words of the rows that `frames` give, fed in whole blocks or else in seeded splits."""
    r, out, at = random.Random(seed), [], 0
    while at < len(frames):
        count = pipeline.block if seed is None else r.randint(1, pipeline.block)
        rows = pipeline.feed(flat(frames[at : at + count]))
        out.append(np.array(pipeline.rows[: rows * pipeline.width], np.int64))
        at += count
    return np.concatenate(out).reshape(-1, pipeline.width)


def values(pipeline, frames):
    """The real values of the rows, as a data frame."""
    shifts, powers, _ = zip(*pipeline.formats(), strict=True)
    words = integers(pipeline, frames)
    return pd.DataFrame((words / 2.0 ** np.array(shifts)) ** powers, columns=pipeline.columns)
