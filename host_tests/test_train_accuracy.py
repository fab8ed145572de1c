"""`onnorm train` with its defaults, on real recordings. `-m soak -s` prints each figure."""

import os
import re
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation
from sklearn.metrics import balanced_accuracy_score

from board_support import command
from onnorm_host import FileOptions, replay_files
from onnorm_host.classifier import dataset
from onnorm_host.classifier.examples import Sliding
from onnorm_host.classifier.search import Trainer
from support import real_data

pytestmark = pytest.mark.soak
WATCH = FileOptions(units="m/s2,rad/s")


def watch_files():
    return sorted(map(str, real_data("watch-activity").glob("*.csv")))


def turned(path, degrees, folder):
    """A copy, as if the sensor had been turned about an axis of its own."""
    table, rng = pd.read_csv(path), np.random.default_rng(list(Path(path).name.encode()))
    axis = rng.normal(size=3)
    turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * degrees, degrees=True)
    for names in (table.columns[:3], table.columns[3:6]):
        table[names] = turn.apply(table[names].to_numpy(copy=True))
    table.to_csv(folder / Path(path).name, index=False)
    return folder / Path(path).name


@pytest.mark.parametrize("any_way_up", [False, True])
def test_each_person_on_the_watch_by_a_choice_made_without_them(tmp_path, any_way_up):
    tables = {degrees: [] for degrees in (0, 20, 180)}
    for person in ("s01", "s02", "s03", "s04", "s05", "s06"):
        own = [path for path in watch_files() if person in Path(path).name]
        others = [path for path in watch_files() if path not in own]
        data = dataset.read(others, {}, WATCH, print, group=r"s\d+")
        trainer = Trainer(data, data.settings, Sliding(data, data.settings, any_way_up))
        settings, kind = trainer.fit(np.zeros(len(data.counts), bool))  # what `train` writes
        print(person, kind, settings["window"])
        for degrees, found in tables.items():
            rows = replay_files([turned(path, degrees, tmp_path) for path in own], settings, WATCH)
            found += zip(rows["label"], rows["prediction"], strict=True)
    scores = {at: balanced_accuracy_score(*np.array(pairs).T) for at, pairs in tables.items()}
    print(", ".join(f"turned by {at}°: {score:.3f}" for at, score in scores.items()))
    assert scores[0] - min(scores.values()) <= 0.03 if any_way_up else scores[0] >= 0.75


def reported(capsys, tmp_path, *arguments):
    began = time.process_time()
    status, printed, _ = command(capsys, "train", *arguments, "-o", tmp_path / "model.json")
    with capsys.disabled():
        print(f"\n{printed}{time.process_time() - began:.0f} s of CPU time")
    assert status == 0 and (tmp_path / "model.json").stat().st_size < 24_000
    return float(re.search(r"balanced accuracy ([\d.]+)", printed)[1])


def test_the_whole_watch_set(capsys, tmp_path):
    options = "--units", WATCH.units, "--group", r"s\d+"
    assert reported(capsys, tmp_path, *watch_files(), *options) > 0.72


@pytest.mark.parametrize(
    ("name", "rate"),
    [("head_gestures", 26), ("gym_activity_recognition", 26), ("door_opening_closing_still", 52)],
)
def test_sts_logs_as_they_were_saved(capsys, tmp_path, name, rate):
    if "ONNORM_ST" not in os.environ:
        pytest.skip("set ONNORM_ST to a clone of STMicroelectronics/st-mems-machine-learning-core")
    logs = Path(os.environ["ONNORM_ST"], "examples", name, "lsm6dsox", "datalogs")
    assert reported(capsys, tmp_path, *sorted(logs.glob("*.csv")), "--rate", rate) > 0.9


@pytest.mark.parametrize("known", [3, 4])
def test_later_tennis_strokes(capsys, tmp_path, known):
    """Each file has seven strokes, which are the stretches above 1,000 °/s."""
    later, peaks = [], {}
    for path in sorted(real_data("lsm6dsox-tennis").glob("*.txt")):
        table = pd.read_csv(path, sep="\t", index_col=False)
        fast = np.flatnonzero(np.linalg.norm(table.filter(like="[dps]"), axis=1) > 1000)
        strokes = fast[np.diff(fast, prepend=-100) >= 100]
        cut = strokes[known - 1 : known + 1].sum() // 2
        table[:cut].to_csv(tmp_path / f"{path.stem}.csv", index=False)
        later.append(tmp_path / f"{path.stem}.later")
        table[cut:].to_csv(later[-1], index=False)
        peaks[str(later[-1])] = strokes[known:] - cut
        assert len(strokes) == 7
    reported(capsys, tmp_path, *sorted(tmp_path.glob("*.csv")), "--events")
    rows = replay_files(later, tmp_path / "model.json")
    for file, strokes in peaks.items():
        frames = rows.filter(file=file)["frame"].to_numpy()
        assert len(frames) == len(strokes) and abs(frames - 64 - strokes).max() < 30
    right = [Path(file).stem == label for file, label in rows["file", "prediction"].rows()]
    print(f"{sum(right)} of {len(right)} later strokes are named right")
    assert np.mean(right) >= 0.9
