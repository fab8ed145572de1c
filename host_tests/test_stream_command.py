"""`onnorm stream`, on the simulated board and over pseudo-terminals."""

import fcntl
import json
import os
import random
import re
import resource
import select
import shlex
import signal
import subprocess
import sys
import termios
import threading
import time
import tty
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from rich.console import Console

from link_support import SMALL, Rig, events_for, noise, told
from onnorm_host.cli import main
from onnorm_host.link import Board, connect
from onnorm_host.link.capture import Capture
from onnorm_host.link.keys import Labels
from onnorm_host.link.serial_port import SerialPort
from onnorm_host.link.view import View
from onnorm_host.offline.rows import RowsWriter

COMMAND = [sys.executable, "-c", "import sys, onnorm_host.cli as c; sys.exit(c.main())", "stream"]
FILES = ["-o", "rows.csv", "--record", "raw.csv"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def launch():
    processes = []

    def start(*arguments, **options):
        processes.append(subprocess.Popen([*COMMAND, *arguments], **options))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def configured(folder, config):
    (folder / "config.json").write_text(json.dumps(config))
    return ["--config", "config.json"]


def replayed(folder):
    assert main(["replay", "raw.csv", "-o", "again.csv", "--force"]) == 0
    return (folder / "again.csv").read_bytes()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def lines(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


@contextmanager
def served(answer, link):
    """A serial port at `link`; `answer(bytes from the host)` is called again and again."""
    master, slave = os.openpty()
    tty.setraw(slave)
    link.unlink(missing_ok=True)
    link.symlink_to(os.ttyname(slave))
    os.set_blocking(master, False)
    stop = threading.Event()

    def serve():
        while not stop.is_set():
            asked = os.read(master, 999) if select.select([master], [], [], 0.005)[0] else b""
            with suppress(BlockingIOError):
                os.write(master, answer(asked))

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield str(link)
    finally:
        stop.set()
        thread.join()
        link.unlink()
        os.close(master)
        os.close(slave)


def answers(rig):
    return lambda asked: rig.write(asked) or rig.read()


def test_the_demo_prints_its_rows(capfd):
    assert main(["stream", "--simulate", "--rows", "24"]) == 0
    out, err = capfd.readouterr()
    header, *rows = out.splitlines()
    assert header.startswith("frame,ready,ax_sample,ax_min,ax_max,")
    assert [int(row.split(",")[0]) for row in rows] == list(range(127, 864, 32))
    assert err == "onnorm: 24 rows, no losses\n"


@pytest.mark.parametrize(
    "config",
    [
        {},
        {"window": 5, "hop": 1, "rate_hz": 833, "features": ["max", "100Hz"], "scale": "none"},
        {**SMALL, "policy": "learn", "learn_s": 0.5},
    ],
)
def test_a_recording_of_so_many_rows_replays_to_the_same_bytes(folder, config):
    arguments = [*configured(folder, config), "--rows", "37", "--label", "rest", *FILES]
    assert main(["stream", "--simulate", *arguments]) == 0
    assert lines(folder / "rows.csv") == 38
    assert replayed(folder) == (folder / "rows.csv").read_bytes()
    assert set(pd.read_csv("rows.csv").label) == {"rest"}


def test_a_played_file_reaches_the_recording(folder):
    played = pd.DataFrame({name: range(i, 400 + i) for i, name in enumerate(["ax", "ay", "az"])})
    played = played.assign(gx=-5, gy=6, gz=7)
    played.to_csv("in.csv", index=False)
    assert main(["stream", "--simulate", "in.csv", "--rows", "2", *FILES]) == 0
    raw = pd.read_csv("raw.csv", comment="#")
    assert raw.equals(played[raw.ax[0] : raw.ax[0] + 160].reset_index(drop=True))


def test_a_played_file_keeps_its_units_and_its_rate(folder, capsys):
    time_s = np.arange(400) / 100
    played = {"time [s]": time_s, "ax [g]": 0.5 * np.sin(2 * np.pi * 20 * time_s)}
    pd.DataFrame(played).to_csv("in.csv", index=False)
    config = {"channels": ["ax"], "accel_range_g": 2, "scale": "none", "features": ["20Hz"]}
    arguments = ["stream", "--simulate", "in.csv", "--rows", "3", "-o", "rows.csv", "--force"]
    assert main([*arguments, *configured(folder, config)]) == 0
    assert pd.read_csv("rows.csv")["ax_20Hz"].tolist() == pytest.approx([0.5] * 3, abs=0.01)
    assert main([*arguments, *configured(folder, {**config, "rate_hz": 416})]) == 1
    assert "--resample" in capsys.readouterr().err


@pytest.mark.parametrize("scale", ["samples", "features"])
@pytest.mark.parametrize("moment", ["learning", "learned", "after a power cut", "in alarm"])
def test_a_learning_board_replays_to_the_same_rows_and_alarms(folder, capsys, scale, moment):
    config = {"channels": ["az"], "window": 8, "policy": "learn", "learn_s": 5, "scale": scale}
    rig = Rig(config, noise(lambda index: 400 * (index > 1000)))
    events_for(Board(rig), {"learning": 3, "in alarm": 30}.get(moment, 6))
    if moment == "after a power cut":
        rig.power_on()
    with served(answers(rig), folder / "port") as port:
        rig.read = lambda read=rig.read: b"".join(read() for _ in range(4))
        assert main(["stream", "--port", port, "--rows", "300", *FILES]) == 0
    live = [line for line in capsys.readouterr().err.splitlines() if "alarm" in line]
    assert (~pd.read_csv("rows.csv").ready.astype(bool)).sum() <= 30 * (moment == "learning")
    assert replayed(folder) == (folder / "rows.csv").read_bytes()
    again = [line for line in capsys.readouterr().err.splitlines() if "alarm" in line]
    assert live and [line.split("drift")[1] for line in live] == [
        line.split("drift")[1] for line in again
    ]


def test_a_recordings_state_serves_only_its_own_config_and_is_checked(folder, capsys):
    config = {"channels": ["az"], "window": 8, "policy": "learn", "learn_s": 1}
    assert main(["stream", "--simulate", *configured(folder, config), "--rows", "30", *FILES]) == 0
    other = configured(folder, {**config, "window": 4})
    assert main(["replay", "raw.csv", *other, "-o", "other.csv"]) == 0
    head, _, tail = (folder / "raw.csv").read_text().partition('# state: "')
    (folder / "raw.csv").write_text(f'{head}# state: "{tail[:20]}{tail[24:]}')
    assert main(["replay", "raw.csv"]) == 1 and "state note is damaged" in capsys.readouterr().err


def test_a_board_with_a_trigger_sends_a_row_for_each_knock_and_the_view_names_units():
    config = {"channels": ["ax", "az"], "scale": "none", "features": ["max", "velocity"]}
    config["trigger"] = {"signal": "az", "above": 3}
    board = Board(Rig(config, noise(lambda index: 9000 * (index % 300 == 250))))
    capture, console = Capture(None, None, None), Console(width=100)
    capture.take(events_for(board, 10))
    with console.capture() as screen:
        console.print(View(board, capture, None))
    assert capture.count == 3 and not any(board.losses.values())
    assert "at each peak of az over 3" in screen.get() and "mm/s" in screen.get()


def test_the_live_view_shows_learning_alarms_losses_and_a_missing_sensor():
    config = {"channels": ["ax", "az"], "policy": "learn", "learn_s": 10}
    board = Board(Rig(config, noise(lambda index: 400 * (index > 1200))))
    capture, console = Capture(None, None, None), Console(width=80)

    def screen_after(seconds):
        capture.take(events_for(board, seconds))
        with console.capture() as screen:
            console.print(View(board, capture, None))
        return screen.get()

    assert "learning, 5 s to go" in screen_after(5.2)
    assert "drift alarm, shifted up: az\n" in screen_after(20)
    board.transport.chip.unplug(1000)
    assert "sensor missing" in screen_after(0.9)
    assert f"lost {screen_after(2) and board.losses['frames']} frames" in screen_after(0)


def test_a_usb_board_is_found_again_under_another_name_and_no_other_is_opened(folder, monkeypatch):
    def plugged(*ports):
        found = [
            SimpleNamespace(device=name, vid=1, pid=2, serial_number=number, location=location)
            for name, number, location in ports
        ]
        monkeypatch.setattr("onnorm_host.link.serial_port.comports", lambda: found)

    def saying(word):
        return lambda asked: word * bool(asked)

    def hears(port):
        port.write(b"?")
        heard = []
        wait_for(lambda: heard.append(port.read()) or heard[-1])
        return heard[-1]

    with served(saying(b"1"), folder / "one") as one, served(saying(b"2"), folder / "two") as two:
        one, two = os.path.realpath(one), os.path.realpath(two)
        plugged((one, "ours", "1-1:1.2"))
        port = SerialPort(one)
        assert hears(port) == b"1"
        port.close()
        plugged((one, "another", "1-1:1.2"), (two, "ours", "1-4:1.0"))
        with pytest.raises(OSError):
            port.write(b"?")
        plugged((one, "another", "1-1:1.2"), (two, "ours", "1-4:1.2"))
        assert hears(port) == b"2"
        port.close()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_recording_replays(folder, launch, number):
    process = launch("--simulate", *configured(folder, SMALL), *FILES)
    wait_for(lambda: lines(folder / "rows.csv") > 10)
    process.send_signal(number)
    process.wait()
    rows = (folder / "rows.csv").read_bytes()
    if number == signal.SIGKILL:
        assert replayed(folder).startswith(rows)
    else:
        assert process.returncode == 0 and replayed(folder) == rows


@pytest.mark.parametrize("end", ["hang-up", "kill -9"])
def test_parquet_rows_outlive_the_terminal_and_the_process(folder, end):
    arguments = ["--simulate", *configured(folder, SMALL), "--label", "=a", "--record", "raw.csv"]
    master, slave = os.openpty()
    process = subprocess.Popen(
        [*COMMAND, *arguments, "-o", "rows.parquet"],
        **dict.fromkeys(("stdin", "stdout", "stderr"), slave),
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    os.close(slave)
    wait_for(lambda: os.read(master, 1 << 16) and lines(folder / "rows.parquet.csv") > 10)
    if end == "kill -9":
        process.kill()
    os.close(master)
    process.wait(60)
    if end == "kill -9":
        assert replayed(folder).startswith((folder / "rows.parquet.csv").read_bytes())
    else:
        assert sorted(os.listdir()) == ["config.json", "raw.csv", "rows.parquet"]
        assert main(["replay", "raw.csv", "-o", "again.parquet"]) == 0
        assert pl.read_parquet("rows.parquet").equals(pl.read_parquet("again.parquet"))


@contextmanager
def disk_full_at(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(("name", "kept"), [("r.csv", "r.csv"), ("r.parquet", "r.parquet.csv")])
def test_a_full_disk_is_one_line_and_leaves_whole_rows(folder, capsys, name, kept):
    arguments = ["stream", "--simulate", *configured(folder, SMALL), "--rows", "99"]
    assert main([*arguments, "-o", "all.csv"]) == 0
    capsys.readouterr()
    with disk_full_at(2000):
        assert main([*arguments, "-o", name]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    rows = (folder / kept).read_bytes()
    assert kept in line and sorted(os.listdir()) == ["all.csv", "config.json", kept]
    assert len(rows) > 1500 and rows.endswith(b"\n")
    assert (folder / "all.csv").read_bytes().startswith(rows)


def test_a_failed_write_names_the_parquet_file_that_holds_the_rows(folder, capsys):
    options = ["--rows", "9999", "-o", "r.parquet"]
    with disk_full_at(20_000):
        assert main(["stream", "--simulate", *configured(folder, SMALL), *options]) == 1
    assert capsys.readouterr().err.endswith("those so far are in r.parquet\n")
    assert sorted(os.listdir()) == ["config.json", "r.parquet"]
    assert len(pl.read_parquet("r.parquet")) > 50


@pytest.mark.parametrize("name", ["again.csv", "again.parquet"])
def test_a_replay_that_is_ended_or_fills_the_disk_leaves_nothing(folder, monkeypatch, name):
    assert main(["stream", "--simulate", "--rows", "40", *FILES]) == 0
    with disk_full_at(2000):
        assert main(["replay", "raw.csv", "-o", name]) == 1
    monkeypatch.setattr(RowsWriter, "write", lambda *_: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(SystemExit, match="143"):
        main(["replay", "raw.csv", "-o", name])
    assert sorted(os.listdir()) == ["raw.csv", "rows.csv"]


@pytest.mark.parametrize(
    "output",
    ["-o r.xlsx", "-o " + "x" * 300, "-o old.parquet", "-o no/r.csv", "--rate 100", "--label ''"],
)
def test_a_refused_command_keeps_the_baseline_and_the_old_recording(folder, capsys, output):
    rig = Rig({**SMALL, "policy": "learn", "learn_s": 0.2}, noise())
    events_for(Board(rig), 1)
    (folder / "old.parquet.csv").write_text("mine")
    arguments = ["--relearn", "--record", "old.parquet.csv", "--force", *shlex.split(output)]
    with served(answers(rig), folder / "port") as port:
        assert main(["stream", "--port", port, "--rows", "1", *arguments]) == 1
    assert rig.store.load() and not rig.app.sampler.keeper.learning
    assert (folder / "old.parquet.csv").read_text() == "mine"
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_a_recording_goes_on_through_damage_an_overrun_and_replugging(folder, launch):
    rig, rows = Rig(), folder / "rows.csv"

    def goes_on():
        wanted = lines(rows) + 30
        wait_for(lambda: lines(rows) > wanted)

    with served(answers(rig), folder / "port") as port:
        process = launch("--port", port, "--label", "a", *FILES, stderr=subprocess.PIPE, text=True)
        goes_on()
        rig.spoil = lambda data: data[:9] + data[10:]
        goes_on()
        rig.spoil = lambda data: rig.clock.sleep_ms(4000) or data
        goes_on()
    rig.power_on()
    with served(answers(rig), folder / "port"):
        goes_on()
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1]
    assert process.returncode == 0
    for phrase in ("damaged", "FIFO overrun", "has gone", "has restarted", "rows, lost"):
        assert phrase in said
    assert replayed(folder) == rows.read_bytes()


def test_the_live_view_shows_values_and_keys_change_the_label(folder, launch):
    master, slave = os.openpty()
    arguments = ["--simulate", *configured(folder, SMALL), "--label", "sit", "[b]run", *FILES]
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100", "NO_COLOR": "1"}
    screen = bytearray()

    def shows(text):
        if select.select([master], [], [], 0)[0]:
            screen.extend(os.read(master, 1 << 16))
        return text in (folder / "rows.csv").read_text() if screen else False

    process = launch(*arguments, stdin=slave, stdout=slave, stderr=slave, env=environment)
    wait_for(lambda: shows(",sit\n"))
    os.write(master, b"2")
    wait_for(lambda: shows(",[b]run\n"))
    os.write(master, b"\rjumq\x7fp\r")
    wait_for(lambda: shows(",jump\n") and b"ready" in screen)
    process.send_signal(signal.SIGINT)
    wait_for(lambda: shows("") and process.poll() == 0)
    os.close(master)
    os.close(slave)
    for text in (b"104.17 Hz", b"gz", b"sample", b"no losses", b"[b]run"):
        assert text in screen
    assert replayed(folder) == (folder / "rows.csv").read_bytes()


def test_label_keys():
    labels = Labels(["a", "b"])
    seen = [labels.press(key) or labels.current for key in " 9 2\rx\x1b1"]
    assert seen == list("bbabbbba") and labels.names == ["a", "b"]


def test_a_board_left_at_its_repl_is_started(folder):
    rig, started = Rig(), []

    def answer(asked):
        if b"\x04" in asked:
            started.append(True)
        return answers(rig)(asked) if started else b"\r\n>>> " * asked.count(b"\r")

    with served(answer, folder / "port") as port, connect(port, SMALL) as board:
        assert next(board)["frame"] >= 7


@pytest.mark.parametrize(
    ("answer", "timeout", "phrase"),
    [
        (lambda asked: b"", "0.3", "no onnorm stream on"),
        (
            lambda asked: b"soft reboot\r\n" * (b"\x04" in asked) + b">>> " * bool(asked),
            "60",
            "does not run onnorm; run `onnorm flash`",
        ),
        (
            lambda asked: (
                b"weicher reboot\r\nOSError: 5\r\n" * (b"\x04" in asked) + b">>> " * bool(asked)
            ),
            "60",
            "does not run onnorm (OSError: 5); run",
        ),
    ],
)
def test_a_port_without_onnorm(folder, capsys, answer, timeout, phrase):
    with served(answer, folder / "port") as port:
        assert main(["stream", "--port", port, "--timeout", timeout, *FILES]) == 1
    assert phrase in capsys.readouterr().err and not (folder / "raw.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ("--port nowhere", "nowhere"),
        ("--port kept.csv", "kept.csv"),
        ("--simulate --rows 0", "--rows is 0"),
        ("--simulate --label a", "add --record"),
        ("--simulate -o kept.csv", "--force"),
        ("--simulate -o new.csv --record kept.csv", "--force"),
        ("--simulate -o new.csv --record ./new.csv", "its own file"),
        ("--simulate kept.csv --record kept.csv --force", "also an input"),
        ("--simulate --relearn", "no baseline"),
    ],
)
def test_refusals_are_one_line_and_touch_nothing(folder, capsys, arguments, phrase):
    (folder / "kept.csv").write_text("mine")
    assert main(["stream", *arguments.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert phrase in line and "; " in line
    assert os.listdir() == ["kept.csv"] and (folder / "kept.csv").read_text() == "mine"


PUMP = {"channels": ["az"], "window": 16, "features": ["std", "max"], "scale": "none"}
PUMP |= {"anomaly": True, "learn_s": 20}


def pump(level):
    """A board that has learned its machine at `level[0]`."""

    def source(index, out, chip):
        out[2] = round(level[0] * (100 * np.sin(index) + random.Random(index).gauss(0, 10)))

    rig = Rig(PUMP, source)
    rig.close = lambda: None  # the board stays on when a host leaves
    assert "learned and stored" in told(events_for(Board(rig), 22))[-1]
    return rig


def test_an_alarm_is_one_line_with_units_live_for_a_late_host_in_the_view_and_in_the_replay(
    folder, capsys, monkeypatch
):
    level = [1]
    rig = pump(level)
    monkeypatch.setattr("onnorm_host.link.serial_port.SerialPort", lambda *_: rig)
    level[0] = 3
    assert main(["stream", "--rows", "100", *FILES]) == 0
    (line,) = [line for line in capsys.readouterr().err.splitlines() if "alarm" in line]
    assert re.search(r"az_std rose from 0.03\d+ to 0.1\d* g", line)
    assert replayed(folder) == (folder / "rows.csv").read_bytes()
    assert line.removeprefix("onnorm: ") in capsys.readouterr().err

    board, capture, console = Board(rig, record=True), Capture(None, None, None), Console(width=200)
    capture.take(events_for(board, 1))
    assert line in capsys.readouterr().err
    console.print(View(board, capture, None))
    screen = capsys.readouterr().out
    assert "state 0   anomaly " in screen and "alarm: " + line.partition("): ")[2] in screen
    level[0] = 1
    assert told(events_for(board, 15))[0].startswith("back to normal")


def test_a_taught_state_is_stored_beside_the_first_and_outlives_tuning(folder, monkeypatch, capsys):
    level = [1]
    rig = pump(level)
    monkeypatch.setattr("onnorm_host.link.serial_port.SerialPort", lambda *_: rig)
    first, level[0] = rig.store.load(), 3
    assert main(["stream", "--teach", "20", "--rows", "30", "-o", "part.csv"]) == 0
    assert rig.app.sampler.keeper.learning and rig.store.load() == first
    assert main(["stream", "--rows", "200", *FILES]) == 0
    assert replayed(folder) == (folder / "rows.csv").read_bytes()
    assert "learned and stored" in capsys.readouterr().err and rig.store.load() != first

    rig.settings["config"] = {**PUMP, "hold_s": 2}
    rig.power_on()
    board, alarms = Board(rig), []
    for level[0] in (3, 1, 9):
        alarms.append(bool(told(events_for(board, 10))))
    assert alarms == [False, False, True] and not board.status.to_learn


def test_only_a_detector_can_be_taught(folder, capsys):
    config = configured(folder, {**SMALL, "policy": "learn"})
    assert main(["stream", "--simulate", *config, "--teach", *FILES]) == 1
    assert "cannot be taught" in capsys.readouterr().err and os.listdir() == ["config.json"]
