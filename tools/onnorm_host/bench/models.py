"""Time and weigh the largest models that `onnorm train` makes, on the emulated Pico."""

import json

import numpy as np

from .. import config as configs
from ..classifier import columns, learners
from ..classifier.dataset import Dataset
from ..classifier.examples import Examples
from ..classifier.search import sealed
from ..deploy import build
from ..emulator import Pico

_SCRIPT = """
import gc, json
from array import array
from time import ticks_diff, ticks_us
from onnorm import Pipeline

with open(%r) as file:
    pipeline = Pipeline(json.load(file))
frames = array("h", [i * i * 7919 %% 4001 - 2000 for i in range(6 * 32)])
for _ in range(4):
    pipeline.feed(frames)
gc.collect()
start = ticks_us()
pipeline.feed(frames)
print(ticks_diff(ticks_us(), start), gc.mem_alloc())
"""


def _noise(classes: int) -> Dataset:
    """Labels that mean nothing make trees grow to their limit."""
    rng, settings, length = np.random.default_rng(0), configs.load(None).settings, 16_000
    sensor = {key: settings[key] for key in ("channels", "rate_hz")}
    counts = rng.integers(-2000, 2000, (length, 6), np.int16)
    labels, files = [f"class {n}" for n in range(classes)], np.zeros(length, int)
    drawn, pieces = rng.integers(0, classes, length), np.array([0, length])
    return Dataset(sensor, counts, drawn, labels, files, ["noise"], None, pieces, {0: None})


def run() -> None:
    cases = {}
    for classes in (5, 20):
        data = _noise(classes)
        table = Examples.of(data, columns.offered(data.settings, 128, any_way_up=False))
        for learn in (learners.smooth, learners.trees, learners.network):
            name = f"{learners.KINDS[learn]}, {classes} classes"
            cases[name] = sealed(table, learn, data.labels, data.settings)
    files: dict[str, bytes | str] = dict(build("armv6m"))
    for number, settings in enumerate(cases.values()):
        files[f"with{number}"] = json.dumps(settings)
        files[f"without{number}"] = json.dumps({k: v for k, v in settings.items() if k != "model"})
    print("One row on the emulated Pico, at window 128 and hop 32: the model, and its features")
    print(f"{'':26}{'columns':>8}{'us':>7}{'bytes':>8}{'us':>9}{'bytes':>8}")
    with Pico(files=files, sensor=False) as pico:
        for number, (name, settings) in enumerate(cases.items()):
            whole, rest = (
                np.array(pico.run(_SCRIPT % f"{which}{number}", 600).split(), int)
                for which in ("with", "without")
            )
            cells = "{:8}{:7}{:8,}{:9,}{:8,}".format(len(settings["keep"]), *whole - rest, *rest)
            print(f"{name:26}{cells}", flush=True)
