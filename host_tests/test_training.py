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
from onnorm_host import FileOptions, PipelineTransformer, read_frames, replay_files
from onnorm_host.cli import main
from onnorm_host.offline import runs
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


INDEXES = {
    "numbers": pd.RangeIndex(400),
    "seconds": pd.Index(np.arange(400) / 104),
    "dates": pd.Timestamp("2024-01-31") + pd.to_timedelta(np.arange(400) * 1000 // 104, "ms"),
    "levels": pd.MultiIndex.from_product([["a"], range(400)]),
}


@pytest.mark.parametrize("kind", INDEXES)
def test_the_index_shows_shuffled_and_missing_frames(kind):
    counts = np.random.default_rng(6).integers(-999, 999, (400, 2))
    X = pd.DataFrame(counts, INDEXES[kind], ["ax", "gx"])
    transformer = PipelineTransformer(SMALL).fit(X)
    assert np.array_equal(transformer.transform(X), transformer.transform(X.reset_index()))
    for broken in (
        X.sample(frac=1, random_state=0),
        X.sample(frac=0.7, random_state=0).sort_index(),
    ):
        with pytest.raises(ValueError, match="shuffled or thinned"):
            transformer.transform(broken)
    if kind != "seconds":  # bare floats have no unit, so no rate
        with pytest.raises(ValueError, match="thinned|is at 52"):
            transformer.transform(X[::2])
    kept = np.r_[:200, 201:400]
    expected = transformer.transform(X.iloc[kept].assign(frame=kept))
    assert transformer.transform(X.iloc[kept]).equals(expected)


def test_one_g_stays_one_g_whatever_the_resolution():
    X, config = np.ones((9, 1)), {"channels": ["az"], "window": 9, "scale": "none"}
    with pytest.raises(ValueError, match="one count at the config's range is 0.000488 g"):
        PipelineTransformer(config, resolution=0.000061).fit(X)
    for range_g, unit, resolution in [(16, 1, 1 / 2048), (2, 1, 0.000061), (4, 9.81, 0.001197)]:
        transformer = PipelineTransformer(
            config | {"accel_range_g": range_g}, resolution=resolution
        )
        np.testing.assert_allclose(transformer.fit_transform(X * unit), 1, rtol=0.002)


@pytest.mark.parametrize("none", ["", None])
def test_no_label_is_no_class(files, none):
    X = read_frames(files, SMALL)
    y = X.label.astype(object).where(X.label == "up", none)
    rows, labels = PipelineTransformer(SMALL).fit(X).rows_and_labels(X, y)
    everything = PipelineTransformer(SMALL).fit_transform(X)
    assert set(labels) == {"up"} and rows.equals(everything[X.label[everything.index] == "up"])
    with pytest.raises(ValueError, match="no label"):
        PipelineTransformer(SMALL, hold=True).fit(X, y)


def test_channels_may_be_named_as_the_other_columns(tmp_path):
    names = ["frame", "file", "rate_hz", "label", "read_for"]
    counts = np.random.default_rng(7).integers(-999, 999, (40, 5))
    pd.DataFrame(counts, columns=names).to_csv(tmp_path / "f.csv", index=False)
    config = {"channels": names, "window": 8, "hop": 8, "features": ["max"], "scale": "none"}
    X = read_frames([tmp_path / "f.csv"], config)
    assert np.array_equal(X[names], counts) and X.frame_.tolist() == list(range(40))
    rows = PipelineTransformer(config).fit_transform(X)
    assert np.array_equal(rows, counts.reshape(5, 8, 5).max(axis=1))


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
