"""`onnorm flash` never costs the user a file."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from zlib import crc32

import pytest

from board_support import CIRCUITPYTHON, MINE, PACKAGE, Cut, MemoryDisk, StandIn, command, refusal
from onnorm_host.deploy import build, disks, files, library, ports, target
from onnorm_host.deploy.repl import BoardError
from support import ROOT


def held(board):
    return {path: data for path, data in board.disk.files.items() if data is not None}


def test_only_what_onnorm_wrote_is_deleted(monkeypatch, capsys):
    stays = ("lib/onnorm/notes.txt", "lib/onnorm/mine.mpy", "lib/onnorm/app/data/1.csv")
    moves = {
        "lib/onnorm/pipeline.py": "lib/onnorm/pipeline.py.saved1",  # an edited module
        "lib/onnorm/app/Application.py": "lib/onnorm/app/Application.py.saved1",
        "lib/onnorm/pipeline/x.py": "lib/onnorm/pipeline.saved1/x.py",
        "lib/onnorm/installed.json": "lib/onnorm/installed.json.saved1",
        "onnorm/__init__.py": "onnorm.saved1/__init__.py",
        "onnorm.py": "onnorm.py.saved1",
        "onnorm.json": "onnorm.json.saved1",
    }
    places = {path: path for path in stays} | moves
    ours = {"lib/onnorm/plan.mpy": b"M", "lib/onnorm/floats/single.mpy": b"M"}
    board = StandIn(monkeypatch, files={path: path.encode() for path in places} | ours)
    for _ in range(2):
        assert command(capsys, "flash")[0] == 0
        left = held(board)
        assert all(map(left.pop, (library.RECEIPT, "onnorm.json", "main.py")))
        assert left == board.build("armv6m") | {new: old.encode() for old, new in places.items()}
    assert "lib/onnorm/floats" not in board.disk.files


@pytest.mark.parametrize(
    "text", [b"", b"\xff", b"[1]", b'{"format": 1}', b'{"format": 2, "board": {}, "config": {}}']
)
def test_foreign_settings_are_saved_and_restored(monkeypatch, capsys, text):
    board = StandIn(monkeypatch, files={"onnorm.json": text})
    assert "onnorm.json.saved1" in command(capsys, "flash")[2]
    assert board.disk.files["onnorm.json.saved1"] == text and board.settings["format"] == 1
    command(capsys, "flash", "--restore")
    assert board.disk.files["onnorm.json"] == text


def test_a_cut_does_not_cost_the_config(monkeypatch, capsys):
    board = StandIn(monkeypatch)
    command(capsys, "flash", "--config", "activity")
    flashed, config = board.disk.files, board.settings["config"]
    for steps in range(4):
        board.disk = MemoryDisk(flashed, steps)
        with pytest.raises(Cut):
            command(capsys, "flash", "--text")
        command(capsys, "flash")
        assert board.settings["config"] == config


@pytest.fixture(scope="module")
def first_release(tmp_path_factory):
    """What version 0.1.0 put on a board, made by its own code."""
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "archive", "a99a116"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("no git history, which has the first release")
    subprocess.run(["tar", "x", "firmware", "tools"], input=archive.stdout, cwd=folder, check=True)
    code = (
        "from onnorm_host.deploy.package import *\n"
        "mip = {'lib/' + name: text.encode() for name, text in sources().items()}\n"
        "print({'flash': build('armv6m'), 'circuitpython': build(None), 'mip': mip})"
    )
    place = {"cwd": folder, "env": {"PYTHONPATH": f"firmware{os.pathsep}tools"}}
    return eval(subprocess.check_output([sys.executable, "-c", code], **place))


@pytest.mark.parametrize("way", ["flash", "circuitpython", "mip"])
def test_an_upgrade_from_the_first_release(monkeypatch, capsys, first_release, way):
    settings = json.loads((ROOT / "host_tests/stored/onnorm-1.json").read_bytes())
    program = "code.py" if way == "circuitpython" else "main.py"
    kept = {program: files.MAIN, "onnorm.baseline": b"learned", "lib/onnorm/mine.py": b"mine"}
    stored = {**first_release[way], **kept, "onnorm.json": json.dumps(settings).encode()}
    board = StandIn(monkeypatch, files=stored, **CIRCUITPYTHON if way == "circuitpython" else {})
    package = build(None) if way == "circuitpython" else board.build("armv6m")
    monkeypatch.setattr(target, "build", lambda *_, **__: package)
    status, printed, _ = command(capsys, "flash")
    assert status == 0 and "fingerprint e0c1dbcf" in printed
    assert settings["config"].items() <= board.settings["config"].items()
    assert board.settings["board"] == settings["board"] and board.settings["watchdog_s"] == 4
    assert (package | kept).items() <= board.disk.files.items()
    left = {path for path in held(board) if path.startswith("lib/onnorm/")}
    assert left == {*package, library.RECEIPT, "lib/onnorm/mine.py"}


@pytest.mark.parametrize(
    "facts",
    [pytest.param({}, marks=pytest.mark.soak), CIRCUITPYTHON],
    ids=["micropython", "circuitpython"],
)
def test_a_cut_at_any_step_loses_nothing(monkeypatch, capsys, facts):
    driver = {f"lib/adafruit_lsm6ds/{name}.py": b"driver" for name in ("lsm6dsox", "__init__")}
    monkeypatch.setattr(files, "adafruit_driver", lambda missing: driver if missing[1:] else {})
    board = StandIn(monkeypatch, **facts)
    old = {path: b"old" for path in [*board.build(None), *board.build("armv6m")]}
    receipt = json.dumps({"crc32": dict.fromkeys(old, crc32(b"old"))}).encode()
    mine = {**MINE, "onnorm.json": b"my settings", "lib/onnorm/app/streamer.py": b"my edit"}
    before = {**old, library.RECEIPT: receipt, **mine}

    def after(files, steps, *options):
        board.disk = MemoryDisk(files, steps)
        try:
            command(capsys, "flash", *options)
        except Cut:
            assert set(mine.values()) <= set(board.disk.files.values())
            return board.disk.files, True
        return board.disk.files, False

    flashed, _ = after(before, -1)
    restored, _ = after(flashed, -1, "--restore")
    assert not MINE.items() <= flashed.items() and MINE.items() <= restored.items()
    assert restored["onnorm.json"] == b"my settings"
    for steps in itertools.count():
        left, cut = after(before, steps)
        package = [data for path, data in left.items() if path in old]
        if any(path.startswith("lib/onnorm/__init__") for path in left):  # it can be imported
            assert len({data[:3] == b"new" for data in package}) == 1 and len(package) >= len(
                PACKAGE
            )
        assert after(left, -1) == (flashed, False)
        if not cut:
            break
    assert steps > 25
    for steps in range(4):
        left, cut = after(flashed, steps, "--restore")
        assert after(left, -1, "--restore")[0] == restored


def test_every_replaced_program_is_kept(monkeypatch, capsys, tmp_path):
    board = StandIn(monkeypatch, files={"main.py": b"first"})
    (tmp_path / "mine.py").write_text("print('second')\n", encoding="utf-8-sig")
    assert "main.py.saved1" in command(capsys, "flash", "--main", tmp_path / "mine.py")[2]
    for options in (["--no-main"], ["--stream"], []):
        command(capsys, "flash", *options)
    board.disk.files["main.py"] = b"third"
    command(capsys, "flash", "--restore")
    assert {path: data for path, data in board.disk.files.items() if "main" in path} == {
        "main.py": b"print('second')\n",
        "main.py.saved1": b"first",
        "main.py.saved3": b"third",
    }


def test_restore_uncovers_circuitpythons_main(monkeypatch, capsys):
    board = StandIn(monkeypatch, files={"main.py": b"runs if no code.py"}, **CIRCUITPYTHON)
    command(capsys, "flash")
    assert command(capsys, "flash", "--restore")[0] == 0
    assert [path for path in board.disk.entries() if path.endswith(".py")] == ["main.py"]
    assert "nothing was changed" in refusal(capsys, "flash", "--restore")


class Drive:
    """A mounted FAT drive as Linux keeps it: what is renamed is empty until it is synced."""

    def __init__(self, monkeypatch, board, folder, syncs=True):
        self.folder, self.board, self.syncs = folder, board, syncs
        folder.mkdir()
        (folder / "boot_out.txt").write_text("Board ID:raspberry_pi_pico\nUID:E6\n")
        (folder / "code.py").write_text("my code")
        self._write_back()
        replace = Path.replace

        def rename(old, new):
            replace(old, new)
            board.disk.files[new.relative_to(folder).as_posix()] = b""

        monkeypatch.setattr(ports, "_MOUNTS", (str(folder.parent / "*"),))
        monkeypatch.setattr(Path, "replace", rename)
        monkeypatch.setattr(os, "sync", lambda: self.syncs and self._write_back())
        monkeypatch.setattr(os, "fsync", lambda descriptor: None)
        monkeypatch.setattr(disks, "_HELD_BACK_S", 0)

    def _write_back(self):
        self.board.disk.files = {
            path.relative_to(self.folder).as_posix(): None if path.is_dir() else path.read_bytes()
            for path in self.folder.rglob("*")
        }


def test_circuitpython_through_its_drive(monkeypatch, capsys, tmp_path):
    board = StandIn(monkeypatch, **CIRCUITPYTHON)
    other = tmp_path / "CIRCUITPY"
    other.mkdir()
    (other / "boot_out.txt").write_text("UID:AA\n")
    drive = Drive(monkeypatch, board, tmp_path / "CIRCUITPY1").folder
    (drive / "code.txt").write_text("runs before code.py")
    assert "another board's drive" in refusal(capsys, "flash", "--drive", other)
    assert command(capsys, "flash")[0] == 0 and board.left == "hard"
    assert os.listdir(other) == ["boot_out.txt"]
    expected = {"boot.py": files.BOOT, "code.py": files.MAIN, "code.py.saved1": b"my code"}
    expected |= {"code.txt.saved1": b"runs before code.py"}
    assert (
        expected | board.build(None) | files.adafruit_driver()
    ).items() <= board.disk.files.items()

    command(capsys, "flash", "--text")
    assert "boot.py" not in board.disk.files and board.settings["output"] == "text"
    command(capsys, "flash", "--restore")
    assert board.disk.files["code.py"] == b"my code"


@pytest.mark.parametrize("flashed", [False, True])
def test_what_the_board_does_not_confirm_costs_no_file_and_no_reset(
    monkeypatch, capsys, tmp_path, flashed
):
    board = StandIn(monkeypatch, **CIRCUITPYTHON)
    drive = Drive(monkeypatch, board, tmp_path / "CIRCUITPY")
    if flashed:
        command(capsys, "flash", "--no-main")
    drive.syncs, board.left = False, None
    assert "it was not reset; eject" in refusal(capsys, "flash", "--stream")
    assert board.disk.files["code.py"] == (drive.folder / "code.py").read_bytes() == b"my code"
    assert not board.left


def test_micropython_is_not_written_while_its_drive_is_mounted(monkeypatch, capsys, tmp_path):
    (tmp_path / "NO NAME").mkdir()
    board = StandIn(monkeypatch, storage=shutil.disk_usage(tmp_path).total)
    monkeypatch.setattr(ports, "_MOUNTS", (str(tmp_path / "*"),))
    assert "NO NAME looks like this board's drive" in refusal(capsys, "flash")
    assert not board.disk.files
    (tmp_path / "NO NAME").rmdir()
    assert command(capsys, "flash")[0] == 0


def test_an_esp32_s3_gets_no_second_port(monkeypatch, capsys):
    machine, sensors = "ESP32-S3-DevKitC-1-N8 with ESP32S3", {(8, 0x6A): "lsm6dsox"}
    board = StandIn(monkeypatch, machine, 0, {"boot.py": files.BOOT}, sensors, **CIRCUITPYTHON)
    assert command(capsys, "flash", "--board", "esp32-s3")[0] == 0
    assert "boot.py" not in board.disk.files and board.settings["output"] == "binary"


def test_a_full_disk_and_a_damaged_copy_are_named(monkeypatch, capsys):
    def full(*_):
        raise BoardError("OSError: 28", "")

    StandIn(monkeypatch, files=MINE).disk._store = full
    assert "too full" in refusal(capsys, "flash")
    StandIn(monkeypatch, files=MINE).disk._store = lambda path, data: None
    assert "damaged on its way" in refusal(capsys, "flash")
