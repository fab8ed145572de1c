"""The scikit-learn transformer, and replay in parallel."""

from array import array

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import reference
from onnorm import Pipeline
from onnorm.config import fingerprint as identity
from onnorm_host.batch import replay_files
from onnorm_host.cli import main
from onnorm_host.offline import runs
from onnorm_host.recording.options import FileOptions
from onnorm_host.training import PipelineTransformer, read_frames
from support import real_data

SMALL = {"channels": ["ax", "gx"], "window": 8, "hop": 3, "warmup": 10, "features": ["max", "9Hz"]}
CAUSAL = "a row depends on the frames before it"


@parametrize_with_checks(
    [
        PipelineTransformer({"window": 1, "policy": "frozen"}, resolution=0.01),
        PipelineTransformer({"window": 3, "warmup": 2}, hold=True, resolution=0.01),
    ],
    expected_failed_checks=lambda estimator: dict.fromkeys(
        ["check_methods_subset_invariance", "check_methods_sample_order_invariance"][
            : 2 * estimator.hold
        ],
        CAUSAL,
    ),
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Three labelled recordings at rates of their own, each with a hole."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(4)
    frames = np.r_[0:150, 190:400]
    for i in range(3):
        counts = rng.normal(100 * i + 2000 * (frames[:, None] > 250), 50, (len(frames), 2))
        table = pd.DataFrame(counts.astype(int), columns=["gx", "ax"])
        table = table.assign(time_s=frames / (100 + i), label=np.where(frames > 250, "up", "down"))
        table.to_csv(f"{i}.csv", index=False)
    return ["0.csv", "1.csv", "2.csv"]


@pytest.mark.parametrize("threaded", [0, runs.THREADED])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"scale": "none", "features": ["var", "spectrum"]},
        {"scale": "features", "policy": "frozen"},
        {"policy": "learn", "learn_s": 2},
        {"derived": ["m = magnitude(ax, gx)"], "keep": ["m_*", "gx_max"]},
    ],
)
def test_rows_and_labels_are_those_of_replay(files, monkeypatch, settings, threaded):
    monkeypatch.setattr(runs, "THREADED", threaded)
    X = read_frames(files, SMALL | settings)
    transformer = PipelineTransformer(SMALL | settings).fit(X)
    expected = replay_files(files, transformer.config_).filter(ready=1)
    rows, labels = transformer.rows_and_labels(X.iloc[:, ::-1], X.label)
    assert list(rows) == expected.columns[2:-2] and len(rows) > 100
    assert np.array_equal(rows, expected[:, 2:-2].to_numpy())
    assert labels.tolist() == expected["label"].to_list()
    assert X.frame[rows.index].tolist() == expected["frame"].to_list()


def test_words_counts_and_held_rows_are_the_boards():
    X = np.random.default_rng(5).integers(-999, 999, (60, 2))
    board = Pipeline(SMALL, block=60)
    words = np.reshape(board.rows[: board.feed(array("h", X.ravel())) * board.width], (-1, 6))
    ready = words[:, 1] == 1
    assert np.array_equal(PipelineTransformer(SMALL, "words").fit_transform(X), words[ready, 2:])
    values = np.array(Pipeline(SMALL).transform(X.ravel().tolist()))[ready]
    held = pd.DataFrame(values[:, 2:], values[:, 0]).reindex(range(60)).ffill().fillna(0)
    transformer = PipelineTransformer(SMALL, "counts", hold=True)
    np.testing.assert_allclose(transformer.fit_transform(X), held, rtol=1e-6)
    assert transformer.fingerprint_ == board.fingerprint


def test_constants_come_from_the_training_fold_alone(files):
    X = read_frames(files, SMALL)
    transformer = PipelineTransformer(SMALL | {"policy": "frozen"}, hold=True)
    model = make_pipeline(transformer, LogisticRegression())
    folds = cross_validate(
        model, X, X.label, groups=X.file, cv=LeaveOneGroupOut(), return_estimator=True
    )
    assert min(folds["test_score"]) > 0.95
    for left_out, fitted in zip(files, folds["estimator"], strict=True):
        mean = float(fitted[0].config_["constants"]["ax"]["mean"])
        assert mean == pytest.approx(X.ax[X.file != left_out].mean(), abs=0.01)


