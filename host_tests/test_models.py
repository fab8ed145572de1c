"""The model stage against scikit-learn, on every runtime, and under tables that lie."""

import base64
import json
import random
from functools import cache

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, QuantileTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import checked
from board_support import command, refusal
from link_support import Rig, events_for
from onnorm import Pipeline
from onnorm_host import PipelineTransformer, config, export_model
from onnorm_host.classifier.export import steadied
from onnorm_host.link import Board
from onnorm_host.link.capture import Capture
from onnorm_host.link.view import View
from onnorm_host.offline.pipeline import Pipeline as Compiled
from signals import integers, make
from support import run_micropython
from test_app_program import rows_on, take
from test_runtimes import expected, program

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

CONFIG = {"channels": ["x", "y"], "window": 16, "hop": 4, "scale": "none"}
CONFIG["features"] = ["mean", "std", "min", "max", "crossings", "kurtosis"]
NAMES = np.array(["rest", "=wave", "shake, hard"])


def frames_and_labels(seed, length=4000):
    """Three classes that overlap, so that many rows lie near a border."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(0, 3, length // 50).repeat(50)
    noise = rng.normal(0, 1, (length, 2)) * (300 + 60 * classes[:, None])
    return np.rint(noise + [2000, -40] + np.c_[50 * classes, 0 * classes]).astype(np.int16), classes


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def forest(**options):
    return RandomForestClassifier(**{"n_estimators": 12, "max_leaf_nodes": 30} | options)


MODELS = {
    "tree": DecisionTreeClassifier,
    "forest": forest,
    "scaled extra trees": lambda: scaled(ExtraTreesClassifier(8, max_depth=5)),
    "logistic": lambda: scaled(LogisticRegression()),
    "unscaled logistic": LogisticRegression,
    "discriminant": lambda: make_pipeline(SelectKBest(k=5), PCA(4), LinearDiscriminantAnalysis()),
    "network": lambda: make_pipeline(MinMaxScaler(), MLPClassifier((16, 8), max_iter=60)),
}


def exported(path, model, settings=CONFIG, output="physical", names=NAMES, **options):
    np.random.seed(0)
    X, classes = frames_and_labels(1)
    transformer = PipelineTransformer(settings, output).fit(X)
    model.fit(*transformer.rows_and_labels(X, names[classes]))
    assert export_model(model, transformer, X, path, **options) >= 0.99
    return transformer, config.load(path).settings


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    @cache
    def settings(name):
        return exported(tmp_path_factory.mktemp("m") / "m.json", MODELS[name](), steady=3)[1]

    return settings


def verdicts(settings, frames):
    words = integers(Compiled(settings, 64), frames)
    words = words[words[:, 1] == 1]
    return np.array(settings["model"]["labels"])[words[:, -2]], words[:, -1] / 2**14


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("output", "names"), [("physical", NAMES), ("words", np.array([7, 7, 10]))], ids=["3", "2"]
)
def test_new_rows_get_scikit_learns_verdict(tmp_path, name, output, names):
    model, (unseen, _) = MODELS[name](), frames_and_labels(2)
    transformer, settings = exported(tmp_path / "m.json", model, output=output, names=names)
    labels, confidence = verdicts(settings, unseen)
    rows = transformer.transform(unseen)
    assert len(set(labels)) == len(set(names)) or name == "unscaled logistic"
    assert np.mean(labels == model.predict(rows).astype(str)) >= (1 if name == "tree" else 0.995)
    assert np.percentile(abs(confidence - model.predict_proba(rows).max(axis=1)), 99) < 0.005


@pytest.mark.parametrize(
    "more", [{"scale": "features", "policy": "frozen"}, {"scale": "samples"}, {"features": ["var"]}]
)
def test_a_tree_keeps_only_its_columns_under_any_scaling(tmp_path, more):
    model, (unseen, _) = DecisionTreeClassifier(max_depth=2), frames_and_labels(2)
    transformer, settings = exported(tmp_path / "m.json", model, CONFIG | more)
    rows = transformer.transform(unseen)
    assert (verdicts(settings, unseen)[0] == model.predict(rows)).all()
    used = rows.columns[model.feature_importances_ > 0]
    assert Pipeline(settings).columns[2:] == [*used, "prediction", "confidence"]


def test_steadying_averages_the_probabilities_since_the_last_gap(tmp_path):
    model, (unseen, _) = forest(), frames_and_labels(2)
    transformer, settings = exported(tmp_path / "m.json", model, steady=5)
    shares = pd.DataFrame(model.predict_proba(transformer.transform(unseen)))
    means = shares.rolling(5, min_periods=1).mean().to_numpy()
    labels, confidence = verdicts(settings, unseen)
    assert np.mean(labels == model.classes_[means.argmax(axis=1)]) > 0.995
    assert abs(confidence - means.max(axis=1)).max() < 0.003
    pipeline, other = Pipeline(settings), Pipeline(settings)
    first = integers(pipeline, unseen[:101])
    other.restore(pipeline.save())
    assert (integers(other, unseen[101:150]) == integers(pipeline, unseen[101:150])).all()
    pipeline.gap(5)
    assert (integers(pipeline, unseen[:101])[:, 1:] == first[:, 1:]).all()


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (RandomForestClassifier(40), "40 trees take .* max_leaf_nodes"),
        (MLPClassifier((200, 100), max_iter=1), "tables take .* limit is 24576"),
        (MLPClassifier(4, activation="tanh", max_iter=1), "no tanh"),
        (GradientBoostingClassifier(n_estimators=1), "cannot run a GradientBoosting"),
        (SVC(kernel="linear", max_iter=5), "cannot run a SVC"),
        (make_pipeline(QuantileTransformer(n_quantiles=9), LogisticRegression()), "not linear"),
        (make_pipeline(PCA(3), forest()), "mixes"),
    ],
)
def test_what_a_board_cannot_run_is_refused(tmp_path, model, cause):
    with pytest.raises(ValueError, match=cause):
        exported(tmp_path / "m.json", model)
    assert not list(tmp_path.iterdir())


def cases(trained):
    harsh = make(["square", "rail to rail spikes"], 60)
    frames = np.vstack([frames_and_labels(3, 100)[0], harsh, np.full_like(harsh, -32768)])
    return [(trained(name), frames) for name in ("forest", "logistic", "network")]


def test_every_runtime_gives_the_same_integers_and_none_overflows(trained):
    assert run_micropython(program(cases(trained))).splitlines() == expected(cases(trained))
    for settings, frames in cases(trained):
        narrow = integers(checked.load().Pipeline(settings, 64), frames)
        assert (narrow == integers(Compiled(settings), frames, seed=1)).all()


@pytest.mark.soak
@pytest.mark.parametrize("board", ["pico", "circuitpython"])
def test_emulated_boards_give_the_same_integers(request, trained, board):
    printed = request.getfixturevalue(board).run(program(cases(trained)), 600)
    assert printed.splitlines() == expected(cases(trained))


@pytest.mark.parametrize("name", ["forest", "network"])
def test_no_tables_reach_a_kernel_that_they_could_upset(trained, name):
    """With a right checksum, so that only the checks of the tables stand in the way."""
    settings, frames = trained(name), cases(trained)[0][1][84:176]
    whole, rng, refused = base64.b64decode(settings["model"]["tables"]), random.Random(0), 0
    for _ in range(150):
        data = bytearray(whole)
        for _ in range(rng.choice([1, 1, 4])):
            at = rng.randrange(rng.choice([16, 120, len(data)]))
            data[at] = rng.choice([0, 127, 128, 255, data[at] ^ 1 << rng.randrange(8)])
        data = data[: rng.choice([len(data)] * 9 + [rng.randrange(len(data))])]
        model = settings["model"] | {"tables": base64.b64encode(data).decode()}
        try:
            pipeline = checked.load().Pipeline(steadied(settings | {"model": model}, 1))
        except ValueError as error:
            assert "its tables are unsound" in str(error)
            refused += 1
        else:
            prediction, confidence = integers(pipeline, frames[::4])[:, -2:].T
            assert set(prediction) <= {0, 1, 2} and 0 < min(confidence) <= max(confidence) <= 2**14
    assert 30 < refused < 140


@pytest.mark.parametrize("stamped", [True, False])
@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda c, m: m.update(tables=m["tables"][:-8]), "edited or is damaged"),
        (lambda c, m: m["labels"].reverse(), "edited or is damaged"),
        (lambda c, m: m.update(tables="AAAA" * 9000), "27000 bytes, and the limit is 24576"),
        (lambda c, m: m.pop("checksum"), "must hold just"),
        (lambda c, m: m.update(kind=3), "must hold just"),
        (lambda c, m: m.update(version=2), "update onnorm"),
        (lambda c, m: m.update(steady=1e9), "steady must be"),
        (lambda c, m: m.update(labels=["a", "b\x1b[2J"]), "is not allowed"),
        (lambda c, m: m.update(labels="abc"), "list of 2 to 64"),
        (lambda c, m: c.update(model="model.json"), "this is no model"),
        (lambda c, m: c.update(window=32), "trained for other settings"),
        (lambda c, m: c["keep"].pop(), "trained for other settings"),
    ],
)
def test_a_damaged_or_edited_file_gets_one_line(capsys, tmp_path, trained, edit, cause, stamped):
    path, recording = tmp_path / "m.json", tmp_path / "a.csv"
    recording.write_text("x,y\n" + "1,2\n" * 40)
    config.save(trained("forest"), path)
    written = json.loads(path.read_text())
    edit(written, written["model"])
    path.write_text(json.dumps({k: v for k, v in written.items() if stamped or k != "fingerprint"}))
    assert cause in refusal(capsys, "replay", recording, "--config", path)


def test_the_fingerprint_covers_the_model(trained):
    settings = trained("forest")
    bare = {key: value for key, value in settings.items() if key != "model"}
    others = settings, steadied(settings, 2), trained("tree"), bare
    assert len({Pipeline(other).fingerprint for other in others}) == 4


def test_replay_writes_labels_as_text_once_rows_are_ready(capsys, tmp_path):
    _, settings = exported(tmp_path / "m.json", forest(), CONFIG | {"scale": "samples"})
    frames, rows = frames_and_labels(2)[0], tmp_path / "rows.csv"
    pd.DataFrame(frames, columns=["x", "y"]).to_csv(tmp_path / "a.csv", index=False)
    command(capsys, "replay", tmp_path / "a.csv", "--config", tmp_path / "m.json", "-o", rows)
    table, (labels, confidence) = pd.read_csv(rows), verdicts(settings, frames)
    assert table.prediction.isna().equals(table.ready == 0) and not table.ready[0]
    assert list(table.prediction.dropna()) == [x.replace("=", "'=") for x in labels]
    assert np.allclose(table.confidence[table.ready == 1], confidence)


def test_a_board_shows_the_label_in_every_output(tmp_path):
    plain = CONFIG | {"channels": ["ax", "ay"], "features": ["mean"]}
    settings = exported(tmp_path / "m.json", scaled(LogisticRegression()), plain)[1]

    def rig(**options):
        def source(index, out, chip):
            out[:] = [2400, -40, 0, 0, 0, 0]

        return Rig(settings, source, **options)

    assert take(rows_on(rig()), 2, lambda row: row["prediction"]) == ["shake, hard"] * 2
    texting = rig(output="text")
    line = b"".join(texting.read() for _ in range(30)).decode().splitlines()[0]
    assert line.startswith("2400.000,-40.000,shake  hard,0.7")
    board, capture, console = Board(rig()), Capture(None, None, None), Console(width=80)
    assert next(board)["prediction"] == "shake, hard"
    capture.take(events_for(board, 1))
    with console.capture() as screen:
        console.print(View(board, capture, None))
    assert "prediction:  shake, hard   7" in screen.get()
