"""A simulated machine, in counts at 833 Hz, for the detector's tests."""

import numpy as np

from anomaly_reference import logs
from onnorm_host.config import load
from onnorm_host.offline.decoder import Decoder
from onnorm_host.offline.runner import Runner

RATE = 833
LOADS = 0, 0.38, 0.68, 1  # speeds; vibration grows with their square
ROW_S = 256 / RATE
_HARMONICS = {1: (1, 0.6, 0.3), 3: (0.2, 0.4, 0.3), 7: (0.1, 0.1, 0.2)}


class Machine:
    """A shaft of up to 29 Hz with harmonics and broadband noise, on a sensor with its own noise."""

    def __init__(self, seed=0, ramp_s=4, broadband=0.15):
        self.rng, self.ramp_s, self.broadband = np.random.default_rng(seed), ramp_s, broadband
        self.speed = self.turns = 0.0

    def run(self, speed, seconds, strength=1.0, knocks=0, warmth=0.0):
        """Go to `speed`, and stay. A warmth of 1 adds 10% of vibration, 1% of speed and 20 mg."""
        rng, count = self.rng, int(seconds * RATE)
        share = np.minimum(np.arange(1, count + 1) / (self.ramp_s * RATE), 1)
        speeds = self.speed + (speed - self.speed) * share
        turns = self.turns + np.cumsum(speeds) * 29 * (1 + warmth / 100) / RATE
        self.speed, self.turns = speeds[-1], turns[-1] % 1
        angle = (2 * np.pi * (turns % 1)).astype(np.float32)
        size = (200 * strength * (1 + warmth / 10) * speeds**2).astype(np.float32)
        x = rng.standard_normal((3, count), np.float32) * np.hypot(self.broadband * size, 3)
        for harmonic, shares in _HARMONICS.items():
            x += np.float32(shares)[:, None] * (size * np.sin(harmonic * angle))
        ring = 4000 * np.exp(-np.arange(200) / 30) * np.sin(np.arange(200))
        for at in rng.integers(0, count - 200, knocks):
            x[:, at : at + 200] += ring
        return np.rint(x.T + np.float32([0, 0, 2049]) + 41 * warmth).astype(np.int16)

    def shift(self, seconds=40, **how):
        """Every load in turn, with a knock at each."""
        return np.vstack([self.run(LOADS[i], seconds, knocks=1, **how) for i in (3, 2, 0, 1, 0)])


class Watch:
    """A compiled pipeline of the preset, and its last three columns."""

    def __init__(self, rate=None, **config):
        self.runner = Runner(load({"preset": "vibration"} | config).settings, rate)
        self.pipeline = self.runner.pipeline

    def feed(self, counts):
        """Returns the rows' alarms."""
        self.rows = np.vstack([self.runner.feed(block) for block in self.runner.blocks(counts)])
        self.state, self.score = self.rows[:, -3], self.rows[:, -2] / 1024
        return self.rows[:, -1]

    def logs(self):
        """The features of the last rows, as the reference takes them."""
        values = Decoder(self.pipeline, physical=False).values(self.rows)[:, :-3]
        return logs(values * [32 if "velocity" in name else 1 for name in self.pipeline.watched])

    def delay(self, counts):
        """Seconds until the first alarm."""
        alarms = self.feed(counts)
        row_s = self.pipeline.config["hop"] / self.pipeline.rate_hz
        return (alarms.argmax() + 1) * row_s if alarms.any() else np.inf


def learned(machine, **config):
    watch = Watch(**config)
    while watch.pipeline.status[1]:
        assert not watch.feed(machine.shift()).any()
    return watch
