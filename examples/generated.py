"""Made-up recordings, so that the examples run without a sensor. Nothing here was measured."""

from pathlib import Path

import numpy as np

from onnorm import Pipeline
from onnorm.units import per_count
from onnorm_host.recording.raw import RawWriter

# For each activity: the pull of gravity on a wrist in g, the pace in Hz, and the swing in g.
ACTIVITIES = {
    "sitting": ((0.1, -0.4, 0.9), 0.4, 0.02),
    "standing": ((-0.9, -0.3, 0.2), 0.4, 0.03),
    "strolling": ((-0.9, -0.3, 0.2), 1.6, 0.15),
    "walking": ((-0.9, -0.3, 0.2), 1.9, 0.3),
    "running": ((-0.5, -0.8, 0.1), 2.8, 0.9),
}


def people(folder: Path, count: int = 6, seconds: float = 8) -> list[Path]:
    """A labelled recording for each of `count` people, who do every activity twice."""
    pipeline, paths = Pipeline("motion"), [folder / f"person{n + 1}.csv" for n in range(count)]
    units = [per_count(pipeline.config, name) for name in pipeline.config["channels"]]
    t = np.arange(int(seconds * pipeline.rate_hz))[:, None] / pipeline.rate_hz
    for seed, path in enumerate(paths):
        rng = np.random.default_rng(seed)
        fit, vigour, haste = rng.normal(0, 0.08, 3), rng.uniform(0.8, 1.2), rng.uniform(0.9, 1.1)
        with RawWriter(path, pipeline) as raw:
            for name in rng.permutation([*ACTIVITIES] * 2):
                gravity, pace, swing = ACTIVITIES[name]
                turn = 2 * np.pi * pace * haste * t + rng.uniform(0, 2 * np.pi, 6)
                wave = np.sin(turn) + 0.4 * np.sin(2 * turn) + rng.normal(0, 0.3, turn.shape)
                motion = wave * swing * vigour * np.array([1, 0.7, 0.5, 100, 150, 250])
                motion[:, :3] += gravity + fit
                raw.label(str(name))
                raw.write(np.rint(motion / units).astype(int))
    return paths


def machine(path: Path, config: dict, healthy_s: float, faulty_s: float) -> Path:
    """A motor at 1,480 rpm. Its bearing then starts to knock, ever harder and mostly along z."""
    pipeline, rng = Pipeline(config), np.random.default_rng(0)
    t = np.arange(int((healthy_s + faulty_s) * pipeline.rate_hz))[:, None] / pipeline.rate_hz
    hum = np.sin(2 * np.pi * 1480 / 60 * t + [0, 1.6, 0.5]) * [0.05, 0.05, 0.02]
    since_knock = t % (1 / 81)
    knock = np.exp(-300 * since_knock) * np.sin(2 * np.pi * 260 * since_knock)
    wear = np.clip((t - healthy_s) / faulty_s, 0, 1) * [0.02, 0, 0.3]
    g = hum + knock * wear + rng.normal([0, 0, 1], 0.01, hum.shape)
    with RawWriter(path, pipeline) as raw:
        raw.write(np.rint(g / per_count(pipeline.config, "ax")).astype(int))
    return path
