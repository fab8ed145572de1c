"""A board that works alone: its pin, its log, and `onnorm pull`."""

import json
import os
import sys
import time
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from board_support import CIRCUITPYTHON, StandIn, command, refusal
from link_support import SMALL, Rig, events_for, frame_at, index_of, noise, told
from onnorm.app import Rows
from onnorm.config.settings import resolve
from onnorm_host.cli import main
from onnorm_host.link import Board
from onnorm_host.offline.log import Log
from onnorm_host.sim import Playback
from test_app_runtimes import NUMBERED, flashed

WATCH = {"channels": ["az"], "window": 16, "hop": 16, "policy": "learn", "learn_s": 5}
PLAIN = {**SMALL, "scale": "none", "features": ["sample"]}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gc.collect", lambda: 0)  # it would walk all of pytest's heap
    return tmp_path


@pytest.fixture
def levels(monkeypatch):
    """Each level to which a pin is driven."""
    driven = []

    class Pin:
        OUT = 1

        def __init__(self, number):
            if number > 29:
                raise ValueError("invalid pin")

        def init(self, mode, value):
            driven.append(value)

    monkeypatch.setitem(sys.modules, "machine", SimpleNamespace(Pin=Pin))
    return driven


@pytest.fixture
def pull(monkeypatch):
    def run(rig, *arguments):
        rig.close = lambda: None
        monkeypatch.setattr("onnorm_host.link.serial_port.SerialPort", lambda *_: rig)
        return main(["pull", *arguments])

    return run


def logging(config, *source, log="trend", **settings):
    return Rig(config, *source, log=log, log_folder="flash", log_every_s=10, **settings)


def alone(rig, seconds):
    end = rig.now() + seconds
    while rig.now() < end:
        rig.read()


def on_flash():
    names = sorted(os.listdir("flash"), key=lambda name: (len(name), name))
    return Log(b"".join(Path("flash", name).read_bytes() for name in names if "." in name))


@pytest.mark.parametrize("level", [0, 1])
def test_the_pin_follows_alarms_a_dead_sensor_and_the_end_of_the_watch(levels, level):
    shift = [0]
    rig = Rig(WATCH, noise(lambda _: shift[0]), alarm_pin=15, alarm_level=level)
    alone(rig, 7)
    rig.chip.unplug(1000)
    alone(rig, 0.9)
    assert levels == [1 - level, level]
    alone(rig, 2)
    shift[0] = 2000
    alone(rig, 15)
    assert levels == [1 - level, level] * 2 and rig.app.alarm

    rig.chip.unplug(1500)
    rig.power_on()
    levels.clear()
    alone(rig, 3)
    rig.app.close()
    assert levels == [level, 1 - level, level]


def test_a_pin_that_the_chip_lacks_is_named(levels):
    rig = Rig(alarm_pin=77)
    rig.read()
    assert "pin 77 cannot be used" in rig.app.failure


def test_pull_gives_events_and_a_trend_through_a_restart_and_disturbs_nothing(pull, capsys):
    shift = [0]
    rig = logging(WATCH, noise(lambda _: shift[0]))
    alone(rig, 12)
    rig.chip.unplug(500)
    alone(rig, 3)
    rig.power_on()
    alone(rig, 5)
    shift[0] = 2000
    alone(rig, 20)
    sampler, alarm = rig.app.sampler, rig.app.alarm
    assert pull(rig) == 0
    assert rig.app.sampler is sampler and rig.app.alarm == alarm and not sampler.sensor.counts[0]
    assert alarm in capsys.readouterr().out

    events, trend = pd.read_csv("log/events.csv"), pd.read_csv("log/trend.csv")
    first, second = (list(events[events.start == start].event) for start in (1, 2))
    assert first == ["start", "learning", "baseline", "fault", "mended", "gap"]
    assert second[:2] == ["start", "alarm"] and second[-1] == "clock"
    assert events[events.start == 1].time.isna().all()
    late = events[events.start == 2].iloc[[0, -1]]
    began, now = (datetime.fromisoformat(text).timestamp() for text in late.time)
    assert now == pytest.approx(datetime.now().timestamp(), abs=5)
    assert now - began == pytest.approx(25, abs=1.5)

    raised = events[events.event == "alarm"].seconds.iloc[0]
    seconds = trend[trend.start == 2].seconds
    assert 5 < raised < 20 and (seconds - raised).between(0, 0.2).any()
    assert {0, 10, 20} <= set(seconds.astype(int))
    assert list(trend.columns) == ["time", "start", "seconds", *sampler.pipeline.columns]


