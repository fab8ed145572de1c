"""The detector on real machines, beside a Gaussian mixture of the same columns.

Each learns the first half of every healthy recording. The mixture's limit is the 99.5th percentile
of those rows, under the same hold time. `pytest -s` prints the figures of docs/machines.md.
"""

import numpy as np
import pytest
from scipy import io, signal
from sklearn.mixture import GaussianMixture

import anomaly_reference as reference
from machines import Watch
from support import real_data

COUNTS_PER_G = 1 / 0.488e-3


def counts(g):
    return np.rint(g * COUNTS_PER_G).clip(-32768, 32767).astype(np.int16).reshape(len(g), -1)


def bearings():
    """ChangLiu2024/UESTC-Bearing-Dataset at four speeds, decimated from 20 kHz. A unit is 1 g."""
    folder = real_data("uestc-bearing/Data")

    def runs(kinds):
        for name in (f"{kind}_{rpm}" for kind in kinds for rpm in (800, 1000, 1200, 1400)):
            parts = [io.loadmat(folder / name / f"{name}_{n}.mat")["Data"] for n in range(1, 6)]
            yield counts(signal.resample_poly(np.concatenate(parts, None), 1, 24))

    return {"channels": ["az"]}, list(runs("N")), list(runs("BIO"))


def fan_rack():
    """The fan logs of STMicroelectronics/STMems_Machine_Learning_Core, at 104 Hz."""
    paths = [real_data(f"st-fan/fan_{name}.txt") for name in ("off", "onf", "fault")]
    off, on, fault = (counts(np.loadtxt(path, skiprows=4)[:, :3]) for path in paths)
    features = ["std", "crest", "kurtosis", "velocity", "2-10Hz", "10-25Hz", "25-50Hz"]
    return {"rate_hz": 104, "window": 64, "features": features}, [off, on], [fault]


def ceiling_fan():
    """ShawnHymel/tinyml-example-anomaly-detection: off, three speeds, and a coin on a blade."""

    def run(name):
        paths = sorted(real_data(f"ceiling-fan/fan_0_{name}_weight").glob("*.csv"))
        return counts(np.vstack([np.loadtxt(path, delimiter=",") for path in paths]))

    features = ["std", "crest", "kurtosis", "velocity", "2-10Hz", "10-40Hz", "40-100Hz"]
    healthy = [run(f"{speed}_0") for speed in ("off", "low", "med", "high")]
    faulty = [run(f"{speed}_1") for speed in ("low", "med", "high")]
    return {"rate_hz": 200, "window": 200, "features": features}, healthy, faulty


def compare(config, healthy, faulty):
    """For ours and the mixture, each test recording's alarm in each row."""
    lesson = np.vstack([run[: len(run) // 2] for run in healthy])
    watch = Watch(**config)
    hop, rate = watch.pipeline.config["hop"], watch.pipeline.rate_hz
    watch.pipeline.status[1] = len(lesson) // hop
    watch.feed(lesson)
    taught = watch.logs()
    mixture = GaussianMixture(len(healthy), n_init=3, random_state=0).fit(taught)
    limit = np.quantile(-mixture.score_samples(taught), 0.995)
    ours, theirs = [], []
    for run in [run[len(run) // 2 :] for run in healthy] + faulty:
        watch.pipeline.reset()
        ours.append(watch.feed(run))
        surprise = -mixture.score_samples(watch.logs())
        theirs.append(reference.alarms(1 + surprise - limit, round(4 * rate / hop)))
    print(len(watch.pipeline.baseline()["states"]), "states")
    for name, alarms in (("onnorm", ours), ("mixture", theirs)):
        shares = [f"{alarm.mean():.0%}" for alarm in alarms]
        first = [f"{(a.argmax() + 1) * hop / rate:.1f}" for a in alarms[len(healthy) :] if a.any()]
        print(name, "healthy", *shares[: len(healthy)], "faulty", *shares[len(healthy) :], first)
    return [alarm.any() for alarm in ours], [alarm.any() for alarm in theirs]


@pytest.mark.parametrize("machine", [bearings, fan_rack])
def test_no_false_alarm_and_every_fault(machine):
    config, healthy, faulty = machine()
    ours, _ = compare(config, healthy, faulty)
    assert ours == [False] * len(healthy) + [True] * len(faulty)


def test_a_coin_on_a_ceiling_fan():
    """At full speed it only makes the fan a tenth quieter, which the default takes for warmth."""
    ours, _ = compare(*ceiling_fan())
    assert ours[:6] == [False] * 4 + [True] * 2
