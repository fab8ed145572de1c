"""What `onnorm flash` finds, refuses and keeps. test_main_job.py runs it on real firmware."""

import itertools
import json
import os
from types import SimpleNamespace

import pytest

from board_support import PACKAGE, PICO, Cut, MemoryDisk, StandIn, command, refusal
from onnorm.config.settings import resolve
from onnorm_host.deploy import budget, files, ports, target
from onnorm_host.deploy.disks import DriveDisk
from onnorm_host.deploy.repl import BoardError, Repl
from onnorm_host.errors import UserError

ESP32 = {"machine": "Generic ESP32 module with ESP32", "arch": 10}
CIRCUITPYTHON = {"runtime": "circuitpython", "version": (10, 0, 0), "usb": True, "uid": "E6"}
MINE = {name: f"my {name}".encode() for name in ("main.py", "boot.py", "code.py", "data.csv")}


@pytest.fixture
def config(tmp_path):
    def write(**settings):
        (tmp_path / "config.json").write_text(json.dumps(settings))
        return "--config", tmp_path / "config.json"

    return write


def plug(monkeypatch, *found):
    usb = [
        SimpleNamespace(device=device, vid=vid, serial_number=serial, location=location)
        for device, vid, serial, location in found
    ]
    monkeypatch.setattr(ports, "comports", lambda: usb)
    monkeypatch.setattr(ports, "_MOUNTS", ())


# The names are those in each port's mpconfigboard.h; the numbers, in py/persistentcode.h.
@pytest.mark.parametrize(
    "machine, number, arch, name, sda, scl",
    [
        (PICO, 4, "armv6m", "pico", 4, 5),
        ("Raspberry Pi Pico2 with RP2350", 7, "armv7emsp", "pico2", 4, 5),
        ("Raspberry Pi Pico2 with RP2350-RISCV", 11, "rv32imc", "pico2", 4, 5),
        ("Adafruit Feather RP2040 with RP2040", 4, "armv6m", "feather-rp2040", 2, 3),
        ("Adafruit QT Py RP2040 with RP2040", 4, "armv6m", "qtpy-rp2040", 22, 23),
        ("Adafruit QT Py RP2040 with RP2040", 4, "armv6m", "qtpy-rp2040", 24, 25),
        ("Arduino Nano RP2040 Connect with RP2040", 4, "armv6m", "nano-rp2040-connect", 12, 13),
        (ESP32["machine"], 10, "xtensawin", "esp32", 19, 18),
        (ESP32["machine"], 10, "xtensawin", "esp32", 26, 25),
        ("Generic ESP32S3 module with ESP32-S3", 10, "xtensawin", "esp32-s3", 8, 9),
        ("ESP32C3 module with ESP32-C3", 11, "rv32imc", "esp32-c3", 8, 9),
        ("ESP32C3 module with ESP32C3", 0, "bytecode", "esp32-c3", 8, 9),
    ],
)
def test_board_architecture_and_bus_are_found(
    monkeypatch, capsys, machine, number, arch, name, sda, scl
):
    board = StandIn(monkeypatch, machine, number, sensors={(sda, 0x6A): "lsm6dsox"})
    assert command(capsys, "flash")[0] == 0
    wiring = board.settings["board"]
    assert (board.built, wiring["name"], wiring["sda"], wiring["scl"]) == (arch, name, sda, scl)
    assert board.disk.files["main.py"] == files.MAIN and board.left == "soft"


@pytest.mark.parametrize("address", [0x6A, 0x6B])
@pytest.mark.parametrize("model", ["lsm6dsox", "ism330dhcx", "lsm6ds3trc", "lsm6ds33"])
def test_the_sensor_is_found(monkeypatch, capsys, model, address):
    StandIn(monkeypatch, sensors={(4, address): model})
    assert f"{model.upper()} at 0x{address:X}" in command(capsys, "flash")[1]