def test_the_stream_the_log_the_pin_and_a_callback_run_together(levels, pull):
    shift, lines = [0], []
    rig = logging(WATCH, noise(lambda _: shift[0]), alarm_pin=15)
    parts = {"bus": rig.bus, "clock": rig.clock, "store": rig.store, "port": rig.cable}
    rig.app = Rows(settings=rig.settings, **parts)
    rig.app.on_alarm = lines.append
    board, streamed = Board(rig, tell=lambda _: None), {}
    while rig.now() < 25:
        shift[0] = 2000 * (rig.now() > 8)
        row = next(board)
        streamed[row["frame"]] = row
    assert pull(rig) == 0
    events, trend = pd.read_csv("log/events.csv"), pd.read_csv("log/trend.csv")
    assert lines and lines == list(events[events.event == "alarm"].text) and levels == [0, 1]
    assert events.time.notna().all() and len(trend) >= 4
    for row in trend.iloc[:, 3:].to_dict("records"):
        assert row == pytest.approx(streamed[row["frame"]], rel=1e-6)


def test_frames_replay_with_their_gaps_and_a_full_log_keeps_the_oldest(pull, capsys):
    rig = logging({**PLAIN, "rate_hz": 833, "hop": 8}, log="frames", log_kb=128)
    alone(rig, 2)
    rig.clock.sleep_ms(1000)
    alone(rig, 1)
    rig.power_on()
    assert "no room for frames" in told(events_for(Board(rig), 10))[-1]
    assert pull(rig, "--erase") == 0
    for name, jumps in (("log/frames-1.csv", 1), ("log/frames-2.csv", 0)):
        frames = pd.read_csv(name, comment="#").to_numpy().tolist()
        indices = [index_of(frame) for frame in frames]
        assert frames == [frame_at(index) for index in indices] and len(frames) > 1000
        assert np.count_nonzero(np.diff(indices) - 1) == jumps
        assert main(["replay", name, "-o", "rows.csv", "--force"]) == 0
        rows = pd.read_csv("rows.csv")
        numbers = [index_of(row) for row in np.rint(rows.iloc[:, 2:4].to_numpy() / 0.000488)]
        assert np.ptp(rows.frame - numbers) <= 8 * jumps
    assert indices[0] < 4000 and 70_000 < 12 * len(frames) + 12 * 1500 < 96 * 1024

    alone(rig, 3)
    assert pull(rig, "-o", "later") == 0
    assert sorted(os.listdir("later")) == ["events.csv", "frames-2.csv"]
    assert "start" not in list(pd.read_csv("later/events.csv").event)
    assert index_of(pd.read_csv("later/frames-2.csv", comment="#").to_numpy()[0]) > indices[-1]


@pytest.mark.soak
def test_plot_reads_a_detectors_trend_and_train_the_frames(pull, capsys):
    config = {**WATCH, "features": ["std", "max"], "scale": "none", "anomaly": True}
    gain, source = [1], noise()

    def louder(index, out, chip):
        source(index, out, chip)
        out[2] *= gain[0]

    rig = logging({**config, "learn_s": 20}, louder)
    for gain[0] in (1, 8):
        alone(rig, 30)
    assert pull(rig) == 0 and main(["plot", "log/trend.csv", "-o", "trend.png"]) == 0
    trend = pd.read_csv("log/trend.csv")
    assert (trend.alarm == (trend.seconds > 31)).all() and trend.anomaly.iloc[-1] > 1

    for name, gain[0] in (("calm", 1), ("rough", 8)):
        assert pull(rig, "--erase", "--force") == 0
        rig = logging(config, louder, log="frames")
        alone(rig, 40)
        assert pull(rig, "-o", name) == 0
    files = [str(path) for name in ("calm", "rough") for path in Path(name).glob("frames-*")]
    Path("c.json").write_text('{"channels": ["az"], "window": 32, "features": ["std"]}')
    options = ["--label-from", "folder", "--config", "c.json", "-o", "model.json"]
    assert main(["train", *files, *options]) == 0
    assert json.loads(Path("model.json").read_text())["model"]["labels"] == ["calm", "rough"]