@pytest.mark.parametrize(
    "X, cause",
    [
        (np.full((9, 2), 0.5), "resolution"),
        (np.full((9, 2), 40000), "16-bit"),
        (np.ones((9, 3)), "channels"),
        (pd.DataFrame({"gx": [1], "accX": [1]}), "channels"),
        (pd.DataFrame({"gx": 1, "ax": 1, "frame": [4, 0, 2, 1]}), "shuffled"),
        (pd.DataFrame({"gx": 1, "ax": 1, "frame": np.arange(80) * 5 // 4}), "shuffled"),
    ],
)
def test_frames_that_are_not_the_configs_counts_are_refused(X, cause):
    with pytest.raises(ValueError, match=cause):
        PipelineTransformer(SMALL).fit_transform(X)


@pytest.mark.parametrize("other", [{"accel_range_g": 4}, {"rate_hz": 208}])
def test_frames_read_for_another_config_are_refused(files, other):
    X = read_frames(files, SMALL)
    with pytest.raises(ValueError, match="read for 16 g, 2000 dps, 104 Hz, not"):
        PipelineTransformer(SMALL | other).fit(X[X.file != files[0]])
    mixed = pd.concat([X, read_frames(files, SMALL | other, FileOptions(resample=True))])
    with pytest.raises(ValueError, match="not 16 g, 2000 dps, 104 Hz"):
        PipelineTransformer(SMALL).fit(mixed)


def test_a_transformer_fitted_under_other_kernels_is_refused(monkeypatch):
    X = np.ones((20, 2))
    transformer = PipelineTransformer(SMALL).fit(X)
    monkeypatch.setattr(identity, "NUMERIC_VERSION", identity.NUMERIC_VERSION + 1)
    with pytest.raises(ValueError, match="fingerprint"):
        transformer.transform(X)


def test_parallel_replay_gives_the_same_bytes_and_notices(files, tmp_path, capsys):
    (tmp_path / "c.json").write_text('{"channels": ["ax"], "window": 8}')
    results = []
    for jobs in "12":
        assert main(["replay", *files, "--config", "c.json", "--jobs", jobs]) == 0
        out, err = capsys.readouterr()
        results.append((out, err.replace(f"{tmp_path}/", "")))
    assert results[0] == results[1] and results[0][1].count("a hole in time") == 3


def test_watch_activities_score_as_in_float64():
    paths = sorted(real_data("watch-activity").glob("*.csv"))
    X = read_frames(paths, "activity", FileOptions(units="m/s2,rad/s"))
    rows, labels = PipelineTransformer("activity").fit(X).rows_and_labels(X, X.label)
    # The file's own floats, never rounded to counts.
    per_count = np.repeat([0.488e-3 * 9.80665, np.radians(0.07)], 3)
    frames = [pd.read_csv(path).iloc[:, :6].to_numpy() / per_count for path in paths]
    floats = np.vstack([reference.rows("activity", x)[list(rows)] for x in frames])
    subjects = X.file[rows.index].str.extract(r"(s\d\d)_\d\d_sw")[0]

    def score(features, seed):
        forest = RandomForestClassifier(random_state=seed)
        guess = cross_val_predict(forest, features, labels, groups=subjects, cv=LeaveOneGroupOut())
        return balanced_accuracy_score(labels, guess)

    # Two seeds of one forest can be 0.01 apart, so several are averaged.
    scores = np.array([[score(x, seed) for seed in range(5)] for x in (rows, floats)])
    ours, exact = scores.mean(axis=1)
    print(f"balanced accuracy: {ours:.4f} from integers, {exact:.4f} in float64\n{scores}")
    assert abs(ours - exact) <= 0.01 and ours > 0.6  # chance is 0.2