def test_gravity_gives_away_an_unnamed_dso32(monkeypatch, capsys):
    board = StandIn(monkeypatch, sensors={(4, 0x6A): "lsm6dso32"})
    assert "--chip lsm6dso32" in refusal(capsys, "flash")
    assert command(capsys, "flash", "--chip", "LSM6DSO32")[0] == 0
    assert board.settings["board"]["chip"] == "lsm6dso32"


def test_a_choice_is_left_to_the_user(monkeypatch, capsys):
    sensors = {(4, 0x6A): "lsm6dsox", (4, 0x6B): "lsm6ds33"}
    StandIn(monkeypatch, "Widget with RP2040", sensors=sensors)
    assert "give --board" in refusal(capsys, "flash")
    assert "0x6A, 0x6B; give --address" in refusal(capsys, "flash", "--board", "pico")
    assert "LSM6DS33" in command(capsys, "flash", "--board", "pico", "--address", "0x6B")[1]


def test_a_terminal_is_asked(monkeypatch):
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    answers = iter(["c", "b"])
    monkeypatch.setattr("builtins.input", lambda: next(answers))
    assert ports.choose("port", ["a", "b"], "--port") == "b"


def test_ports(monkeypatch):
    builtin, modem = ("ttyS0", None, None, None), ("ttyUSB0", 0x12D1, "m", "1-3")
    console, data = ("ttyACM1", 0x239A, "E6", "1-1:1.0"), ("ttyACM0", 0x239A, "E6", "1-1:1.2")
    plug(monkeypatch, builtin, modem, data, console)
    assert (ports.find_port(), ports.find_port(data=True)) == ("ttyACM1", "ttyACM0")
    plug(monkeypatch, console, data, ("ttyUSB1", 0x10C4, "0001", "1-2"))
    with pytest.raises(UserError, match="ttyACM1, ttyUSB1; give --port"):
        ports.find_port()
    plug(monkeypatch, builtin, modem)
    with pytest.raises(UserError, match="no board is plugged in.*ttyUSB0"):
        ports.find_port()


@pytest.mark.parametrize("name", ["flash", "doctor"])
def test_a_missing_port(monkeypatch, capsys, tmp_path, name):
    plug(monkeypatch)
    assert "no board is plugged in" in refusal(capsys, name)
    assert "there is no port" in refusal(capsys, name, "--port", tmp_path / "port")
    (tmp_path / "port").touch()
    assert "cannot open" in refusal(capsys, name, "--port", tmp_path / "port")


def test_a_missing_sensor_leaves_the_program_alone(monkeypatch, capsys):
    board = StandIn(monkeypatch, files=MINE, sensors={})
    assert "no sensor answers" in (line := refusal(capsys, "flash")) and "SDA to GPIO 4" in line
    assert MINE.items() <= board.disk.files.items() and board.left


def test_a_blank_board_gets_the_steps_to_its_firmware(monkeypatch, capsys, tmp_path):
    plug(monkeypatch)
    monkeypatch.setattr(ports, "_MOUNTS", (str(tmp_path),))
    (tmp_path / "INFO_UF2.TXT").write_text("UF2 Bootloader v1.0\nModel: Raspberry Pi RP2350\n")
    assert f"RPI_PICO2/), copy that to {tmp_path}" in refusal(capsys, "flash")

    monkeypatch.setattr(target, "comports", list)
    monkeypatch.setattr(target, "Repl", lambda port: Repl(port, patience=0.2))
    silent = os.openpty()
    line = refusal(capsys, "flash", "--port", os.ttyname(silent[1]), "--board", "esp32")
    assert "download/ESP32_GENERIC/" in line and "esptool write-flash" in line
    for end in silent:
        os.close(end)


