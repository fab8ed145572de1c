"""Frozen and learned constants, and the drift monitor."""

import json

import numpy as np
import pytest
from scipy import signal as dsp

import reference
from accuracy import score_bound
from onnorm import Pipeline
from onnorm.scaling.monitor import KINDS
from onnorm_host.offline.pipeline import Pipeline as Compiled
from signals import EVERY, channels, flat, integers, make, values

SAMPLES = {"window": 1, "features": ["sample"]}


def test_frozen_scores_have_no_warm_up_a_floor_and_a_limit():
    constants = {"x": {"mean": "-10.5", "scale": "4"}, "y": {"mean": "7", "scale": "0"}}
    config = SAMPLES | {"channels": ["x", "y"], "policy": "frozen", "constants": constants}
    rows = Pipeline(config).transform([-10, 7, 1000, 8, -20, -30])
    expected = [[0, 1, 0.125, 0], [1, 1, 16, 12**0.5], [2, 1, -2.375, -16]]
    np.testing.assert_allclose(rows, expected, atol=0.003)


@pytest.mark.parametrize("scale", ["samples", "features"])
def test_a_learned_baseline_is_the_mean_and_deviation_of_its_span(scale):
    frames = make(["rest", "bursts", "noise", "constant"], 3000)
    config = {"channels": channels(frames), "rate_hz": 100}
    config |= SAMPLES if scale == "samples" else {"window": 20, "hop": 10, "features": EVERY[:-3]}
    bare = values(Pipeline(config | {"scale": "none"}), frames).iloc[:, 2:]
    learner = Pipeline(config | {"scale": scale, "policy": "learn", "learn_s": 20})
    assert learner.baseline() is None
    rows, span = values(learner, frames), 2000 // learner.config["hop"]
    assert list(rows["ready"]) == [0] * span + [1] * (len(rows) - span)
    floors = [reference.column_floor(name.split("_")[1], "std") for name in bare]
    z = (bare[span:] - bare[:span].mean()) / np.maximum(bare[:span].std(ddof=0), floors)
    z = z.clip(-16, 16).to_numpy()
    assert (np.abs(rows.to_numpy()[span:, 2:] - z) <= score_bound(z)).all()


@pytest.mark.parametrize("scale", ["samples", "features"])
@pytest.mark.parametrize("method", ["std", "mad"])
def test_an_exported_baseline_gives_the_same_integers(scale, method):
    frames = make(["rest", "noise", "constant"], 800)
    config = {
        "channels": channels(frames),
        "window": 8,
        "hop": 4,
        "features": ["var", "max", "skew"],
    }
    config |= {"scale": scale, "method": method, "policy": "learn", "learn_s": 4}
    learner = Pipeline(config)
    integers(learner, frames)
    learner.reset()
    stored = json.loads(json.dumps(config | {"constants": learner.baseline()}))
    expected = integers(learner, frames)
    assert expected[:, 1].all() and Pipeline(stored).fingerprint == learner.fingerprint
    for policy in ("learn", "frozen"):
        assert np.array_equal(integers(Pipeline(stored | {"policy": policy}), frames), expected)


def test_learning_again_forgets_the_old_baseline():
    config = SAMPLES | {"channels": ["x"], "policy": "learn", "learn_s": 1}
    old, new, frames = Pipeline(config), Pipeline(config), make(["rest"], 200)
    integers(old, make(["noise"], 200))
    old.relearn()
    assert old.baseline() is None
    assert np.array_equal(integers(old, frames)[:, 1:], integers(new, frames)[:, 1:])
    assert old.baseline() == new.baseline()


def test_a_shift_is_still_caught_after_training_on_a_wandering_signal():
    rng = np.random.default_rng(0)
    pipeline = Pipeline({"channels": ["x"], "rate_hz": 100, "policy": "learn", "learn_s": 300}, 512)
    step = np.arange(30_000) > 15_000
    assert alarms(pipeline, noise(300, 0, rng) + 50 * step * np.linspace(0, 1, 30_000) ** 8) == []
    assert 2 < float(pipeline.baseline()["x"]["alarm"]["max_shift"]) < 4
    assert alarms(pipeline, noise(120, 0, rng) + 500)[-1][2] == "shifted up"


def noise(seconds, correlation, rng):
    """Unit noise at 100 Hz, in which each sample keeps so much of the last."""
    white = rng.normal(0, (1 - correlation**2) ** 0.5, seconds * 100 + 2000)
    return dsp.lfilter([1], [1, -correlation], white)[2000:]


def alarms(pipeline, x):
    """Feed unit noise as counts. Returns (seconds, column, kind) of each change of an alarm."""
    frames, first, seen = flat((2000 + 30 * x).round()), pipeline.frame, []
    known = [0] * len(pipeline.watched)
    for start in range(0, len(frames), pipeline.block):
        pipeline.feed(frames[start : start + pipeline.block])
        for index, name in enumerate(pipeline.watched):
            kind, frame = pipeline.alarms[2 * index : 2 * index + 2]
            if kind != known[index]:
                known[index] = kind
                seen.append(((frame - first) / 100, name, KINDS[kind]))
    return seen


