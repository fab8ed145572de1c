"""The detector: its numbers beside floats, what it learns, and when it alarms."""

import inspect
import json
import re
from array import array

import numpy as np
import pytest

import anomaly_reference as reference
import checked
import digest
from machines import LOADS, RATE, ROW_S, Machine, Watch, learned
from onnorm import Pipeline
from onnorm.config.fingerprint import fingerprint, of_learning
from onnorm.config.settings import resolve
from onnorm_host.offline.pipeline import Pipeline as Compiled
from signals import channels, integers, make
from support import run_micropython


@pytest.fixture(scope="module")
def constants():
    return json.loads(json.dumps(learned(Machine()).pipeline.baseline()))


@pytest.mark.parametrize("seed, sensitivity", [(0, 1), (1, 0.5), (2, 2)])
def test_states_scores_and_alarms_are_those_of_floats(seed, sensitivity):
    machine, watch = Machine(seed), Watch(learn_s=200, sensitivity=sensitivity)
    span = watch.pipeline.status[1]
    faults = [machine.run(1, 20, strength) for strength in (2, 1, 0.67, 1, 30)]
    alarms = watch.feed(np.vstack([machine.shift(), machine.shift(), *faults]))[span:]
    x = watch.logs()
    strengths = np.array([not n.endswith(("crest", "kurtosis")) for n in watch.pipeline.watched])
    states = reference.learn(x[:span], strengths, 1 / ROW_S)
    ours = watch.pipeline.baseline()["states"]
    assert len(ours) == len(states) == len(LOADS)
    for state, found in zip(states, ours, strict=True):
        np.testing.assert_allclose(np.divide(found["mean"], 4096), state.mean, atol=0.02)
        np.testing.assert_allclose(np.divide(found["spread"], 4096), state.variance**0.5, rtol=0.06)

    states = [
        reference.State(*np.divide([s["mean"], s["spread"]], 4096) ** [[1], [2]]) for s in ours
    ]
    nearest, scores = reference.scores(x[span:], states, strengths, sensitivity)
    np.testing.assert_allclose(watch.score[span:], scores, rtol=0.01, atol=0.01)
    assert (watch.state[span:] == nearest).mean() > 0.995
    loudest = states[-1].mean[strengths].mean()
    expected = reference.alarms(scores, 13, x[span:, strengths].mean(1), 3, loudest)
    assert alarms.any() and (alarms != expected).sum() <= 4


def test_states_are_numbered_from_the_quietest(constants):
    machine, watch = Machine(1), Watch(constants=constants)
    for state, speed in enumerate(LOADS):
        watch.feed(machine.run(speed, 20))
        assert set(watch.state[20:]) == {state} and watch.score[20:].mean() < 0.8
        assert watch.rows[:, 1].all()


def working(watch, machine, hours, day_h):
    """Random loads and stops with knocks, under a swing of temperature. Returns rows in alarm."""
    seconds, alarms = 0, 0
    while seconds < 3600 * hours:
        stay = machine.rng.uniform(20, 25 * day_h + 100)
        warmth = np.sin(2 * np.pi * seconds / 3600 / day_h)
        counts = machine.run(machine.rng.choice(LOADS), stay, knocks=2, warmth=warmth)
        seconds, alarms = seconds + stay, alarms + watch.feed(counts).sum()
    return alarms


@pytest.mark.parametrize("ramp_s, broadband", [(0.5, 0.02), (4, 0.15), (12, 0.5)])
def test_a_short_day_of_starts_stops_knocks_and_warmth_is_no_alarm(ramp_s, broadband):
    machine = Machine(3, ramp_s, broadband)
    assert working(learned(machine), machine, 0.5, 0.5) == 0


@pytest.mark.soak
def test_a_week_is_no_alarm_and_faults_are_still_found():
    machine = Machine(4)
    watch = learned(machine)
    assert working(watch, machine, 7 * 24, 24) == 0
    watch.feed(machine.run(1, 20))
    assert watch.delay(machine.run(1, 10, 2)) < 10


@pytest.mark.parametrize("speed", LOADS[1:])
@pytest.mark.parametrize("strength", [2, 2 / 3])
@pytest.mark.parametrize("standing", [False, True])
def test_doubled_or_a_third_quieter_alarms_within_ten_seconds(constants, speed, strength, standing):
    machine, watch = Machine(5), Watch(constants=constants)
    assert not watch.feed(machine.run(0 if standing else speed, 20)).any()
    delay = watch.delay(machine.run(speed, 20, strength)) - standing * machine.ramp_s
    print(f"{delay:.1f} s", watch.pipeline.explain())
    assert delay < 10
    assert not watch.feed(machine.run(speed, 20))[-1] and not watch.pipeline.alarm


