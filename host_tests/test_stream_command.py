"""`onnorm stream`, on the simulated board and over pseudo-terminals."""

import json
import os
import select
import signal
import subprocess
import sys
import threading
import time
import tty
from contextlib import contextmanager, suppress

import pandas as pd
import pytest

from link_support import SMALL, Rig
from onnorm_host.cli import main
from onnorm_host.link import connect
from onnorm_host.link.keys import Labels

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
        told = process.communicate()[1]
    assert process.returncode == 0
    for phrase in ("damaged", "FIFO overrun", "has gone", "has restarted", "rows, lost"):
        assert phrase in told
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
