"""The trigger makes one row for each movement, about its peak, however the frames arrive."""

import random

import numpy as np
import pandas as pd
import pytest
from scipy.signal import find_peaks

import checked
from accuracy import beyond, feature_errors
from onnorm import Pipeline
from onnorm.config.settings import resolve
from onnorm_host import PipelineTransformer, UserError, replay_files
from onnorm_host.offline.pipeline import Pipeline as Compiled
from signals import EVERY, flat, further_case, integers, make, tennis, values
from support import run_micropython
from test_runtimes import expected, program

SMALL = {"channels": ["x"], "window": 8, "features": ["segments8"], "scale": "none"}
SMALL["trigger"] = {"signal": "x", "above": 10, "after": 3}
STROKES = {"preset": "activity", "trigger": {"signal": "gmag", "above": 800}}


def peaks(level, above, after):
    """The rule, by movements and not frame by frame."""
    loud, found = np.flatnonzero(level > above), []
    for movement in np.split(loud, np.flatnonzero(np.diff(loud) > after) + 1):
        bar = above
        for at in movement:
            ahead = level[at + 1 : at + 1 + after]
            if level[at] > bar and len(ahead) == after and level[at] >= ahead.max():
                found.append(at)
                bar, made = level[at], at + after
            if found and found[-1] in movement and at >= made:
                bar = 2 * level[found[-1]]
    return found


def bumps(**heights):
    x = np.zeros((60, 1), np.int16)
    for at, height in heights.items():
        x[int(at[2:])] = height
    return x


@pytest.mark.parametrize(
    ("x", "at"),
    [
        (bumps(at20=10), []),
        (bumps(at20=11, at40=-32768), [20, 40]),
        (bumps(at20=20, at23=30), [23]),  # a wind-up
        (bumps(at20=20, at21=20), [20]),
        (bumps(at20=30, at22=12, at25=40), [20]),  # a follow-through
        (bumps(at20=30, at22=12, at25=61), [20, 25]),
        (bumps(at20=30, at24=12), [20, 24]),
        (bumps(at3=30, at5=20, at57=30), []),  # no whole window
        (bumps(at4=30, at56=30), [4, 56]),
    ],
)
def test_the_rule(x, at):
    rows = Pipeline(SMALL).transform(flat(x))
    assert rows == [[peak + 3, 1, *x[peak - 4 : peak + 4, 0]] for peak in at]