@pytest.mark.parametrize("features", [["std"], ["spectrum"], ["mean", "max", "skew", "std"]])
def test_other_features_serve_too(features):
    machine = Machine()
    watch = learned(machine, features=features, learn_s=400)
    assert len(watch.pipeline.baseline()["states"]) == len(LOADS)
    assert not watch.feed(np.vstack([machine.shift(warmth=0.5), machine.run(1, 20)])).any()
    assert watch.delay(machine.run(1, 20, 2)) < 10


def test_a_machine_that_runs_one_minute_in_twenty():
    machine, watch = Machine(6), Watch(learn_s=1200)
    for _ in range(2):
        assert not watch.feed(np.vstack([machine.run(1, 60), machine.run(0, 1140, knocks=5)])).any()
    assert watch.delay(machine.run(1, 60, 2)) < 10


def test_a_machine_whose_strength_never_rests():
    machine, watch = Machine(7), Watch(learn_s=300)

    def restless(seconds, strength=1):
        strengths = strength * np.exp(machine.rng.normal(0, 0.2, 2 * seconds))
        return np.vstack([machine.run(1, 0.5, each) for each in strengths])

    assert not watch.feed(restless(1500)).any()
    assert watch.delay(restless(20, 4)) < 10


def test_an_erratic_fault_at_a_low_load_alarms(constants):
    machine, watch = Machine(15, 0.01), Watch(constants=constants)
    strengths = machine.rng.choice([0.3, 0.5, 1.6, 2, 5], 100)
    assert watch.delay(np.vstack([machine.run(0.38, 0.4, each) for each in strengths])) < 15


def test_a_knock_in_a_slow_start_is_no_alarm(constants):
    for seed in range(8):
        machine, watch = Machine(seed, ramp_s=15), Watch(constants=constants)
        assert not watch.feed(machine.run(0.68, 17, knocks=2)).any()


def test_a_fault_that_keeps_growing_is_no_start(constants):
    machine, watch = Machine(13), Watch(constants=constants)
    watch.feed(machine.run(1, 20))
    assert watch.delay(np.vstack([machine.run(1, 1, 1.3 * 1.1**n) for n in range(20)])) < 6


def test_the_score_rises_with_severity(constants):
    machine, watch, scores = Machine(8, 0.1), Watch(constants=constants), []
    for strength in (1, 1.5, 2, 4, 10, 40):
        watch.feed(machine.run(1, 5, strength))
        scores.append(np.median(watch.score))
    assert scores == sorted(set(scores)) and scores[0] < 1 < scores[1]


def test_sensitivity_and_hold_time(constants):
    def delay(strength, **config):
        return Watch(constants=constants, **config).delay(Machine(9, 0.01).run(1, 40, strength))

    assert delay(1.15) == delay(1.5, sensitivity=0.25) == np.inf
    assert delay(1.15, sensitivity=3) < 10 and delay(1.5) < 10
    assert delay(2, hold_s=0) < 2 and 30 <= delay(2, hold_s=30) < 32


def test_an_alarm_names_what_moved_with_units(constants):
    counts, watch = Machine(10).run(1, 30), Watch(constants=constants)
    watch.feed(counts[: 15 * RATE])
    assert watch.pipeline.explain() == ""
    counts[:, 1] *= 3
    first = watch.feed(counts[15 * RATE :]).argmax()
    pipeline = watch.pipeline
    pairs = zip(pipeline.watched, pipeline.alarms[::2], pipeline.alarms[1::2], strict=True)
    named = {name: (kind, frame) for name, kind, frame in pairs if kind}
    assert "ay_std" in named and all(name.startswith("ay_") for name in named)
    assert set(named.values()) == {(4, watch.rows[first, 0])} and pipeline.status[0] == 1
    was, now = re.search(r"ay_std rose from (\S+) to (\S+) g,", pipeline.explain()).groups()
    true = counts[15 * RATE :, 1].std() * 0.488e-3
    assert [float(was), float(now)] == pytest.approx([true / 3, true], rel=0.05)


@pytest.mark.parametrize("power_cut", [False, True])
def test_teaching_adds_a_state_and_forgets_none(constants, power_cut):
    machine, watch = Machine(11), Watch(constants=constants)
    assert watch.feed(machine.run(0.52, 20))[-1]
    watch.pipeline.teach(30)
    assert not watch.pipeline.alarm and watch.pipeline.baseline() is None
    assert not watch.feed(np.vstack([machine.run(0.52, 20), machine.run(1, 20)])).any()
    taught = watch.pipeline.baseline()
    assert taught["states"][:-1] == constants["states"]
    watch = Watch(constants=taught) if power_cut else watch
    assert not watch.feed(np.vstack([machine.shift(), machine.run(0.52, 20)])).any()
    assert watch.state[-1] == len(LOADS) and watch.delay(machine.run(1, 20, 2)) < 10


