"""What `Pipeline` promises of its calls, whatever the features."""

import subprocess
import sys
from array import array

import numpy as np
import pandas as pd
import pytest

from onnorm import Histogram, Pipeline
from signals import EVERY, flat, integers, make, random_case, values
from support import run_micropython

ONE = {"channels": ["x"]}

OPTIONAL = ("onnorm.features.", "onnorm.scaling.", "onnorm.derived", "onnorm.engine.keep")


def test_the_default_columns():
    columns = Pipeline({}).columns
    assert columns[:6] == ["frame", "ready", "ax_sample", "ax_min", "ax_max", "ay_sample"]
    assert (len(columns), columns[-1]) == (20, "gz_max")


def test_columns_are_spelled_as_in_the_config():
    config = ONE | {"window": 5, "features": ["2.50Hz", "spectrum", "p05", "20-40Hz"]}
    assert Pipeline(config).columns[2:] == ["x_2.50Hz", "x_bin1", "x_bin2", "x_p05", "x_20-40Hz"]


def test_a_small_case_by_hand():
    config = ONE | {"window": 3, "hop": 2, "scale": "none", "features": ["min", "mean", "var"]}
    rows = Pipeline(config).transform([3, -3, 6, 0, 0, 7])
    assert np.allclose(rows, [[2, 1, -3, 2, 14], [4, 1, 0, 2, 8]], atol=0.02)


@pytest.mark.parametrize("warmup", [0, 1, 2, 50])
@pytest.mark.parametrize("method", ["std", "mad"])
def test_exactly_the_first_scores_are_zero(warmup, method):
    config = ONE | {"window": 1, "features": ["sample"], "warmup": warmup, "method": method}
    rows = np.array(Pipeline(config).transform([2000 + n * n for n in range(60)]))
    assert list(rows[:, 1]) == [0] * warmup + [1] * (60 - warmup)
    assert list(rows[:, 2] > 0) == [n >= max(warmup, 1) for n in range(60)]


@pytest.mark.parametrize(("scale", "cold"), [("samples", 4), ("features", 10), ("none", 0)])
def test_rows_that_warm_up_touches_are_blank(scale, cold):
    config = ONE | {"window": 8, "hop": 3, "warmup": 10, "scale": scale}
    rows = integers(Pipeline(config, 7), make(["noise"], 100))
    assert list(rows[:, 0]) == list(range(7, 100, 3))
    assert not rows[:cold, 1:].any() and rows[cold:, 1:].all()


@pytest.mark.parametrize("seed", range(400, 430))
def test_splits_and_later_frames_change_nothing(seed):
    config, frames = random_case(seed, 250)
    whole = integers(Pipeline(config, 250), frames)
    assert np.array_equal(integers(Pipeline(config, 1), frames), whole)
    frames[170:] = ~frames[170:]
    changed = integers(Pipeline(config, 250), frames, seed)
    assert np.array_equal(changed[changed[:, 0] < 170], whole[whole[:, 0] < 170])


def test_transform_continues_the_stream_of_feed():
    frames = make(["bursts"] * 6, 400)
    mixed = Pipeline({})
    early = len(integers(mixed, frames[:201]))
    late = mixed.transform(flat(frames[201:]))
    assert late == values(Pipeline({}), frames)[early:].to_numpy().tolist()


def test_feed_takes_the_first_frames_of_a_longer_buffer():
    pipeline = Pipeline(ONE | {"window": 1, "features": ["sample"], "scale": "none"}, 2)
    frames = array("h", [5, 6, 7])
    assert (pipeline.feed(frames, 0), pipeline.feed(array("h")), pipeline.feed(frames, 2)) == (
        0,
        0,
        2,
    )
    assert list(pipeline.rows) == [0, 1, 5, 1, 1, 6]


BAD_CALLS = [
    ("array('h', [0] * 5)", "ValueError"),
    ("array('h', [0] * 10)", "ValueError"),
    ("array('h', [0] * 4), 3", "ValueError"),
    ("array('h', [0] * 4), -1", "ValueError"),
    ("array('h', [0] * 4), 2**31", "ValueError"),
    ("array('h', [0] * 4), 2**63 + 1", "ValueError"),
    ("array('h', [0] * 4), 1.5", "TypeError"),
    ("array('i', [0] * 4)", "TypeError"),
    ("array('H', [0] * 4)", "TypeError"),
    ("array('f', [0] * 4)", "TypeError"),
    ("bytearray(4)", "TypeError"),
    ("bytes(4)", "TypeError"),
    ("[0] * 4", "TypeError"),
]


