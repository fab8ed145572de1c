"""Every intermediate of every kernel fits a board's 32-bit word."""

import pytest

import checked
from accuracy import beyond, errors
from onnorm import Pipeline
from signals import EVERY, NAMED, channels, integers, make, random_case

HARSH = ["square", "rail to rail spikes", "noise"]


def check(config, frames):
    config = {"channels": channels(frames), **config}
    words = integers(checked.load().Pipeline(config, 64), frames)
    assert len(words) and abs(words).max() < 2**30  # a board reads these without allocating
    return words


def test_the_checks_notice_an_overflow():
    with pytest.raises(OverflowError):
        checked.load(".fixedpoint.sqrt").root(2**29, 20)


@pytest.mark.parametrize("seed", range(60))
def test_any_config_fits_and_is_accurate(seed):
    config, frames = random_case(seed, 300)
    assert (check(config, frames) == integers(Pipeline(config, 13), frames, seed)).all()
    plain = {key: config[key] for key in config.keys() - {"policy", "derived", "keep"}}
    assert not beyond(errors(Pipeline, plain, frames))


@pytest.mark.parametrize("method", ["std", "mad"])
@pytest.mark.parametrize("alpha", [0.00001, 0.002, 0.01, 0.25])
def test_scores_at_full_scale(alpha, method):
    frames = make([*HARSH, "bursts", "spikes"], 1500, seed=3)
    check({"window": 1, "features": ["sample"], "alpha": alpha, "method": method}, frames)


@pytest.mark.parametrize(
    ("window", "hop", "features"),
    [(4096, 4096, EVERY), (4095, 5, NAMED.split() + ["0.01Hz", "51.99Hz", "0-0.06Hz"])],
)
def test_the_longest_windows_at_full_scale(window, hop, features):
    frames = make(["square", "rail to rail spikes", "constant"], window + 2 * hop % 4096, seed=11)
    frames[:, 0] = [32767] * 2048 + [-32768] * (len(frames) - 2048)
    frames[7, 2] = ~frames[7, 2]  # a lone spike has the greatest kurtosis
    config = {"window": window, "hop": hop, "features": features, "taper": "hann"}
    check(config | {"scale": "none"}, frames)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(1000, 2500, 100))
def test_many_more_configs(seed):
    for case in range(seed, seed + 100):
        test_any_config_fits_and_is_accurate(case)
