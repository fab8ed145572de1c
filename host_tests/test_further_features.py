"""Segments, correlations, the parts along gravity and the spectrum's summaries, in any config."""

import numpy as np
import pytest

import checked
from accuracy import beyond, errors
from onnorm import Pipeline
from signals import channels, further_case, further_features, integers, make
from support import run_micropython
from test_runtimes import expected, program


@pytest.mark.parametrize("seed", range(24))
def test_any_config_fits_the_word_and_survives_splits_gaps_and_restoring(seed):
    config, frames = further_case(seed, 260)
    whole, split = checked.load().Pipeline(config, 64), Pipeline(config, 13)
    assert (integers(whole, frames[:110]) == integers(split, frames[:110], seed)).all()
    restored = Pipeline(config, 7)
    restored.restore(split.save())
    assert (integers(whole, frames[110:150]) == integers(restored, frames[110:150], seed)).all()
    whole.gap(5), restored.gap(5)
    assert (integers(whole, frames[150:]) == integers(restored, frames[150:], seed)).all()
    plain = {key: config[key] for key in config.keys() - {"policy", "derived", "keep"}}
    assert not beyond(errors(Pipeline, plain, frames))


def test_the_longest_window_at_full_scale():
    frames = make(["square", "constant", "constant"], 4096, seed=11)
    frames[:, 0] = [32767] * 2048 + [-32768] * 2048
    frames[7, 1:] = ~frames[7, 1], frames[7, 2] ^ 1  # the largest and the least lone spike
    config = {"channels": channels(frames), "window": 4096, "hop": 4096, "scale": "none"}
    config |= {"features": further_features(4096, 3), "taper": "hann"}
    assert not beyond(errors(checked.load().Pipeline, config, frames))


def test_a_pair_has_one_column_after_the_others_and_keep_finds_its_signals():
    config = {"features": ["corr(gz, ax)", "segments2"], "window": 4, "scale": "none"}
    frames = make(["noise"] * 6, 40)
    every, kept = Pipeline(config), Pipeline(config | {"keep": ["*corr", "ay_segment2"]})
    assert every.columns[-3:] == ["gz_segment1", "gz_segment2", "gz_ax_corr"]
    picks = [every.columns.index(name) for name in kept.columns]
    assert np.array_equal(integers(kept, frames), integers(every, frames)[:, picks])


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"features": ["segments17"]}, "segments2 to segments16"),
        ({"features": ["segments8"], "window": 7}, "the window's 7 frames"),
        ({"features": ["segments2", "segments4"]}, "only one"),
        ({"features": ["segment8"]}, "did you mean 'segments8'?"),
        ({"features": ["acf65"]}, "half the window of 128"),
        ({"features": ["acf0"]}, "a lag from 1"),
        ({"features": ["acf2.5"]}, "a lag from 1"),
        ({"features": ["acf"]}, "did you mean 'acf4'?"),
        ({"features": ["corr"]}, "use 'corr(ax,ay)'"),
        ({"features": ["corr(ax)"]}, "two signals"),
        ({"features": ["corr(ax,ayy)"]}, "did you mean 'ay'?"),
        ({"features": ["corr(ax,ay)", "corr(ax, ay)"]}, "only once"),
        ({"derived": ["v = vertical(ax, ay)"]}, "vertical([gx, gy, gz,] ax, ay, az[, 0.3Hz])"),
        ({"derived": ["m = magnitude(ax)", "v = vertical(m, ay, az)"]}, "not a length"),
    ],
)
def test_refusals(config, words):
    with pytest.raises(ValueError) as refusal:
        Pipeline(config)
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("names", "derived"), [("ax ay az", ["amag"]), ("gx gy gz ax", ["gmag"]), ("x", [])]
)
def test_a_preset_keeps_only_the_formulas_that_the_channels_allow(names, derived):
    config = Pipeline({"preset": "activity", "channels": names.split()}).config
    assert [formula.split()[0] for formula in config["derived"]] == derived


def test_unix_micropython():
    cases = [further_case(seed) for seed in range(100, 140)]
    assert run_micropython(program(cases)).splitlines() == expected(cases)


@pytest.mark.soak
def test_the_emulated_pico(pico):
    cases = [further_case(seed, 120) for seed in range(200, 212)]
    assert pico.run(program(cases), 300).splitlines() == expected(cases)
