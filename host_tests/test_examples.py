"""Every example, run as its user would: on the computer, then on a simulated or emulated board."""

import runpy
import sys
from functools import partial

import numpy as np
import pytest

import onnorm.app
import test_models
from link_support import Rig
from onnorm.app.baseline import Memory, Store
from onnorm_host import config
from onnorm_host.recording.reader import Recording
from onnorm_host.sim import Bus, Chip, Clock, Playback
from support import ROOT
from test_app_program import Enough, rows_on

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


def test_recordings_without_labels_are_refused(run, tmp_path):
    (tmp_path / "raw.csv").write_text("ax,ay,az,gx,gy,gz\n" + "1,2,3,4,5,6\n" * 200)
    with pytest.raises(SystemExit, match="record with --label"):
        run("choosing.py", "raw.csv")


def test_the_activity_program_prints_each_change_that_it_is_sure_of(capsys, monkeypatch, tmp_path):
    import activity_main

    plain = test_models.CONFIG | {"channels": ["ax", "ay"], "features": ["mean"]}
    model = test_models.MODELS["logistic"]()
    settings = test_models.exported(tmp_path / "m.json", model, plain)[1]

    def source(index, out, chip):
        out[:] = [[1000, 2050, 3000][index // 150], -40, 0, 0, 0, 0]  # the second is in doubt

    rig = Rig(settings, source)
    rows = rows_on(rig)
    monkeypatch.setattr(activity_main, "Rows", lambda: rows)
    monkeypatch.setattr(rows, "run", lambda on_row, run=rows.run: until(run, on_row, frame=400))
    activity_main.main()
    printed = [line.split(" ", 1)[1] for line in capsys.readouterr().out.splitlines()]
    assert printed == ["rest", "shake, hard"]


def until(run, on_row, frame):
    def each(row):
        if row.frame > frame:
            raise Enough
        on_row(row)

    with pytest.raises(Enough):
        run(each)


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


@pytest.mark.soak
def test_serving_another_scaling_costs_accuracy(run, tmp_path):
    lines = run("choosing.py").out.splitlines()[1:]
    accuracy = np.array([line.split()[-4:] for line in lines], float)
    assert accuracy[:2].argmax(axis=1).tolist() == [0, 1]
    assert accuracy[1, 1] > 0.85 and accuracy[1, 3] < accuracy[1, 1] - 0.3
    assert is_picture(tmp_path / "choosing.png")