@pytest.mark.parametrize(
    "facts, words",
    [
        ({"version": (1, 22, 2), "mpy": 6 | 2 << 8 | 4 << 10}, "1.22.2.*RPI_PICO/.*BOOTSEL"),
        ({**ESP32, "version": (1, 18, 0), "mpy": 0}, "1.18.0.*ESP32_GENERIC/.*esptool"),
        ({**CIRCUITPYTHON, "version": (8, 2, 0)}, "8.2.0.*circuitpython.org/downloads"),
    ],
)
def test_an_old_runtime_gets_the_steps_to_a_new_one(monkeypatch, facts, words):
    board = StandIn(monkeypatch, **facts)
    with pytest.raises(UserError, match=words), target.connect(None) as connected:
        connected.package()
    assert not board.disk.files


def test_a_users_own_description(monkeypatch, capsys, tmp_path):
    board = StandIn(monkeypatch, "Widget", sensors={(6, 0x6B): "lsm6ds3"})
    path = tmp_path / "widget.json"
    written = {"i2c": 1, "sda": 6, "scl": 7, "chip": "LSM6DS3", "address": "0x6B"}
    path.write_text(json.dumps(written), encoding="utf-8-sig")
    assert "widget on /dev/board" in command(capsys, "flash", "--board", path)[1]
    assert (board.settings["board"]["chip"], board.settings["board"]["address"]) == ("lsm6ds3", 107)
    for text, words in [
        ('{"sda": 6}', "names no pins"),
        ('{"sda": 6, "scl": "GP7"}', 'scl is "GP7"; make it a whole number'),
        ('{"sda": 6, "scl": 7, "adress": 106}', "unknown key 'adress'"),
        ('{"sda": 6, "scl": 7, "address": 0x6A}', "not valid JSON"),
    ]:
        path.write_text(text)
        assert words in refusal(capsys, "flash", "--board", path)


@pytest.mark.parametrize(
    "facts, asked, words, mended",
    [
        ({}, {"rate_hz": 3333}, "set rate_hz to 1667", {"rate_hz": 1667}),
        ({}, {"rate_hz": 3333}, "only the accelerometer", {"channels": ["ax", "ay", "az"]}),
        ({}, {"rate_hz": 150}, "104, 208", {"rate_hz": 208}),
        ({}, {"window": 4096}, "a window of 2048 would fit", {"window": 2048}),
        ({}, {"rate_hz": 833, "hop": 4, "features": ["p50"]}, "to 416, or", {"rate_hz": 416}),
        (ESP32, {"rate_hz": 833, "hop": 2}, "11,520; set hop to 8 or more", {"hop": 8}),
        (ESP32, {"rate_hz": 833, "hop": 2}, "set rate_hz to 208", {"rate_hz": 208}),
    ],
)
def test_what_does_not_fit_is_refused_with_what_would(
    monkeypatch, capsys, config, facts, asked, words, mended
):
    board = StandIn(monkeypatch, **facts, sensors={(4, 106): "lsm6dsox", (19, 106): "lsm6dsox"})
    assert words in refusal(capsys, "flash", *config(**asked))
    assert "main.py" not in board.disk.files
    assert command(capsys, "flash", *config(**asked | mended))[0] == 0


def test_a_board_that_gives_other_numbers_is_refused(monkeypatch, capsys):
    board = StandIn(monkeypatch)
    board.defined["start"] = lambda text: board.start(text) | {"fingerprint": "frozen"}
    assert "another onnorm" in refusal(capsys, "flash")


def test_one_slow_row_must_not_outlast_the_fifo():
    setup = budget.chip_setup("lsm6dsox", resolve({"rate_hz": 833}))  # 256 frames in 307 ms
    budget.check_speed({"i2c_hz": 400_000}, setup, 100, 300_000)
    with pytest.raises(UserError, match="set rate_hz to 416"):
        budget.check_speed({"i2c_hz": 400_000}, setup, 100, 310_000)


def test_the_package_alone_needs_no_sensor_and_no_description(monkeypatch, capsys):
    board = StandIn(monkeypatch, "Widget", files=MINE, sensors={})
    assert command(capsys, "flash", "--package-only")[0] == 0
    held = {path: data for path, data in board.disk.files.items() if data}
    assert held == MINE | board.build("armv6m")