def test_a_reset_drops_unfinished_teaching_and_relearning_forgets(constants):
    watch, fresh = Watch(constants=constants, learn_s=30), Watch(learn_s=30)
    watch.pipeline.teach()
    watch.feed(Machine().run(0.52, 20))
    watch.pipeline.reset()
    assert watch.pipeline.baseline() == constants
    watch.pipeline.relearn()
    for each in (watch, fresh):
        each.feed(Machine().run(0.52, 40))
    assert watch.pipeline.baseline() == fresh.pipeline.baseline()


def test_more_states_than_slots_are_merged_and_none_is_lost():
    machine, watch = Machine(12, 0.1), Watch(learn_s=16 * 15)
    strengths = 0.03 * 1.5 ** np.arange(16)
    for _ in range(2):
        assert not watch.feed(np.vstack([machine.run(1, 15, each) for each in strengths])).any()
    baseline = watch.pipeline.baseline()
    assert len(baseline["states"]) > 8 and len(json.dumps(baseline)) < 4000


def test_long_learning_weighs_its_end_like_its_start():
    config = {"channels": ["x"], "window": 2, "features": ["std"], "rate_hz": 2, "anomaly": True}
    pipeline = Compiled(config | {"learn_s": 200_000}, 4096)
    sizes = np.repeat([1000, 1100], 100_000)
    integers(pipeline, np.column_stack([sizes, -sizes]).reshape(-1, 1).astype(np.int16))
    (state,) = pipeline.baseline()["states"]
    assert state["mean"][0] / 4096 == pytest.approx(reference.logs(sizes).mean(), abs=0.005)


HARSH = {
    "rate_hz": 16,
    "window": 4,
    "features": ["min", "mean", "var", "skew", "crossings", "spectrum"],
    "anomaly": True,
    "learn_s": 40,
    "hold_s": 0,
    "limits": {"c0_var": [1, 1e8], "c1_min": -5},
}


def harsh(seed, rows=200):
    """Stretches from silence to full scale, which fill and merge the slots."""
    rng = np.random.default_rng(seed)
    frames = make(["square", "rail to rail spikes", "noise"], 4 * rows, seed)
    steady = np.tile([[32767, -32768, 32767], [-32768, -32768, 32767]], (2 * rows, 1))
    stretches = np.arange(4 * rows) // rng.choice([8, 56])
    frames = np.where((rng.random(4 * rows) < 0.8)[stretches, None], steady, frames)
    return (frames >> rng.integers(0, 16, (4 * rows, 3))[stretches]).astype(np.int16)


@pytest.mark.parametrize("seed", range(4))
def test_32_bits_compiling_splitting_and_saving_change_nothing(seed):
    frames = harsh(seed, 300)
    config = HARSH | {
        "channels": channels(frames),
        "learn_s": 62,
        "sensitivity": [0.1, 4][seed % 2],
    }
    whole = checked.load().Pipeline(config, 64)
    expected, parts, saved = integers(whole, frames), [], Compiled(config).save()
    for part in np.array_split(frames, 7):
        pipeline = Compiled(config, 13)
        pipeline.restore(saved)
        parts.append(integers(pipeline, part, seed))
        saved = pipeline.save()
    assert (np.vstack(parts) == expected).all() and saved == whole.save()
    stored = Compiled(config | {"constants": whole.baseline()})
    assert (integers(stored, frames)[248:, :-1] == expected[248:, :-1]).all()


def check_runtime(run):
    cases = [(HARSH | {"channels": ["c0", "c1", "c2"]}, harsh(seed).tobytes()) for seed in (0, 1)]
    calls = [f"print(digest({config!r}, {frames!r}))" for config, frames in cases]
    printed = run("\n".join([inspect.getsource(digest), *calls]))
    assert printed.splitlines() == [digest.digest(*case) for case in cases]


def test_unix_micropython_gives_the_same_integers():
    check_runtime(run_micropython)


@pytest.mark.soak
def test_the_pico_gives_the_same_integers(pico):
    check_runtime(pico.run)


@pytest.mark.soak
def test_circuitpython_gives_the_same_integers(circuitpython):
    check_runtime(lambda code: circuitpython.run(code, 600))


def limited(limits, **config):
    config |= {"channels": ["az"], "rate_hz": 100, "window": 50, "hop": 50, "limits": limits}
    return Pipeline({"features": ["mean", "std"], "scale": "none"} | config)


