"""Scores and features against float64. Long runs use the compiled kernels, to stay quick."""

import numpy as np
import pandas as pd
import pytest

import reference
from accuracy import beyond, errors, feature_errors, score_error
from onnorm import Pipeline
from onnorm_host.offline.pipeline import Pipeline as Compiled
from signals import EVERY, KINDS, flat, further_features, make, tennis, values
from support import real_data

pytestmark = pytest.mark.xdist_group("compiled")
ALPHAS = [0.00001, 0.00037, 0.01, 0.25]
SHAPES = [(2, 1), (3, 2), (16, 16), (50, 7), (100, 33), (128, 1), (128, 32), (128, 128), (333, 200)]
LONG = [(1000, 333), (1024, 1024), (4095, 1500), (4096, 4096), (4096, 3)]


@pytest.mark.parametrize("method", ["std", "mad"])
@pytest.mark.parametrize("alpha", ALPHAS)
def test_scores_of_extreme_signals(alpha, method):
    frames = make(KINDS, 5000 + min(int(12 / alpha), 150_000))
    assert score_error(Compiled, frames, alpha=alpha, method=method) <= 1


@pytest.mark.parametrize("method", ["std", "mad"])
@pytest.mark.parametrize("alpha", ALPHAS)
@pytest.mark.parametrize("name", ["serve", "forehand", "backhand"])
def test_scores_of_a_real_sensor(name, alpha, method):
    assert score_error(Compiled, tennis(name), alpha=alpha, method=method) <= 1


@pytest.mark.parametrize("taper", ["none", "hann"])
@pytest.mark.parametrize(("window", "hop"), SHAPES + LONG)
def test_features_of_extreme_signals(window, hop, taper):
    config = {"window": window, "hop": hop, "features": EVERY, "scale": "none", "taper": taper}
    frames = make(KINDS, window + hop * (3 if window > 999 else 25), seed=window)
    assert not beyond(errors(Compiled, config, frames))


@pytest.mark.parametrize("taper", ["none", "hann"])
@pytest.mark.parametrize(("window", "hop"), SHAPES + LONG)
def test_further_features_of_extreme_signals(window, hop, taper):
    config = {"window": window, "hop": hop, "scale": "none", "taper": taper}
    config["features"] = further_features(window, len(KINDS))
    frames = make(KINDS, window + hop * (3 if window > 999 else 25), seed=window)
    assert not beyond(errors(Compiled, config, frames))


@pytest.mark.parametrize("scale", ["none", "samples", "features"])
@pytest.mark.parametrize(("window", "hop"), [(50, 7), (128, 32), (333, 200)])
def test_features_of_a_real_sensor(window, hop, scale):
    config = {"window": window, "hop": hop, "scale": scale, "taper": "hann"}
    config["features"] = EVERY + further_features(window, 6)
    assert not beyond(errors(Compiled, config, tennis()))


@pytest.mark.parametrize(
    ("name", "columns", "counts"),
    [
        ("bearing/outer_race_fault.csv", [-1], 2049),
        ("watch-activity/s01_01_sw.csv", [0, 1, 2], 209),
        ("thermal-drift/imu_raw_data.csv", [4, 5, 6], 1672),
    ],
)
def test_other_real_recordings(name, columns, counts):
    table = pd.read_csv(real_data(name), sep="[,\t]", engine="python").iloc[:, columns].to_numpy()
    frames = (table[:6000] * counts).round().clip(-32768, 32767).astype(np.int16)
    assert frames.std() > 10
    assert score_error(Compiled, frames) <= 1
    config = {"window": 200, "hop": 90, "features": EVERY, "scale": "none"}
    assert not beyond(errors(Compiled, config, frames))


@pytest.mark.parametrize("method", ["std", "mad"])
@pytest.mark.parametrize("alpha", ALPHAS)
@pytest.mark.parametrize("scale", ["samples", "features"])
def test_scaled_features_of_extreme_signals(scale, alpha, method):
    config = {"window": 12, "hop": 5, "features": EVERY, "scale": scale}
    assert not beyond(
        errors(Compiled, config | {"alpha": alpha, "method": method}, make(KINDS, 3000))
    )


def test_the_default_rows_end_to_end():
    frames = make(["rest", "bursts", "tone", "spikes", "noise", "ramp"], 1500)
    expected = reference.rows({}, frames)
    pipeline = Pipeline({})
    assert pipeline.columns == list(expected)
    np.testing.assert_allclose(pipeline.transform(flat(frames)), expected, 0.003, 0.005)


@pytest.mark.parametrize("scale", ["samples", "features"])
def test_memory_is_in_seconds_of_the_true_rate(scale):
    config = {"channels": ["x"], "window": 8, "hop": 4, "scale": scale, "memory_s": 2}
    frames = make(["noise"], 2000)
    expected = reference.rows(config | {"rate_hz": 96.88}, frames)
    found = values(Pipeline(config, true_rate_hz=96.88), frames)
    np.testing.assert_allclose(found, expected, 0.003, 0.005)


@pytest.mark.parametrize("taper", ["none", "hann"])
def test_a_faint_tone_reads_true_beside_gravity(taper):
    config = {"channels": ["x"], "window": 1040, "scale": "none", "taper": taper}
    config["features"] = ["2.53Hz", "151.8rpm", "1-4Hz"]
    frames = np.round(16384 + 164 * np.sin(2 * np.pi * 2.53 / 104 * np.arange(1040)))[:, None]
    (row,) = Pipeline(config).transform(flat(frames))
    assert row[2:] == pytest.approx([164, 164, 164 / 2**0.5], rel=0.01)


@pytest.mark.soak
@pytest.mark.parametrize("method", ["std", "mad"])
@pytest.mark.parametrize("alpha", ALPHAS)
def test_scores_build_up_no_error_in_ten_million_frames(alpha, method):
    share = score_error(Compiled, make(["rest", "bursts"], 10**7), alpha=alpha, method=method)
    print(f"alpha {alpha}, {method}: {share:.2f} of the bound")
    assert share <= 1


@pytest.mark.soak
def test_features_build_up_no_error_in_ten_million_frames():
    config = {"channels": ["c0"], "window": 50, "hop": 7, "features": EVERY, "scale": "none"}
    frames, old = make(["bursts"], 10**7 + 1000), Compiled(config, 50_000)
    for start in range(0, 10**7, 50_000):
        old.feed(flat(frames[start : start + 50_000]))
    start = (10**7 - 50) // 7 * 7 + 7  # of the next row's window
    shares = feature_errors(values(old, frames[10**7 :]), old.config, frames[start:])
    print(f"features: {max(shares.values()):.2f} of the bound")
    assert not beyond(shares)