def test_a_bad_call_is_refused_and_changes_nothing(capsys):
    program = "from array import array\nfrom onnorm import Pipeline\n"
    program += "p = Pipeline({'channels': ['x', 'y']}, 4)\nfresh = p.save()\n"
    for arguments, error in BAD_CALLS:
        program += f"try:\n p.feed({arguments})\nexcept {error}:\n print(p.save() == fresh)\n"
    exec(program)
    assert capsys.readouterr().out == run_micropython(program) == "True\n" * len(BAD_CALLS)


def test_numpy_frames_must_be_flat_int16():
    frames = make(["noise"] * 6, 200)
    assert Pipeline({}).transform(frames.ravel()) == Pipeline({}).transform(flat(frames))
    for make_one in (lambda: Pipeline({}, 200), lambda: Histogram(["x"])):
        ours, usual = make_one(), make_one()
        ours.feed(frames.ravel())
        usual.feed(flat(frames))
        assert ours.save() == usual.save()
    for wrong in (
        frames.tolist(),
        pd.Series(frames.ravel()),
        frames,
        frames.ravel().astype(float),
        frames.ravel().astype(np.uint16),
    ):
        with pytest.raises(TypeError, match='array\\("h"\\)'):
            Pipeline({}).transform(wrong)
    with pytest.raises(ValueError, match="between -32768 and 32767"):
        Pipeline(ONE).transform([40000])


@pytest.mark.parametrize("hop", [3, 20])
def test_no_window_spans_a_gap(hop):
    config = ONE | {"window": 20, "hop": hop, "features": EVERY, "scale": "none"}
    config["derived"] = ["j = jerk(x)", "l = lowpass(x, 5Hz)"]
    frames, pipeline = make(["noise"], 200), Pipeline(config)
    integers(pipeline, frames[:75])
    pipeline.gap(25)
    afresh = integers(Pipeline(config), frames[100:])
    afresh[:, 0] += 100
    assert np.array_equal(integers(pipeline, frames[100:]), afresh)


def test_the_scaler_carries_on_through_a_gap():
    config, frames = ONE | {"window": 1, "features": ["sample"]}, make(["noise"], 120)
    pipeline = Pipeline(config)
    before = integers(pipeline, frames[:30])
    pipeline.gap(1000)
    rows = np.vstack([before, integers(pipeline, frames[30:])])
    assert np.array_equal(rows[:, 1:], integers(Pipeline(config), frames)[:, 1:])


@pytest.mark.parametrize("seed", range(430, 445))
def test_reset_starts_afresh(seed):
    config, frames = random_case(seed, 150)
    pipeline = Pipeline(config)
    first = integers(pipeline, frames)
    pipeline.reset()
    assert np.array_equal(integers(pipeline, frames), first)


def test_frame_numbers_wrap_in_rows_but_not_in_transform():
    config, frames = ONE | {"window": 4, "hop": 2, "scale": "none"}, make(["noise"], 10)
    fed, transformed = Pipeline(config), Pipeline(config)
    fed.gap(2**30 - 6)
    transformed.gap(2**30 - 6)
    assert list(integers(fed, frames)[:, 0]) == [2**30 - 3, 2**30 - 1, 1, 3]
    assert [row[0] - 2**30 for row in transformed.transform(flat(frames))] == [-3, -1, 1, 3]


def test_kept_columns_are_those_of_the_whole_row():
    config, frames = {"features": ["min", "std", "13Hz"]}, make(["bursts"] * 6, 300)
    kept = values(Pipeline(config | {"keep": ["gz_min", "a*_std"]}), frames)
    assert list(kept) == ["frame", "ready", "ax_std", "ay_std", "az_std", "gz_min"]
    assert kept.equals(values(Pipeline(config), frames)[list(kept)])


def test_only_the_code_that_a_config_uses_is_loaded():
    code = "import sys, onnorm; onnorm.Pipeline({}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    optional = [name for name in loaded if name.startswith(OPTIONAL)]
    assert sorted(name[7:] for name in optional) == [
        "features.extrema",
        "features.sample",
        "scaling.gains",
        "scaling.inverse_roots",
        "scaling.schedules",
        "scaling.score",
    ]
    assert not {"numpy", "onnorm_host", "onnorm.engine.state", "onnorm.derived"} & set(loaded)