@pytest.mark.xdist_group("compiled")
@pytest.mark.parametrize("correlation", [0, 0.9, 0.98])
@pytest.mark.parametrize(
    "scaling",
    [{}, {"method": "mad"}, {"scale": "features", "features": ["mean", "std", "max", "5-20Hz"]}],
    ids=["samples", "mad", "features"],
)
def test_a_day_without_a_false_alarm_and_each_fault_within_a_minute(scaling, correlation):
    rng = np.random.default_rng(round(100 * correlation))
    config = {"channels": ["x"], "rate_hz": 100, "policy": "learn"} | scaling
    pipeline = Compiled(config, 2000)
    assert alarms(pipeline, noise(600 + 24 * 3600, correlation, rng)) == []
    assert pipeline.status[0] == 0
    healthy = pipeline.save()
    faults = {
        "shifted up": lambda x: x + 2,
        "shifted down": lambda x: x - 2,
        "noisier": lambda x: 2 * x,
        "stuck": lambda x: 0 * x + x[0],
    }
    for name, fault in faults.items():
        pipeline.restore(healthy)
        seen = alarms(pipeline, fault(noise(60, correlation, rng)))
        print(name, seen)
        if "scale" not in scaling:
            assert [alarm[1:] for alarm in seen] == [("x", name)]
        else:  # more noise is a greater std
            named = ("x_std", "shifted up") if name == "noisier" else ("x_mean", name)
            assert named in [alarm[1:] for alarm in seen]
        alarms(pipeline, noise(600, correlation, rng))
        assert not any(pipeline.alarms[::2])


FEATURES = {"scale": "features", "window": 64, "hop": 64, "features": ["std"]}


def machine(strength, runs, rng, run_s=20):
    """A machine that runs one twentieth of the time."""
    running = np.arange(runs * run_s * 2000) // (run_s * 100) % 20 == 10
    return rng.normal(0, np.where(running, strength, 0.1))


@pytest.mark.xdist_group("compiled")
@pytest.mark.parametrize("run_s", [10, 120])
@pytest.mark.parametrize("method", ["std", "mad"])
@pytest.mark.parametrize("scaling", [{}, FEATURES], ids=["samples", "features"])
def test_a_machine_that_seldom_runs_alarms_when_it_shakes(scaling, method, run_s):
    rng = np.random.default_rng(run_s)
    config = {"channels": ["x"], "rate_hz": 100, "policy": "learn", "learn_s": 2400}
    config |= scaling | {"method": method}
    learner = Compiled(config, 2000)
    assert alarms(learner, machine(5, 240 // run_s, rng, run_s)) == []
    stored = Compiled(config | {"constants": learner.baseline()}, 2000)
    assert stored.baseline() == learner.baseline()
    for pipeline in (learner, stored):
        assert alarms(pipeline, machine(5, 4, rng, run_s)) == []
        seen = alarms(pipeline, machine(100, 4, rng, run_s))
        assert seen[0][2] == ("shifted up" if scaling else "noisier")


@pytest.mark.xdist_group("compiled")
@pytest.mark.parametrize("scaling", [{}, FEATURES], ids=["samples", "features"])
def test_limits_out_of_the_averages_reach_hide_no_gross_change(scaling):
    rng = np.random.default_rng(1)
    wide = {"variance": "1", "max_shift": "8", "min_variance": "0", "max_variance": "31"}
    name, mean, scale = ("x_std", "30", "3") if scaling else ("x", "2000", "30")
    config = scaling | {"channels": ["x"], "rate_hz": 100, "policy": "frozen"}
    entry = {"mean": mean, "scale": scale, "alarm": wide}
    pipeline = Compiled(config | {"constants": {name: entry}}, 2000)
    assert alarms(pipeline, noise(300, 0, rng)) == []
    assert alarms(pipeline, 20 * noise(60, 0, rng))
    assert alarms(pipeline, noise(600, 0, rng))[-1][2] == "back to normal"
    off = Compiled(config | {"constants": {name: entry | {"alarm": "off"}}}, 2000)
    assert alarms(off, 200 * noise(300, 0, rng).clip(-4, 4)) == []
    assert off.baseline()[name]["alarm"] == "off"


@pytest.mark.xdist_group("compiled")
@pytest.mark.parametrize("seed", range(8))
def test_a_stopped_fan_does_not_read_noisier(seed):
    rng = np.random.default_rng(seed)
    config = FEATURES | {"channels": ["x"], "rate_hz": 100, "policy": "learn", "learn_s": 600}
    pipeline = Compiled(config | {"features": ["std", "20-30Hz"]}, 2000)
    t = np.arange(65_000 + 1000 * seed) / 100
    fan = (20 + seed / 4 * np.sin(t / 30)) * np.sin(2 * np.pi * 25 * t)
    assert alarms(pipeline, fan + rng.normal(0, 1, len(t))) == []
    assert {kind for _, _, kind in alarms(pipeline, noise(60, 0, rng) / 10)} == {"shifted down"}