def test_a_bare_memory_error_is_recognised():
    assert BoardError("Traceback:\nMemoryError: \n", "").kind == "MemoryError"


def test_no_stale_file_shadows_the_package(monkeypatch, capsys):
    stale = ("lib/onnorm/pipeline.py", "lib/onnorm/__init__.py", "lib/onnorm/gone/old.mpy")
    shadows = {"onnorm/__init__.py": b"copied by hand", "onnorm.py": b"an experiment"}
    board = StandIn(monkeypatch, files={**dict.fromkeys(stale, b"old"), **shadows})
    command(capsys, "flash")
    held = {path for path, data in board.disk.files.items() if data is not None}
    assert held == {f"lib/onnorm/{name}.mpy" for name in PACKAGE} | {
        *("onnorm.saved1/__init__.py", "onnorm.py.saved1", "onnorm.json", "main.py")
    }


@pytest.mark.parametrize("facts", [{}, CIRCUITPYTHON], ids=["micropython", "circuitpython"])
def test_a_cut_at_any_step_loses_nothing(monkeypatch, capsys, facts):
    driver = {f"lib/adafruit_lsm6ds/{name}.py": b"driver" for name in ("lsm6dsox", "__init__")}
    monkeypatch.setattr(files, "adafruit_driver", lambda missing: driver if missing[1:] else {})
    board = StandIn(monkeypatch, **facts)
    old = {path: b"old" for path in [*board.build(None), *board.build("armv6m")]}
    before = {**MINE, **old}

    def after(files, steps, *options):
        board.disk = MemoryDisk(files, steps)
        try:
            command(capsys, "flash", *options)
        except Cut:
            assert set(MINE.values()) <= set(board.disk.files.values())
            return board.disk.files, True
        return board.disk.files, False

    flashed, _ = after(before, -1)
    restored, _ = after(flashed, -1, "--restore")
    assert not MINE.items() <= flashed.items() and MINE.items() <= restored.items()
    for steps in itertools.count():
        left, cut = after(before, steps)
        package = [data for path, data in left.items() if path in old]
        if any(path.startswith("lib/onnorm/__init__") for path in left):  # it can be imported
            assert len({data[:3] for data in package}) == 1 and len(package) >= len(PACKAGE)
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
    for options in (["--no-main"], [], []):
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


def test_circuitpython_through_its_drive(monkeypatch, capsys, tmp_path):
    board = StandIn(monkeypatch, **CIRCUITPYTHON)
    monkeypatch.setattr(ports, "_MOUNTS", (str(tmp_path / "*"),))
    for name, uid in (("CIRCUITPY", "AA"), ("CIRCUITPY1", "E6")):
        drive = tmp_path / name
        drive.mkdir()
        (drive / "boot_out.txt").write_text(f"Board ID:raspberry_pi_pico\nUID:{uid}\n")
    (drive / "code.txt").write_text("runs before code.py")
    assert command(capsys, "flash")[0] == 0 and board.left == "hard" and not board.disk.files
    assert os.listdir(tmp_path / "CIRCUITPY") == ["boot_out.txt"]
    assert {"boot.py", "code.py", "code.txt.saved1"} <= set(os.listdir(drive))
    assert (drive / "lib/adafruit_lsm6ds/lsm6dsox.py").is_file()
    assert files.outdated(DriveDisk(drive), board.build(None)) == ([], {})

    command(capsys, "flash", "--text")
    assert not (drive / "boot.py").exists()
    assert json.loads((drive / "onnorm.json").read_text())["output"] == "text"


def test_a_full_disk_and_a_damaged_copy_are_named(monkeypatch, capsys):
    def full(*_):
        raise BoardError("OSError: 28", "")

    StandIn(monkeypatch, files=MINE).disk._store = full
    assert "too full" in refusal(capsys, "flash")
    StandIn(monkeypatch, files=MINE).disk.mark = lambda path: (0, 0)
    assert "damaged on its way" in refusal(capsys, "flash")