def test_a_velocity_limit_alarms_while_the_preset_learns():
    counts, watch = (
        Machine(14, 0.01).run(1, 10),
        Watch(limits={"ax_velocity": 3.5, "ay_velocity": 3.5}),
    )
    assert 3.9 < watch.delay(counts) < 4.5 and watch.pipeline.status[1]
    found = re.fullmatch(
        r"ax_velocity is (\S+) mm/s, above its limit of 3.5", watch.pipeline.explain()
    )
    assert float(found[1]) == pytest.approx(200 * 0.488 * 9.80665 / 2**1.5 / np.pi / 29, rel=0.1)


def test_limits_alone_add_only_the_alarm():
    pipeline = limited({"az_mean": [-0.5, 1.0]}, hold_s=2)
    assert pipeline.columns[2:] == ["az_mean", "az_std", "alarm"]
    assert pipeline.watched == ("az_mean",)

    def alarms(counts, seconds):
        return [row[-1] for row in pipeline.transform(array("h", [counts] * 100 * seconds))]

    assert alarms(2049, 3) + alarms(9000, 1) + alarms(-1024, 3) == [0] * 14  # 1 g is 2049.2 counts
    assert alarms(2050, 2) == [0, 0, 0, 1] and list(pipeline.alarms) == [4, 899]
    assert pipeline.explain() == "az_mean is 1 g, above its limit of 1"
    assert alarms(0, 4) == [1] * 7 + [0] and pipeline.explain() == ""
    assert alarms(-4098, 2)[-1] and pipeline.explain() == "az_mean is -2 g, below its limit of -0.5"


@pytest.mark.parametrize("config", [{"anomaly": True}, {"scale": "features", "policy": "learn"}])
def test_limits_stand_beside_a_learner(config):
    pipeline = limited({"az_mean": 1.5}, learn_s=20, **config)
    rows = pipeline.transform(array("h", [4000] * 1000))
    assert rows[-1][-1] == pipeline.alarm == ("anomaly" in config)  # scores wait for their baseline
    pipeline.relearn()
    assert pipeline.alarm == ("anomaly" in config)
    pipeline.transform(array("h", [0] * 3000))
    assert not pipeline.alarm
    pipeline.transform(array("h", [4000] * 9000))
    assert re.fullmatch(
        r"az_mean is .*limit of 1.5; az_mean (rose|shifted up).*", pipeline.explain()
    )


@pytest.mark.parametrize(
    "config, word",
    [
        ({"anomaly": "yes"}, "anomaly"),
        ({"anomaly": True, "scale": "samples"}, "scale"),
        ({"anomaly": True, "policy": "frozen"}, "onnorm fit"),
        ({"anomaly": True, "sensitivity": 0}, "sensitivity"),
        ({"anomaly": True, "hold_s": -1}, "hold_s"),
        ({"anomaly": True, "learn_s": 0.01}, "learn_s"),
        ({"anomaly": True, "constants": {"states": []}}, "constants"),
        ({"sensitivity": 2}, "anomaly"),
        ({"hold_s": 2}, "limits"),
        ({"limits": [1]}, "limits"),
        ({"limits": {"ax_maxx": 1}}, "did you mean 'ax_max'"),
        ({"limits": {"ax_max": "1"}}, "number"),
        ({"limits": {"ax_max": [2, 1]}}, "least"),
        ({"limits": {"ax_max": None}}, "greatest"),
    ],
)
def test_bad_settings_are_named(config, word):
    with pytest.raises(ValueError, match=word):
        Pipeline(config)


def test_tuning_changes_the_fingerprint_but_keeps_the_baseline():
    tunings = (
        {},
        {"sensitivity": 2},
        {"hold_s": 9},
        {"limits": {"az_std": 1}},
        {"limits": {"az_std": 2}},
    )
    configs = [resolve({"preset": "vibration"} | tuning) for tuning in tunings]
    assert all(resolve(config) == config for config in configs)
    assert len(set(map(fingerprint, configs))) == 5 and len(set(map(of_learning, configs))) == 1
    assert resolve({"anomaly": False, "limits": {}}) == resolve({})


@pytest.mark.parametrize(
    "stated, released",
    [
        ({"scale": "features"}, "e0c1dbcf"),
        ({"scale": "samples"}, "d5581b80"),
        ({"policy": "frozen"}, "b1745eaf"),
        ({"scale": "none", "policy": "adaptive"}, "16e19eb3"),
        ({"constants": {"ax_std": {}}}, "e0c1dbcf"),
    ],
)
def test_a_config_that_scales_the_preset_keeps_the_releases_fingerprint(stated, released):
    assert fingerprint(resolve({"preset": "vibration"} | stated)) == released