def test_a_loose_wire_neither_floods_the_log_nor_hides_the_last_fault():
    rig = logging({**WATCH, "policy": "adaptive"})
    for _ in range(30):
        alone(rig, 1)
        rig.chip.unplug(300)
    rig.chip.unplug()
    alone(rig, 40)
    events = on_flash().events()
    assert len(events) == 21 and events["event"][-1] == "fault" and "too many" in events["text"][-1]


def test_a_board_without_a_sensor_on_a_bad_link_gives_up_its_log(pull):
    rig = logging(PLAIN, log="frames")
    alone(rig, 8)
    rig.app.close()
    kept = sum(len(entry.body) for entry in on_flash().recordings()["frames-1.csv"]) // 12
    rig.chip.unplug()
    rig.power_on()
    reads, read = [], rig.read

    def spoiling():
        reads.append(read())
        return reads[-1][:99] + reads[-1][100:] if len(reads) % 3 == 0 else reads[-1]

    rig.read = spoiling
    assert pull(rig) == 0
    assert len(pd.read_csv("log/frames-1.csv", comment="#")) == kept > 700
    assert "no sensor answers" in pd.read_csv("log/events.csv").text.str.cat()


def test_damage_costs_only_its_entries_and_never_gives_a_row_other_columns():
    for config in (PLAIN, {**PLAIN, "features": ["max"]}):
        rig = logging(config)
        alone(rig, 21)
    data = Path("flash/trend.0").read_bytes()
    whole = Log(data).trend()
    assert len(whole) == 6 and whole["ax_max"].null_count() == 3
    for at in range(0, len(data), 7):
        log = Log(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :])
        rows = log.trend()
        assert log.damaged and len(rows) >= 3
        assert set(rows.rows()) <= set(whole.select(rows.columns).rows())


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [("", "has no log"), ("-o kept", "--force"), ("-o kept/events.csv", "not a folder")],
)
def test_refusals_are_one_line_and_erase_nothing(pull, capsys, folder, arguments, phrase):
    rig = logging(PLAIN, log="trend" if arguments else None)
    alone(rig, 1)
    (folder / "kept").mkdir()
    (folder / "kept/events.csv").write_text("mine")
    assert pull(rig, "--erase", *arguments.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert phrase in line and not os.path.exists("log")
    assert not arguments or len(on_flash().entries) > 1


def test_flash_sets_keeps_and_removes_the_pin_and_the_log(monkeypatch, capsys):
    board, keys = StandIn(monkeypatch), ("alarm_pin", "alarm_level", "log", "log_kb", "log_every_s")
    for arguments, wanted in (
        ("--alarm-pin GP15 --log", [15, None, "trend", None, None]),
        ("--alarm-level low --log-size 256 --log-every 60", [15, 0, "trend", 256, 60]),
        ("--alarm-pin LED --log frames", ["LED", 0, "frames", 256, 60]),
        ("--alarm-pin off --log off", [None, 0, None, 256, 60]),
    ):
        assert command(capsys, "flash", *arguments.split())[0] == 0
        assert [board.settings.get(key) for key in keys] == wanted


@pytest.mark.parametrize(
    ("arguments", "config", "phrase"),
    [
        ("--alarm-pin 4", {}, "the sensor's SDA"),
        ("--alarm-level low", {}, "add --alarm-pin"),
        ("--log-size 256", {}, "add --log"),
        ("--log frames --log-every 20", {}, "add --log trend"),
        ("--log --log-every 1", {}, "wear the flash"),
        ("--log --log-size 2000", {}, "give --log-size 1088"),
        ("--log", {"features": ["spectrum"], "hop": 128}, '"keep"'),
        ("--log", {"channels": ["az"], "rate_hz": 6667, "hop": 128}, "FIFO would overrun"),
    ],
)
def test_flash_refuses_what_the_board_could_not_keep(
    monkeypatch, capsys, arguments, config, phrase
):
    board = StandIn(monkeypatch)
    Path("c.json").write_text(json.dumps(config))
    monkeypatch.setattr("onnorm_host.deploy.budget.check_bus", lambda *_: None)
    assert phrase in refusal(capsys, "flash", "--config", "c.json", *arguments.split())
    assert not board.disk.files


def test_circuitpython_keeps_no_log(monkeypatch, capsys):
    board = StandIn(monkeypatch, **CIRCUITPYTHON)
    monkeypatch.setattr("onnorm_host.deploy.target.Target.writable_disk", lambda *_: board.disk)
    assert "use MicroPython" in refusal(capsys, "flash", "--log")


def machine(amplitude):
    """Four seconds of a shaft at 25 Hz and a bearing at 210 Hz, under gravity."""
    rng, time_s = np.random.default_rng(1), np.arange(3332) / 833
    hum = 60 * np.sin(2 * np.pi * 25 * time_s) + 30 * np.sin(2 * np.pi * 210 * time_s)
    counts = amplitude * (hum[:, None] + rng.normal(0, 12, (len(hum), 3))) + [0, 0, 2049]
    return Playback(counts.round().astype(int).ravel().tolist(), ["ax", "ay", "az"], (16, 2000))


def until(pico, condition, seconds):
    """Whether `condition` came true within so much of the board's time."""
    end = pico.seconds() + seconds
    while not condition() and pico.seconds() < end:
        time.sleep(0.2)
    return condition()


@pytest.mark.soak
def test_a_pico_learns_loses_power_meets_a_fault_sets_its_pin_and_gives_up_its_log(
    emulated, capsys
):
    Path("pump.json").write_text('{"preset": "vibration", "learn_s": 20}')
    with emulated(play=machine(1)) as pico:
        options = "--config pump.json --alarm-pin 15 --log --watchdog 2 --chip lsm6dsox"
        status, line, told = command(capsys, "flash", "--port", pico.port, *options.split())
        assert status == 0, told
        assert until(pico, lambda: pico.pin(15) == 0, 5)
        assert not until(pico, lambda: pico.pin(15) != 0, 23)
        pico.reset()
        assert until(pico, lambda: pico.pin(15) == 0, 5)
        assert not until(pico, lambda: pico.pin(15) != 0, 3)
        pico.play(machine(2.5))
        began = pico.seconds()
        assert until(pico, lambda: pico.pin(15) == 1, 20)
        took = pico.seconds() - began
        assert not until(pico, lambda: pico.pin(15) != 1, 1)
        assert main(["pull", "--port", pico.port]) == 0 and pico.pin(15) == 1
    events, trend = pd.read_csv("log/events.csv"), pd.read_csv("log/trend.csv")
    print(line, f"the pin was set {took:.1f} s after the fault", events.to_string(), sep="\n")
    assert list(events.event[:5]) == ["start", "learning", "baseline", "start", "alarm"]
    assert "gap" not in list(events.event) and events.time[3:].notna().all()
    assert list(trend.start) == [1, 2, 2] and list(trend.alarm) == [0, 0, 1]


@pytest.mark.soak
def test_a_pico_logs_every_frame_at_the_presets_rate_with_the_flashs_stall_charged(emulated):
    files = flashed("vibration", log="frames")
    with emulated(files=files, play=NUMBERED) as pico:
        until(pico, bool, 12)
        cut = pico.seconds()
        pico.unplug_sensor()
        pico.reset()
        assert main(["pull", "--port", pico.port]) == 0
    frames = pd.read_csv("log/frames-1.csv", comment="#").to_numpy().tolist()
    first, rate = index_of(frames[0]), resolve("vibration")["rate_hz"]
    print(f"{len(frames) / rate:.1f} s of frames from the {cut:.1f} s since power-on")
    assert frames == [frame_at(first + index)[:3] for index in range(len(frames))]
    assert len(frames) / rate > cut - 5


WRITE = """
import rp2, time
flash, began = rp2.Flash(), time.ticks_us()
flash.writeblocks(351, bytes(4096))
print(time.ticks_diff(time.ticks_us(), began))
"""


def test_the_emulator_charges_an_erase_and_its_sixteen_pages(pico):
    assert 45_000 + 16 * 400 < int(pico.run(WRITE)) < 58_000
