"""`onnorm train` on generated motion: its labels, splits, refusals and results."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from board_support import command, refusal
from onnorm import Pipeline
from onnorm_host import FileOptions, config, replay_files
from onnorm_host.classifier import columns, dataset, labels, search, splits
from onnorm_host.classifier.events import Events
from onnorm_host.classifier.examples import Examples, Sliding
from onnorm_host.recording.raw import RawWriter

HEADER = ["time [ms]", "ax [g]", "ay [g]", "az [g]", "gx [dps]", "gy [dps]", "gz [dps]"]
PACE = {"sit": (0.5, 0.02), "walk": (2, 0.3), "run": (3, 0.9)}
SMALL = {"window": 16, "features": ["std", "mean"], "derived": []}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small.json").write_text(json.dumps(SMALL))
    np.random.seed(0)


def motion(name, length):
    pace, swing = PACE[name]
    wave = np.sin(2 * np.pi * pace * np.arange(length)[:, None] / 52 + np.random.uniform(0, 6, 6))
    return swing * (wave + np.random.normal(0, 0.1, wave.shape)) * [1, 1, 1, 99, 99, 99]


def write(path, values, label=None, period_ms=1000 / 52, width=7):
    times = np.arange(len(values)) * period_ms
    table = pd.DataFrame(np.c_[times, values + [0, 0, 1, 0, 0, 0]], columns=HEADER).iloc[:, :width]
    (table if label is None else table.assign(label=label)).to_csv(path, index=False)
    return str(path)


def session(path, names=PACE, length=200, spelled=str):
    values = np.vstack([motion(name, length) for name in names])
    return write(path, values, np.repeat([spelled(name) for name in names], length))


def read(paths, told=None, fixed=None, **options):
    return dataset.read(paths, fixed or {}, FileOptions(), (told or []).append, **options)


def test_from_numeric_labels_and_short_files_to_a_model_that_replays(capsys, tmp_path):
    number = {"sit": 1.0, "walk": 2.0, "run": 10.0}.get
    files = [session(f"{person}.csv", length=60, spelled=number) for person in ("anna", "ben")]
    files += [write("stub.csv", motion("run", 5), 10), write("none.csv", motion("run", 99))]
    status, printed, told = command(capsys, "train", *files, "-o", "m.json", "--plot", "m.svg")
    assert status == 0 and "2 folds on unseen files" in printed
    assert float(re.search(r"balanced accuracy ([\d.]+)", printed)[1]) > 0.85
    assert "stub.csv gives no labelled windows" in told and "none.csv has no labelled" in told
    assert "no window over 16 frames" in told
    assert "predicted" in (tmp_path / "m.svg").read_text()
    settings = config.load("m.json").settings
    assert settings["model"]["labels"] == ["1", "2", "10"] and settings["rate_hz"] == 52
    assert settings["window"] <= 16 and len(settings["keep"]) == Pipeline(settings).width - 4
    rows = replay_files([session("new.csv", spelled=number)], "m.json")
    assert (rows["prediction"].cast(float) == rows["label"].cast(float)).mean() > 0.9
    assert "--force" in refusal(capsys, "train", *files, "-o", "m.json")


@pytest.mark.soak
def test_labels_that_mean_nothing_score_by_chance(capsys):
    """Windows overlap and the signal wanders, so any leak between the sides would show."""
    walk = np.random.normal(0, 0.01, (1800, 6)).cumsum(axis=0)
    path = write("a.csv", walk, np.tile(np.repeat(["a", "b"], 30), 30))
    options = "--config", "small.json", "--steady", 3
    printed = command(capsys, "train", path, "-o", "m.json", *options)[1]
    assert "stretches of the same" in printed
    assert float(re.search(r"balanced accuracy ([\d.]+)", printed)[1]) < 0.62
    settings = config.load("m.json").settings
    assert settings | SMALL == settings and settings["model"]["steady"] == 3


def test_hidden_frames_choose_nothing():
    data = read([session(f"{person}.csv") for person in "abc"])
    hidden, fixed = data.files == 2, data.settings | SMALL

    def model():
        return search.Trainer(data, fixed, Sliding(data, fixed, False)).fit(hidden)

    before = model()
    data.counts.flags.writeable = True
    data.counts[hidden], data.classes[hidden] = data.counts[hidden][::-1] // 3, 0
    assert model() == before


@pytest.mark.parametrize("seed", range(12))
def test_every_fold_has_every_class_on_both_sides_and_no_frame_on_both(seed):
    rng = np.random.default_rng(seed)
    sessions = [rng.permutation([*PACE])[: rng.integers(1, 4)] for _ in range(rng.integers(5))]
    data = read([session(f"{i}.csv", names, 150) for i, names in enumerate([PACE, *sessions])])
    table = Examples.of(data, config.load(data.settings | SMALL | {"scale": "none"}).settings)
    folds = splits.folds(data, table.marks, 5)
    assert (sum(folds.tests)[table.marks] == 1).all() and len(folds.tests) > 1
    for tested in folds.tests:
        known, unseen = table.apart_from(tested), table.only(tested[table.marks])
        assert set(known.classes) == set(unseen.classes) == {0, 1, 2}
        assert abs(known.marks[:, None] - unseen.marks).min() >= 16
        assert folds.by == "time" or not set(data.files[tested]) & set(data.files[~tested])


def test_a_group_is_never_split():
    data = read([session(f"{p}_{n}.csv") for p in "abc" for n in "12"], group="^[a-z]")
    folds = splits.folds(data, np.arange(len(data.counts)), 5)
    assert sorted(sorted(set(data.files[t])) for t in folds.tests) == [[0, 1], [2, 3], [4, 5]]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("walk1.csv walk_02.csv run.3.txt run-(4).csv", "walk walk run run"),
        ("class1.csv class2.csv", "class1 class2"),
        ("1.csv 2.csv 12.csv", "1 2 12"),
        ("1_1.csv 1_2.csv 2_1.csv", "1 1 2"),
    ],
)
def test_labels_from_names(names, expected):
    assert labels.from_paths(names.split(), "name") == expected.split()


@pytest.mark.parametrize("name", ["{}.csv", "take_{}.csv"])
def test_numbered_files_in_folders_are_not_labelled_by_their_numbers(capsys, tmp_path, name):
    paths = []
    for folder in ("sit", "walk"):
        (tmp_path / folder).mkdir()
        paths += [write(f"{folder}/{name.format(n)}", motion(folder, 9)) for n in (1, 2)]
    assert "--label-from folder" in refusal(capsys, "train", *paths, "-o", "m.json")
    assert read(paths, label_from="name").labels == [name.format(n)[:-4] for n in (1, 2)]


def test_a_scrap_of_one_class_does_not_shorten_every_window(capsys):
    files = [session("a.csv", ["sit", "walk"], 900), write("b.csv", motion("run", 50), "run")]
    told = refusal(capsys, "train", *files, "-o", "m.json")
    assert "too few windows of 32 frames" in told and "run (b.csv)" in told


def test_the_class_that_shortens_the_window_is_named():
    files = [session("a.csv", ["sit", "walk"], 900), write("b.csv", motion("run", 200), "run")]
    data = read(files)
    source = Sliding(data, data.settings | {"features": ["std"]}, False)
    assert source.tables(None)[-1].settings["window"] == 32
    assert source.notes == [
        "no window over 32 frames (0.62 s) is tried; for that, make longer recordings of run"
    ]


def test_labels_from_folders_in_any_letter_case(tmp_path):
    paths, told = [], ["first"]
    for folder in ("x/Walk", "y/walk", "y/sit"):
        (tmp_path / folder).mkdir(parents=True)
        paths.append(write(f"{folder}/1.csv", motion("sit", 9), "ignored"))
    data = read(paths, told, label_from="folder")
    assert data.labels == ["sit", "Walk"] and data.classes[::9].tolist() == [1, 1, 0]
    assert told[1:] == ["the label walk is taken for Walk"]


@pytest.mark.parametrize(
    "text",
    [
        "file,start,end,label\na.csv,0.5,1,sit\nb.csv,0,2,run\nc.csv,0,1,walk\n",
        "My notes\n\nLabel;File;Start (s);End (s)\r\nsit;A;0,5;0:01\r\n;;;\r\nrun;b;0;2\r\n",
        "\ufeffrecording\tstart_ms\tend_ms\tactivity\na\t500\t1000\tsit\nb\t0\t2000\trun\n",
        "file,start_frame,end_frame,label\na,25,50,sit\nb,0,100,run",
    ],
)
def test_labels_from_spans_however_they_were_saved(tmp_path, text):
    (tmp_path / "spans.csv").write_text(text)
    paths = [write(name, motion("sit", 120), period_ms=20) for name in ("a.csv", "b.csv")]
    data = read(paths, spans="spans.csv")
    assert data.labels == ["run", "sit"]
    assert data.classes.tolist() == [-1] * 25 + [1] * 25 + [-1] * 70 + [0] * 100 + [-1] * 20


def test_rate_channels_and_ranges_come_from_the_files(tmp_path):
    told = ["first"]
    paths = [write(f"{name}.csv", motion(name, 50), period_ms=50, width=4) for name in PACE]
    assert read(paths, told).settings == {"channels": ["ax", "ay", "az"], "rate_hz": 20}
    assert "--resample to get 26 Hz" in told[1]
    own = {"channels": ["gz"], "rate_hz": 208, "accel_range_g": 4, "gyro_range_dps": 250}
    with RawWriter("own.csv", Pipeline(own)) as raw:
        for name in "ab":
            raw.label(name)
            raw.write(np.arange(20)[:, None])
            raw.gap(5)
    data = read(["own.csv"])
    assert data.settings == own and data.pieces.tolist() == [0, 20, 40]


@pytest.mark.parametrize("channels", [["ax", "ay", "az"], ["gx", "gy", "gz"], ["x"], ["ax", "gz"]])
@pytest.mark.parametrize("rate", [12.5, 104, 1667])
def test_every_offered_config_builds_at_a_true_rate_that_is_a_tenth_off(channels, rate):
    for window in columns.WINDOWS[::2]:
        settings = columns.offered({"channels": channels, "rate_hz": rate}, window, False)
        for share in (0.9, 1.1):
            assert Pipeline(settings, 1, rate * share).width > 6


def test_any_way_up_offers_only_columns_that_a_turn_leaves_alone():
    values, found = motion("walk", 400), []
    for name, turn in (("a", np.eye(3)), ("b", np.array([[0, 0, 1], [0, -1, 0], [1, 0, 0]]))):
        turned = ((values + [0, 0, 1, 0, 0, 0]).reshape(-1, 3) @ turn).reshape(-1, 6)
        data = read([write(f"{name}.csv", turned - [0, 0, 1, 0, 0, 0], ["x", "y"] * 200)])
        found.append(data.rows(columns.offered(data.settings, 32, any_way_up=True))[1])
    assert (abs(found[0] - found[1]).mean(axis=0) <= 0.02 * abs(found[0]).mean(axis=0) + 1).all()


def gestures(path, axis, count, size=600, gap=160):
    """Flicks about one axis, on top of a gentle sway. Returns the file, and where they peak."""
    values, peaks = motion("walk", gap * count), gap // 2 + gap * np.arange(count)
    for peak in peaks if size else ():
        values[peak - 8 : peak + 9, 3 + axis] += np.hanning(17) * size * np.random.uniform(0.8, 1.3)
    return write(path, values), peaks


@pytest.mark.soak
def test_events_give_one_row_for_each_gesture_and_none_for_the_rest(capsys):
    files = [gestures("roll.csv", 0, 4, 400)[0], gestures("yaw.csv", 2, 4, 900)[0]]
    files.append(gestures("calm.csv", 0, 3, 0)[0])
    assert "calm (calm.csv); " in command(capsys, "train", *files, "-o", "m.json", "--events")[2]
    options = "--events", "--other", "calm"
    status, printed, _ = command(capsys, "train", *files, "-o", "m.json", *options)
    assert status == 0 and "over 8 events" in printed and "trigger: gmag above" in printed
    for name, axis, size in (("roll", 0, 400), ("yaw", 2, 900)):
        path, peaks = gestures("new.csv", axis, 5, size)
        rows = replay_files([path], "m.json")
        assert rows["prediction"].to_list() == [name] * 5
        assert abs(rows["frame"].to_numpy() - 32 - peaks).max() <= 2


def test_events_get_a_shorter_window_where_each_is_a_file():
    files = [gestures(f"{n}{i}.csv", at, 1, gap=40)[0] for at, n in enumerate("ab") for i in "123"]
    data = read(files)
    [table] = Events(data, data.settings, False, None).tables(np.zeros(240, bool))
    assert table.settings["window"] == 32 and data.files[table.marks].tolist() == [*range(6)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a1.csv brief.csv", r"too few windows.*: hop \(brief.csv\)"),
        ("a1.csv --config long.json", 'windows of 512 frames.*run .*shorter "window"'),
        ("a1.csv b1.csv --group ^.", r"both sides \(run only in a\)"),
        ("a1.csv --group z", "matches nothing in a1.csv"),
        ("a1.csv --group (", "no regular expression"),
        ("a1.csv a1.csv", "same frames"),
        ("a1.csv copy.csv", "copy.csv holds the same frames as a1.csv"),
        ("brief.csv", "only the label hop"),
        ("untimed.csv", "give --rate"),
        ("unitless.csv", "states no unit"),
        ("a1.csv --labels small.json", "no header that names spans"),
        ("a1.csv --labels late.csv", "late.csv, line 2: the span starts after a1.csv ends"),
        ("a1.csv --labels overlap.csv", "line 3: the span overlaps overlap.csv, line 2"),
        ("a1.csv b1.csv --labels overlap.csv", "add a column file"),
        ("a1.csv --other sit", "add --events"),
        ("a1.csv --events --other x", "is no label"),
        ("a1.csv --events --steady 2", "leave it out"),
        ("a1.csv --steady 0", "1 to 32"),
        ("a1.csv --any-way-up --config activity", "picks its own"),
        ("a1.csv --plot m.jpg", "cannot draw"),
    ],
)
def test_what_would_mislead_or_fail_is_refused(capsys, tmp_path, arguments, cause):
    (
        session("a1.csv"),
        session("b1.csv", ["sit", "walk"]),
        write("brief.csv", motion("run", 20), "hop"),
    )
    texts = {
        "copy.csv": (tmp_path / "a1.csv").read_text(),
        "untimed.csv": "ax [g],ay [g],az [g]\n" + "0,0,1\n" * 9,
        "unitless.csv": "ax [g],ay [g],az [g],gx,gy,gyro_z\n" + "0,0,1,0,0,0.5\n" * 9,
        "long.json": '{"window": 512}',
        "late.csv": "start,end,label\n1000,2000,a",
        "overlap.csv": "start,end,label\n0,2,a\n1,3,b",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    assert re.search(cause, refusal(capsys, "train", *arguments.split(), "-o", "m.json"))
    assert not (tmp_path / "m.json").exists()
