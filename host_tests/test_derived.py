"""Derived signals against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import signal as dsp
from scipy.spatial.transform import Rotation

import reference
from onnorm import Pipeline
from onnorm.config.settings import resolve
from signals import KINDS, channels, make, tennis, values
from support import real_data


def derive(formula, frames):
    """(found, expected, saturations) of the signal `d`."""
    config = {"channels": channels(frames), "derived": [formula], "keep": ["d_*"]}
    config = resolve(config | {"window": 1, "features": ["sample"], "scale": "none"})
    pipeline = Pipeline(config, 128)
    found = values(pipeline, frames)["d_sample"].to_numpy()
    return found, reference.signals(config, frames)["d"], pipeline.status[2]


@pytest.mark.parametrize("kind", KINDS)
def test_magnitude(kind):
    found, expected, saturated = derive("d = magnitude(c0, c1, c2)", make([kind] * 3, 500))
    np.testing.assert_allclose(found, expected, rtol=0.00007, atol=0.5)
    assert not saturated


def test_jerk_is_exact_and_counts_what_it_limits():
    found, expected, saturated = derive("d = jerk(c0)", make(["noise"], 500))
    assert np.array_equal(found, expected.clip(-32768, 32767))
    assert saturated == (found != expected).sum() > 0


@pytest.mark.parametrize("kind", ["lowpass", "highpass"])
@pytest.mark.parametrize("hz", [0.0104, 0.3, 5, 25.9, 26.1, 51.9])
def test_filters(kind, hz):
    for frames in make(KINDS, 1500).T:
        found, expected, _ = derive(f"d = {kind}(c0, {hz}Hz)", frames[:, None])
        bound = 1 + 0.0002 * np.ptp(frames.astype(int))
        np.testing.assert_allclose(found, expected.clip(-32768, 32767), rtol=0, atol=bound)


def test_gravity_and_motion_of_a_real_sensor():
    frames = tennis()[:, :1] // 2
    for formula in ("lowpass(c0, 0.3Hz)", "highpass(c0, 0.3Hz)", "envelope(c0, 20Hz, 4Hz)"):
        found, expected, _ = derive(f"d = {formula}", frames)
        np.testing.assert_allclose(found, expected, rtol=0, atol=2 + 0.0002 * np.ptp(frames))


@pytest.mark.parametrize("part", ["vertical", "horizontal"])
@pytest.mark.parametrize("axes", ["c0, c1, c2", "c3, c4, c5, c0, c1, c2, 2Hz"])
def test_the_parts_along_and_across_gravity(part, axes):
    picks = np.random.default_rng(0).choice(list(KINDS), (12, 6))
    for frames in [make(kinds, 300, seed) for seed, kinds in enumerate(picks)]:
        found, _, _ = derive(f"d = {part}({axes})", frames)
        named = dict(zip(channels(frames), frames.T.astype(float), strict=True))
        expected = reference.gravity_parts(named, axes.split(", "), 104)
        length = np.hypot(expected["vertical"], expected["horizontal"])
        tilt = (2 + 0.0004 * np.ptp(frames[:, :3].astype(int), axis=0).max()) / expected["gravity"]
        limited = expected[part].clip(-32768, 32767 if part == "vertical" else 65535)
        held = expected["gravity"] < 32768  # past that, the filter may be limited
        assert (abs(found - limited) <= 1 + (0.0005 + tilt) * length)[held].all()


def test_without_gravity_all_is_horizontal():
    frames = np.tile([0, 0, 0, 300, 0, -400], (5, 1))
    assert not derive("d = vertical(c3, c4, c5, c0, c1, c2)", frames)[0].any()
    assert (derive("d = horizontal(c3, c4, c5, c0, c1, c2)", frames)[0] == 500).all()


@pytest.mark.parametrize("degrees", [20, 180])
def test_the_parts_hold_however_a_real_sensor_is_turned(degrees):
    frames = tennis()[:900] // 2
    turn = Rotation.from_rotvec(np.array([2, -1, 2]) / 3 * degrees, degrees=True).as_matrix()
    turned = np.hstack([frames[:, :3] @ turn, frames[:, 3:] @ turn]).round()
    for formula in ("vertical(c0, c1, c2)", "horizontal(c3, c4, c5, c0, c1, c2)"):
        upright, other = (derive(f"d = {formula}", x)[0] for x in (frames, turned))
        assert abs(upright - other).max() < 0.002 * upright.max()


@pytest.mark.parametrize("scale", ["samples", "none"])
def test_a_magnitude_stands_where_a_channel_can_up_to_its_full_range(scale):
    frames = make(["noise"] * 3, 600) // 4 + np.int16(24000)
    config = {"channels": channels(frames), "derived": ["m = magnitude(c0, c1, c2)"]}
    config |= {"scale": scale, "keep": ["m_*"], "features": ["sample", "max", "mean", "rms", "p50"]}
    expected = reference.rows(config, frames)
    np.testing.assert_allclose(values(Pipeline(config), frames), expected, 0.003, 0.005)


def test_the_envelope_shows_a_bearings_fault_line():
    g = np.loadtxt(real_data("bearing/outer_race_fault.csv"), delimiter=",", skiprows=1, ndmin=2)
    frames = np.round(dsp.decimate(g[:, -1], 8) / (16 * 0.0305e-3))[:, None]
    config = {"channels": ["x"], "rate_hz": 48828 / 8, "derived": ["e = envelope(x, 1500Hz)"]}
    config |= {"window": 4096, "hop": 4096, "features": ["spectrum"], "scale": "none"}
    rows = values(Pipeline(config | {"keep": ["e_*"]}, 4096), frames).to_numpy()[:, 2:]
    hz = np.arange(1, 2049) * 48828 / 8 / 4096
    inside = (hz >= 40) & (hz <= 120)
    assert len(rows) == 2
    for spectrum in rows[:, inside]:
        print(f"the fault line is {spectrum.max() / np.median(spectrum):.1f} times the median")
        assert hz[inside][spectrum.argmax()] == pytest.approx(80.5, abs=0.75)
        assert spectrum.max() >= 20 * np.median(spectrum)
