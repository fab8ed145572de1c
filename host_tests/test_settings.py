"""A bad config is refused in one line that names the key, the value and what is allowed."""

import json
import random

import pytest

from onnorm import Pipeline
from onnorm.config.presets import PRESETS
from onnorm.config.settings import resolve


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"windw": 4}, "'windw' is not allowed (did you mean 'window'?)"),
        ({"window": 0}, "window: 0 is not allowed; use a whole number from 1 to 4096"),
        ({"window": 4097}, "window: 4097"),
        ({"window": 2.5}, "window: 2.5"),
        ({"window": "128"}, "window: '128'"),
        ({"window": True}, "window: True"),
        ({"hop": 129}, "hop: 129 is not allowed; use a whole number from 1 to 128"),
        ({"alpha": 0.3}, "alpha: 0.3 is not allowed; use a number from 0.00001 to 0.25"),
        ({"alpha": 0.0000099}, "alpha"),
        ({"alpha": float("nan")}, "alpha: nan"),
        ({"alpha": 0.1, "memory_s": 3}, "either alpha or memory_s"),
        ({"memory_s": 0.01}, "0.0384615 to 961.538 seconds"),
        ({"rate_hz": -1}, "rate_hz: -1"),
        ({"accel_range_g": 3}, "one of 2, 4, 8, 16, 32"),
        ({"scale": "feature"}, "did you mean 'features'?"),
        ({"channels": []}, "channels: [] is not allowed; use a list of 1 to 16 strings"),
        ({"channels": ["a", "a"]}, "only once"),
        ({"channels": ["=cmd()"]}, "a letter"),
        ({"features": "min"}, "features: 'min' is not allowed; use a list"),
        ({"features": ["kurtosys"]}, "did you mean 'kurtosis'?"),
        ({"features": ["median"]}, "use 'p50'"),
        ({"features": ["2,5 hz"]}, "did you mean '2.5Hz'?"),
        ({"features": ["p101"]}, "p0 to p100"),
        ({"features": ["52.1Hz"]}, "half the rate of 104 Hz"),
        ({"features": ["0Hz"]}, "above 0"),
        ({"features": ["10-60Hz"]}, "half the rate"),
        ({"features": ["1-1.2Hz"]}, "a multiple of 0.8125 Hz"),
        ({"features": ["spectrum"], "window": 1}, "a window of 2 or more"),
        ({"keep": ["ax_mni"]}, "did you mean 'ax_min'?"),
        ({"derived": ["m = magnitud(ax)"]}, "did you mean 'magnitude'?"),
        ({"derived": ["m = lowpass(ax)"]}, "lowpass(x, 0.5Hz)"),
        ({"derived": ["m = jerk(aw)"]}, "'aw' is not allowed"),
        ({"derived": ["ax = jerk(ay)"]}, "no other signal"),
        ({"derived": ["m = highpass(ax, 52Hz)"]}, "a cutoff from 0.0104 to 51.9896 Hz"),
        ({"policy": "frozen"}, "onnorm fit"),
        ({"policy": "learn", "scale": "none"}, "policy: 'learn'"),
        ({"policy": "learn", "learn_s": 0.001}, "learn_s: 0.001"),
        ({"constants": {}}, '"frozen" or "learn"'),
        ({"preset": "vibrations"}, "did you mean 'vibration'?"),
        ({"version": 2}, "update onnorm"),
        ({"fingerprint": "00000000"}, "not 00000000"),
    ],
)
def test_refusals(config, words):
    with pytest.raises(ValueError) as refusal:
        Pipeline(config)
    assert words in str(refusal.value) and "\n" not in str(refusal.value)


def test_any_json_is_taken_or_refused_with_value_error():
    junk = [None, True, -1, 0, 1, 3, 0.5, 1e300, float("inf"), "", "x", "é", [], [[]], [1], {}]
    junk += [["ax"], ["-Hz"], ["1-Hz"], ["p"], ["=("], ["a=jerk()"], {"ax": 1}, "learn", "frozen"]
    keys = [*resolve({}), "memory_s", "constants", "preset", "version", "fingerprint"]
    r, taken = random.Random(1), 0
    for _ in range(4000):
        try:
            taken += bool(
                Pipeline({key: r.choice(junk) for key in r.sample(keys, r.randint(1, 2))})
            )
        except ValueError as refusal:
            assert " use " in str(refusal)
    assert 0 < taken < 4000


def test_the_hop_follows_a_short_window():
    assert resolve({"window": 16})["hop"] == 16
    assert resolve({"preset": "vibration", "window": 128})["hop"] == 128


def test_settings_are_rounded_to_five_digits():
    config = resolve({"rate_hz": 104.16666, "alpha": 0.0123456})
    assert (config["rate_hz"], config["alpha"]) == (104.17, 0.012346)


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_stands_for_a_config_or_its_base(name):
    pipeline = Pipeline(name)
    assert Pipeline(json.loads(json.dumps(pipeline.config))).fingerprint == pipeline.fingerprint
    assert Pipeline({"preset": name, "warmup": 7}).config == pipeline.config | {"warmup": 7}


def test_the_fingerprint_covers_every_setting_but_the_true_rate():
    changes = {
        "channels": ["ax"],
        "derived": ["j = jerk(ax)"],
        "rate_hz": 104.01,
        "accel_range_g": 8,
        "gyro_range_dps": 500,
        "window": 127,
        "hop": 31,
        "features": ["sample", "max", "min"],
        "keep": ["ax*"],
        "taper": "hann",
        "scale": "none",
        "method": "mad",
        "policy": "learn",
        "alpha": 0.010001,
        "warmup": 49,
        "learn_s": 60,
    }
    assert changes.keys() == resolve({}).keys()
    usual = Pipeline({}).fingerprint
    others = {Pipeline({key: value}).fingerprint for key, value in changes.items()}
    assert len(others - {usual}) == len(changes)
    assert Pipeline({"rate_hz": 104.0}, 5, 96.88, fingerprint=usual).fingerprint == usual


def test_the_fingerprint_covers_constants():
    def frozen(mean):
        constants = {"x": {"mean": mean, "scale": "2"}}
        return Pipeline({"channels": ["x"], "policy": "frozen", "constants": constants})

    assert frozen("1.5").fingerprint != frozen("1.6").fingerprint