@pytest.mark.parametrize("seed", range(12))
def test_rows_are_the_features_of_the_windows_about_the_peaks(seed):
    r = random.Random(seed)
    window = r.choice([2, 9, 32, 50, 128])
    after, above = r.randint(max(window // 8, 1), window - 1), r.choice([2, 3, 300])
    frames = make([r.choice(["bursts", "spikes"]), "noise"], 3000, seed)
    frames[:, 0] *= np.arange(3000) // 200 % 2
    config = {"channels": ["c0", "c1"], "window": window, "features": EVERY, "scale": "none"}
    trigger = {"signal": "c0", "above": above, "after": after}
    found = values(Compiled(config | {"trigger": trigger}, 700), frames)
    ends = np.array(peaks(abs(frames[:, 0].astype(int)), above, after)) + after
    ends = ends[ends >= window - 1]
    assert list(found["frame"]) == list(ends) != []
    windows = np.concatenate([frames[end - window + 1 : end + 1] for end in ends])
    assert not beyond(feature_errors(found, resolve(config | {"hop": window}), windows))


def triggered_case(seed, length=400):
    config, frames = further_case(seed, length)
    r = random.Random(seed)
    frames[:, 0] = make(["spikes"], length, seed)[:, 0] // r.choice([1, 100])
    frames[np.arange(length) // 60 % 2 == 0, 0] = 0
    config["window"], after = max(config["window"], 2), -(-config["window"] // r.choice([2, 3, 8]))
    above = 0.01 if config["channels"][0] == "ax" else 1
    config["trigger"] = {"signal": config["channels"][0], "above": above, "after": after}
    if config["scale"] == "features":
        config |= {"scale": "none", "policy": "adaptive"}
    return config | {"learn_s": 0.2}, frames


@pytest.mark.parametrize("seed", range(24))
def test_any_config_fits_the_word_and_survives_splits_gaps_and_restoring(seed):
    config, frames = triggered_case(seed, 480)
    whole, split = checked.load().Pipeline(config, 200), Pipeline(config, 5)
    rows = 0
    for index, piece in enumerate(np.split(frames, [70, 95, 250, 310])):
        found = integers(whole, piece)
        assert np.array_equal(found, integers(split, piece, seed))
        assert whole.save() == split.save()
        rows += len(found)
        if index == 2:
            whole.gap(2**30 - 300), split.gap(2**30 - 300)
        split, state = Pipeline(config, 1 + 7 * index), split.save()
        split.restore(state)
    assert rows


def test_no_window_spans_a_gap_or_warm_up():
    pipeline, x = Pipeline(SMALL), bumps(at19=30, at22=30, at40=30)
    rows = pipeline.transform(flat(x[:21]))
    pipeline.gap(100)
    assert [row[0] for row in rows + pipeline.transform(flat(x[21:]))] == [143]
    for warmup, ends in ((15, [22, 43]), (16, [43])):
        scored = Pipeline(SMALL | {"scale": "samples", "warmup": warmup})
        assert [row[:2] for row in scored.transform(flat(x))] == [[end, 1] for end in ends]


def test_the_level_is_in_the_commands_units_and_needs_no_column():
    config = STROKES | {"keep": ["ax_max"], "window": 4, "gyro_range_dps": 1000}
    config["trigger"] = {"signal": "gy", "above": 800}
    frames = np.zeros((30, 6), np.int16)
    frames[[10, 20], 4] = -22857, -22858  # 800 dps is 22857.1 counts
    assert Pipeline(config).transform(flat(frames)) == [[22, 1, 0]]


@pytest.mark.parametrize("above", [500, 800, 1100])
@pytest.mark.parametrize("name", ["serve", "forehand", "backhand"])
def test_one_row_for_each_real_stroke(name, above):
    frames = tennis(name)
    rows = integers(Compiled(STROKES | {"trigger": {"signal": "gmag", "above": above}}), frames)
    speed = np.linalg.norm(frames[:, 3:].astype(float), axis=1)
    strokes, _ = find_peaks(speed, 14000, distance=150)
    assert list(rows[:, 0] - 64) == list(strokes) and len(strokes) == 7


def test_replay_and_the_transformer_give_the_same_rows(tmp_path):
    frames = pd.DataFrame(np.tile(bumps(at20=30, at47=50), (3, 1)), columns=["x"])
    frames.to_csv(tmp_path / "a.csv", index=False)
    ends = [23, 50, 83, 110, 143, 170]
    assert replay_files([tmp_path / "a.csv"], SMALL | {"rate_hz": 104})["frame"].to_list() == ends
    rows, labels = PipelineTransformer(SMALL).fit(frames).rows_and_labels(frames, np.arange(180))
    assert list(rows.index) == list(labels) == ends and list(rows["x_segment5"]) == [30, 50] * 3
    high = SMALL | {"rate_hz": 104, "trigger": {"signal": "x", "above": 50}}
    with pytest.raises(UserError, match="x has no peak over 50"):
        replay_files([tmp_path / "a.csv"], high)


def test_the_fingerprint_covers_the_trigger_and_not_the_hop():
    changes = [{}, {"above": 801}, {"after": 63}, {"signal": "gx"}]
    configs = [STROKES | {"trigger": STROKES["trigger"] | change} for change in changes]
    assert len({Pipeline(config).fingerprint for config in configs}) == 4
    assert resolve(STROKES | {"hop": 7}) == resolve(resolve(STROKES))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"trigger": True}, 'such as {"signal": "gmag", "above": 500}'),
        ({"trigger": {"signal": "gmag"}}, "trigger above: None"),
        ({"trigger": {"signal": "gmag", "abvoe": 3}}, "did you mean 'above'?"),
        ({"trigger": {"signal": "gmg", "above": 3}}, "did you mean 'gmag'?"),
        ({"trigger": {"signal": "ax", "above": 4000}}, "under 15.9903 g"),
        ({"trigger": {"signal": "ax", "above": 2, "after": 128}}, "from 16 to 127"),
        ({"window": 1}, "from 2 to 4096"),
        ({"scale": "features"}, 'scale "none" or "samples"'),
        ({"limits": {"ax_max": 2}}, "without anomaly and limits"),
    ],
)
def test_refusals(change, words):
    with pytest.raises(ValueError) as refusal:
        Pipeline(STROKES | change)
    assert words in str(refusal.value)


def test_unix_micropython():
    cases = [triggered_case(seed) for seed in range(100, 120)]
    assert run_micropython(program(cases)).splitlines() == expected(cases)


@pytest.mark.soak
def test_the_emulated_pico(pico):
    cases = [triggered_case(seed, 240) for seed in range(200, 206)]
    assert pico.run(program(cases), 300).splitlines() == expected(cases)


@pytest.mark.soak
def test_emulated_circuitpython(circuitpython):
    config = {"channels": ["ax", "ay", "az"], "window": 16, "scale": "none", "taper": "hann"}
    config["derived"] = ["v = vertical(ax, ay, az)", "h = horizontal(ax, ay, az)"]
    config["features"] = ["segments3", "acf2", "corr(v,h)", "velocity", "peak_hz", "centroid_hz"]
    frames = make(["rare flicker", "rest", "faint tone"], 64)
    frames[[20, 45], 1] = 9000
    cases = [(config | {"trigger": {"signal": "ay", "above": 1.2345}}, frames)]
    assert circuitpython.run(program(cases), 300).splitlines() == expected(cases)
    assert expected(cases)[0].startswith("2 ")
