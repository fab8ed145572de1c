"""Segments, correlations, the parts along gravity and the spectrum's summaries, in any config."""

import numpy as np
import pytest

import checked
from accuracy import beyond, errors
from onnorm import Pipeline
from onnorm.units import column_units
from onnorm_host.offline.decoder import Decoder
from onnorm_host.offline.pipeline import Pipeline as Compiled
from signals import KINDS, channels, further_case, integers, make, values
from support import run_micropython
from test_runtimes import expected, program

SUMMARIES = {"channels": ["ax", "ay"], "window": 32, "scale": "none", "taper": "hann"}
SUMMARIES["features"] = ["velocity", "peak_hz", "centroid_hz"]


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
    config = {"channels": ["ax", "ay", "az"], "window": 4096, "hop": 4096, "scale": "none"}
    config |= {"taper": "hann", "features": ["segments2", "acf1", "corr(ay,az)", "corr(ax,ax)"]}
    config["features"] += ["peak_hz", "centroid_hz", "velocity0-52Hz", "velocity51-52Hz"]
    assert not beyond(errors(checked.load().Pipeline, config, frames))


def test_a_pair_has_one_column_after_the_others_and_keep_finds_its_signals():
    config = {"features": ["corr(gz, ax)", "segments2"], "window": 4, "scale": "none"}
    frames = make(["noise"] * 6, 40)
    every, kept = Pipeline(config), Pipeline(config | {"keep": ["*corr", "ay_segment2"]})
    assert every.columns[-3:] == ["gz_segment1", "gz_segment2", "gz_ax_corr"]
    picks = [every.columns.index(name) for name in kept.columns]
    assert np.array_equal(integers(kept, frames), integers(every, frames)[:, picks])


def tones(bins, window, amplitude):
    """A window of each frequency, beside gravity, each at another phase."""
    t, phases = np.arange(window), np.random.default_rng(window).uniform(0, 7, len(bins))
    waves = [np.sin(2 * np.pi * k * t / window + at) for k, at in zip(bins, phases, strict=True)]
    return np.round(2049 + amplitude * np.concatenate(waves))[:, None]


@pytest.mark.parametrize("amplitude", [10, 30000])
@pytest.mark.parametrize("window", [16, 101, 256, 4096])
def test_the_peak_of_a_steady_tone(window, amplitude):
    config = {"channels": ["x"], "window": window, "hop": window, "scale": "none"}
    config |= {"features": ["peak_hz"], "rate_hz": 833}
    bins = np.linspace(2, window / 2 - 2, 97)
    for taper, bound in (("hann", 0.1), ("none", 0.5)):
        found = values(
            Compiled(config | {"taper": taper}, 4096, 851), tones(bins, window, amplitude)
        )
        assert abs(found["x_peak_hz"] * window / 851 - bins).max() < bound


@pytest.mark.parametrize("taper", ["none", "hann"])
@pytest.mark.parametrize("window", [2, 3, 5, 50, 128])
def test_the_peak_of_any_signal_lies_at_its_largest_bin(window, taper):
    frames = make(KINDS, 8 * window, window)
    config = {"channels": channels(frames), "window": window, "hop": window, "rate_hz": window}
    config |= {"features": ["spectrum", "peak_hz", "std"], "scale": "none", "taper": taper}
    found = values(Compiled(config, 512), frames).to_numpy()[:, 2:].reshape(-1, window // 2 + 2)
    bins, peaks, stds = found[:, :-2], found[:, -2], found[:, -1]
    assert (abs(peaks - 1 - bins.argmax(1)) <= 0.501)[(stds > 0) & bins.any(1)].all()
    assert not peaks[stds == 0].any() and peaks.max() <= window / 2


@pytest.mark.parametrize("range_g", [2, 16])
def test_a_tone_of_one_tenth_g_at_50_hz_is_2_207_mm_s(range_g):
    config = {"channels": ["az"], "window": 512, "hop": 512, "scale": "none", "taper": "hann"}
    config |= {"features": ["velocity", "peak_hz", "var"], "accel_range_g": range_g}
    pipeline = Pipeline(config | {"rate_hz": 833}, true_rate_hz=860)
    frames = tones([50 * 512 / 860], 512, 100 / (0.0305 * range_g))
    found = Decoder(pipeline).values(integers(pipeline, frames))[0]
    assert found == pytest.approx([2.207, 50, 0.005], rel=0.005)
    assert column_units(pipeline)[2:] == ["mm/s", "Hz", "g^2"]
    assert pipeline.formats() == Pipeline(config | {"rate_hz": 833}).formats()


@pytest.mark.parametrize("taper", ["none", "hann"])
@pytest.mark.parametrize(
    ("window", "hop", "rate"), [(2, 1, 104), (50, 7, 26), (333, 200, 833), (4096, 4096, 6667)]
)
def test_velocity_of_extreme_signals(window, hop, rate, taper):
    config = {"channels": ["ax", "ay", "az"], "window": window, "hop": hop, "rate_hz": rate}
    config["features"] = ["velocity", f"velocity0-{rate / 2}Hz", f"velocity{rate / 3}-{rate / 2}Hz"]
    for kinds in np.reshape(list(KINDS), (-1, 3)):
        frames = make(kinds, window + 3 * hop, window)
        assert not beyond(errors(Compiled, config | {"scale": "none", "taper": taper}, frames))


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
        ({"features": ["velocity"]}, 'with scale "none" or "features"'),
        ({"features": ["velocity"], "scale": "none"}, "'gx_velocity' is not allowed"),
        ({"features": ["velocity2-500Hz"], "scale": "none", "keep": ["a*"]}, "half the rate"),
        ({"features": ["velocity0-0.01Hz"], "scale": "none", "rate_hz": 0.1}, "higher frequency"),
        ({"features": ["velocity2-500hz"]}, "did you mean 'velocity2-500Hz'?"),
        ({"features": ["peakHz"]}, "did you mean 'peak_hz'?"),
        ({"features": ["peak_hz"], "window": 1}, "a window of 2 or more"),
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


@pytest.mark.parametrize(("names", "velocity"), [("az", True), ("x y", False), ("az gx", False)])
def test_a_preset_has_velocity_only_for_an_accelerometer(names, velocity):
    config = Pipeline({"preset": "vibration", "channels": names.split()}).config
    assert ("velocity" in config["features"]) == velocity


@pytest.mark.parametrize(("rate", "bands"), [(52, 0), (104, 1), (416, 2), (700, 3), (6667, 3)])
def test_a_preset_has_only_the_bands_that_the_rate_allows(rate, bands):
    config = Pipeline({"preset": "vibration", "rate_hz": rate}).config
    assert config["features"][3:] == ["velocity", "10-50Hz", "50-150Hz", "150-350Hz"][: 1 + bands]


def test_unix_micropython():
    cases = [further_case(seed) for seed in range(100, 140)]
    cases += [(SUMMARIES, make(["rare flicker", "tone"], 400))]
    assert run_micropython(program(cases)).splitlines() == expected(cases)


@pytest.mark.soak
def test_the_emulated_pico(pico):
    cases = [further_case(seed, 120) for seed in range(200, 212)]
    cases = [case for case in cases if Pipeline(case[0]).width < 100]  # to fit beside all the code
    cases += [(SUMMARIES, make(["rare flicker", "tone"], 400))]
    assert pico.run(program(cases), 300).splitlines() == expected(cases)
