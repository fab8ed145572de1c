"""Every example, run as its user would: on the computer, then on a simulated or emulated board."""

import json
import runpy
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest

import onnorm.app
from onnorm import Pipeline
from onnorm.app.baseline import Memory, Store
from onnorm_host import config
from onnorm_host.deploy import boards, build
from onnorm_host.recording.reader import Recording
from onnorm_host.sim import Bus, Chip, Clock, Playback
from onnorm_host.training import read_frames
from support import ROOT, real_data

EXAMPLES = ROOT / "examples"


@pytest.fixture(autouse=True)
def in_a_folder_with_the_examples_importable(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)


@pytest.fixture
def run(monkeypatch, capsys):
    def script(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr()

    return script


def is_picture(path):
    return path.read_bytes().startswith(b"\x89PNG")


def counts_of(path):
    return np.concatenate(list(Recording(path).counts()))


def majority(forest, rows):
    """By scikit-learn's own trees."""
    votes = sum(np.eye(forest.n_classes_)[t.predict(rows).astype(int)] for t in forest.estimators_)
    return forest.classes_[votes.argmax(axis=1)].tolist()


def test_activity_trains_on_generated_motion_and_keeps_its_files(run, tmp_path):
    printed = run("activity_train.py").out
    assert float(printed.splitlines()[0].split()[-1]) > 0.85
    facts = json.loads((tmp_path / "activity/model.txt").read_text().splitlines()[0])
    assert (
        facts["fingerprint"] == Pipeline(config.load("activity/config.json").settings).fingerprint
    )
    with pytest.raises(SystemExit, match="--force"):
        run("activity_train.py")


def test_activity_trains_on_real_recordings(run):
    files = sorted(real_data("watch-activity").glob("s0[123]*.csv"))
    printed = run("activity_train.py", *files, "--units", "m/s2,rad/s", "--person", r"s\d+").out
    assert float(printed.splitlines()[0].split()[-1]) > 0.5  # chance is 0.2


@pytest.mark.parametrize("script", ["activity_train.py", "choosing.py"])
def test_recordings_without_labels_are_refused(run, tmp_path, script):
    (tmp_path / "raw.csv").write_text("ax,ay,az,gx,gy,gz\n" + "1,2,3,4,5,6\n" * 200)
    with pytest.raises(SystemExit, match="record with --label"):
        run(script, "raw.csv")


@pytest.mark.parametrize("reach", [2, 2**23])
def test_the_exported_forest_votes_as_scikit_learns_even_on_a_threshold(reach):
    from sklearn.ensemble import RandomForestClassifier

    from activity_main import Model
    from activity_train import export

    rng = np.random.default_rng(0)
    rows = rng.integers(-6, 7, (1500, 4)) + [0, reach, -reach, 0]
    labels = rng.choice(["a", 'b,"\n', "é"], 60)
    forest = RandomForestClassifier(6, random_state=0).fit(rows[:60], labels)
    model = Model(iter(export(forest, "0").splitlines()))
    assert [model.predict([0, 1, *row]) for row in rows.tolist()] == majority(forest, rows)


ON_THE_PICO = """
import activity_main, json, micropython
from onnorm.app import Rows
first, lines = [], []
def step(self, step=Rows.step):
    rows = step(self)
    if self.sampler.count and not first:
        first.extend(self.sampler.frames[:6])
    return rows
def keep(*line):
    lines.append(line)
    if len(lines) == 20:
        raise KeyboardInterrupt
model, row = activity_main.Model(open("model.txt")), [0] * 42
Rows.step, activity_main.print, activity_main.Model = step, keep, lambda file: model
try:
    activity_main.main()
except KeyboardInterrupt:
    print(json.dumps([first, lines]))

micropython.heap_lock()
model.predict(row)
micropython.heap_unlock()

settings = json.load(open("onnorm.json"))
settings["config"]["window"] = 64
with open("onnorm.json", "w") as file:
    json.dump(settings, file)
try:
    activity_main.main()
except ValueError as error:
    print(error)
"""


def test_the_pico_predicts_as_the_host_and_demands_the_fingerprint(emulated, tmp_path):
    import activity_train
    import generated

    brief = {"preset": "activity", "window": 16, "hop": 6}  # the emulator is slow
    frames = read_frames(generated.people(tmp_path, 2, 0.4), brief)
    transformer, forest = activity_train.train(brief, frames)
    (tmp_path / "new").mkdir()
    played = counts_of(generated.people(tmp_path / "new", 3, 0.2)[2])
    board = boards.load("pico")
    files = build("armv6m") | {
        "onnorm.json": json.dumps({"format": 1, "board": board, "config": transformer.config_}),
        "model.txt": activity_train.export(forest, transformer.fingerprint_),
        "activity_main.py": (EXAMPLES / "activity_main.py").read_text(),
    }
    with emulated(files=files, play=Playback(played.ravel().tolist())) as pico:
        result, refusal = pico.run(ON_THE_PICO, timeout=300).splitlines()
    first, lines = json.loads(result)
    [start] = np.flatnonzero((played == first).all(axis=1))
    rows = transformer.transform(
        pd.DataFrame(np.roll(played, -start, 0), columns=frames.columns[:6])
    )
    expected = [[*pair] for pair in zip(rows.index, majority(forest, rows.to_numpy()), strict=True)]
    assert lines == expected[:20]
    assert len({label for _, label in lines}) >= 3
    assert "fingerprint" in refusal and transformer.fingerprint_ in refusal


def test_the_machines_preview_raises_its_first_alarm_soon_after_the_fault(run, tmp_path):
    alarms = run("machine_preview.py").err.splitlines()
    assert "az_150-350Hz" in alarms[0] and not any(" ay_" in line for line in alarms)
    assert 90 < int(alarms[0].split("at frame ")[1].split()[0]) / 833 < 100
    assert is_picture(tmp_path / "machine.png")


def test_the_machine_is_learned_once_and_its_fault_told_after_a_power_cut(
    run, monkeypatch, capsys, tmp_path
):
    import generated

    settings = config.load(EXAMPLES / "machine.json").settings | {"learn_s": 12}
    counts = counts_of(generated.machine(tmp_path / "machine.csv", settings, 14, 8))
    store, rows = Store(Memory(bytearray(8192))), onnorm.app.Rows

    def power_on(counts):
        clock, play = Clock(), Playback(counts.ravel().tolist(), settings["channels"])

        def source(index, out, chip):
            if index >= len(counts):
                raise SystemExit
            play(index, out, chip)

        parts = {"bus": Bus(Chip(clock, source)), "clock": clock, "store": store}
        flashed = {"format": 1, "board": {}, "config": settings}
        monkeypatch.setattr(onnorm.app, "Rows", partial(rows, settings=flashed, **parts))
        with pytest.raises(SystemExit):
            run("machine_main.py")
        return capsys.readouterr().out.splitlines()

    learning, stored = power_on(counts[: 14 * 833])
    assert learning.startswith("learning") and stored.endswith("stored")
    watching, *alarms = power_on(counts[12 * 833 :])
    assert watching == "watching"
    assert len(alarms) == 1 and "az_150-350Hz rose from" in alarms[0]
    assert min(int(line.split()[0]) for line in alarms) > 2 * 833


def test_tracking_error(run, tmp_path):
    mean, std, mad = (float(line.split()[-1]) for line in run("tracking_error.py").out.splitlines())
    assert max(mean, std) < 1e-14 and 1e-4 < mad < 0.02
    assert is_picture(tmp_path / "tracking-error.png")


def test_serving_another_scaling_costs_accuracy(run, tmp_path):
    lines = run("choosing.py").out.splitlines()[1:]
    accuracy = np.array([line.split()[-4:] for line in lines], float)
    assert accuracy[:2].argmax(axis=1).tolist() == [0, 1]
    assert accuracy[1, 1] > 0.85 and accuracy[1, 3] < accuracy[1, 1] - 0.3
    assert is_picture(tmp_path / "choosing.png")
