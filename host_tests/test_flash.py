"""What `onnorm flash` finds, refuses and keeps. test_main_job.py runs it on real firmware."""

import json
import os
from array import array
from math import cos, pi, sin
from types import SimpleNamespace

import pytest

from board_support import CIRCUITPYTHON, MINE, PICO, StandIn, command, refusal, self_test
from onnorm import Pipeline
from onnorm.config.presets import PRESETS
from onnorm.config.settings import resolve
from onnorm_host.deploy import agreement, budget, files, library, ports, target
from onnorm_host.deploy.repl import BoardError, Lost, Repl
from onnorm_host.errors import UserError
from onnorm_host.link.wire import link_load

ESP32 = {"machine": "Generic ESP32 module with ESP32", "arch": 10}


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


def felt(*waves, turns_hz=0):
    """Gravity, turning about x, and sines of (g, Hz) along z."""

    def motion(index, out, chip):
        at = 2 * pi * index * chip.period_ps / 1e12
        z = cos(turns_hz * at) + sum(g * sin(hz * at) for g, hz in waves)
        out[:] = [
            round(g * 32787 / chip.accel_range_g) for g in (0, sin(turns_hz * at), z, 0, 0, 0)
        ]

    return motion


@pytest.mark.parametrize("model", ["lsm6dsox", "lsm6dso32"])
@pytest.mark.parametrize("waves", [[], [(0.1, 50)], [(0.1, 2)], [(2, 49), (1, 120)]])
def test_mean_gravity_tells_the_twins_apart(monkeypatch, capsys, model, waves):
    board = StandIn(monkeypatch, sensors={(4, 0x6A): model})
    board.motion = felt(*waves)
    assert f" {model.upper()} at" in command(capsys, "flash")[1]
    assert (board.settings["board"]["chip"] or "lsm6dsox") == model


@pytest.mark.parametrize("model", ["lsm6dsox", "lsm6dso32"])
@pytest.mark.parametrize("turns_hz", [0.65, 3])  # the first halves the mean
def test_a_turning_twin_is_asked_for_once(monkeypatch, capsys, model, turns_hz):
    board = StandIn(monkeypatch, sensors={(4, 0x6A): model})
    board.motion = felt(turns_hz=turns_hz)
    assert "lsm6dsox, lsm6dso32; give --chip" in refusal(capsys, "flash")
    assert not board.disk.files
    for options in (["--chip", model.upper()], []):
        assert f" {model.upper()} at" in command(capsys, "flash", *options)[1]


def test_a_swapped_twin_is_noticed_unless_the_user_insists(monkeypatch, capsys):
    board = StandIn(monkeypatch)
    assert "flash --chip lsm6dsox" in command(capsys, "flash", "--chip", "lsm6dso32")[2]
    assert board.settings["board"]["chip"] == "lsm6dso32"
    assert "LSM6DSOX at" in command(capsys, "flash")[1]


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


def test_ports_as_windows_and_macos_name_them(monkeypatch):
    plug(monkeypatch, ("COM3", 0x239A, "E6", "1-2.4:x.2"), ("COM7", 0x239A, "E6", None))
    assert (ports.find_port(), ports.find_port(data=True)) == ("COM7", "COM3")
    plug(monkeypatch, *((f"/dev/cu.usbmodem110{n}", 0x239A, "E6", "1-1") for n in (3, 1)))
    monkeypatch.setattr(os.path, "exists", lambda path: path.startswith("/dev/"))
    assert ports.find_port("/dev/tty.usbmodem1101", data=True) == "/dev/cu.usbmodem1103"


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
    assert board.disk.files == MINE and board.left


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
        (ESP32, {"rate_hz": 833, "hop": 2}, "11,520; set hop to 11 or more", {"hop": 11}),
        (ESP32, {"rate_hz": 833, "hop": 2}, "set rate_hz to 104", {"rate_hz": 104}),
    ],
)
def test_what_does_not_fit_is_refused_with_what_would(
    monkeypatch, capsys, config, facts, asked, words, mended
):
    board = StandIn(monkeypatch, **facts, sensors={(4, 106): "lsm6dsox", (19, 106): "lsm6dsox"})
    assert words in refusal(capsys, "flash", *config(**asked))
    assert not board.disk.files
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
    assert held.pop(library.RECEIPT) and held == MINE | board.build("armv6m")


def test_a_bare_memory_error_is_recognised():
    assert BoardError("Traceback:\nMemoryError: \n", "").kind == "MemoryError"


def test_a_uart_is_not_filled(monkeypatch, capsys, config):
    StandIn(monkeypatch, **ESP32, sensors={(19, 106): "lsm6dsox"})
    assert 0.9 < link_load(20, 8, 833 * 1.02) / 11520 < 1  # where an ESP32 loses rows
    assert "set hop to" in refusal(capsys, "flash", *config(rate_hz=833, hop=8))


def test_a_plain_flash_keeps_config_options_and_baseline(monkeypatch, capsys, tmp_path):
    board = StandIn(monkeypatch, "Widget", sensors={(6, 106): "lsm6ds33", (6, 107): "lsm6ds33"})
    (tmp_path / "widget.json").write_text('{"sda": 6, "scl": 7}')
    stated = "--config vibration --text --watchdog 4 --compiler viper --chip lsm6ds3 --address 0x6b"
    command(capsys, "flash", "--board", tmp_path / "widget.json", *stated.split())
    first = board.settings | {"from_a_later_release": [1]}
    board.disk.files |= {"onnorm.json": json.dumps(first).encode(), "onnorm.baseline": b"learned"}
    board.compiler = None
    assert "keeps its config" in command(capsys, "flash")[2]
    assert board.settings == first and first["config"] == resolve("vibration")
    assert board.disk.files["onnorm.baseline"] == b"learned" and board.compiler == "viper"

    command(capsys, "flash", "--config", "motion", "--no-text", "--compiler", "auto")
    assert board.settings == first | {"config": resolve({}), "output": "binary", "compiler": None}


def test_a_plain_flash_keeps_the_users_program(monkeypatch, capsys, tmp_path):
    board = StandIn(monkeypatch, files={"main.py": b"first"})

    def runs(*options):
        assert command(capsys, "flash", *options)[0] == 0
        return board.disk.files["main.py"]

    (tmp_path / "mine.py").write_bytes(b"second")
    assert runs("--no-main") == runs() == b"first"
    assert runs("--main", tmp_path / "mine.py") == runs() == b"second"
    assert runs("--stream") == runs() == files.MAIN
    assert (runs("--restore"), runs()) == (b"second", files.MAIN)
    board.disk.files["main.py"] = b"edited on the board"
    assert runs() == b"edited on the board"


@pytest.mark.parametrize(
    "options, words",
    [
        ("--restore --config vibration", "--restore has no use for --config"),
        ("--package-only --watchdog 0", "--package-only has no use for --watchdog"),
        ("--watchdog nan", "give 2 to 8"),
        ("--drive nowhere", "no boot_out.txt"),
        ("--main nowhere.py", "nowhere.py"),
    ],
)
def test_options_are_checked_before_the_board_is_stopped(monkeypatch, capsys, options, words):
    board = StandIn(monkeypatch)
    assert words in refusal(capsys, "flash", *options.split()) and not board.left


@pytest.mark.parametrize("facts", [{}, CIRCUITPYTHON], ids=["micropython", "circuitpython"])
@pytest.mark.parametrize("fault", ["differs", "raises"])
@pytest.mark.parametrize("window", [128, 16], ids=["users", "common"])
def test_a_build_that_fails_its_self_test_is_not_kept(monkeypatch, capsys, facts, fault, window):
    board = StandIn(monkeypatch, files=MINE, **facts)
    command(capsys, "flash")
    before = dict(board.disk.files)

    def faulty(text, frames, _):
        rows, crc = self_test(text, frames)
        if json.loads(text)["window"] == window and fault == "raises":
            raise BoardError("TypeError: no", "")
        return rows, crc ^ (json.loads(text)["window"] == window)

    board.defined["self_test"] = faulty
    newer = {path.replace("pipeline", "engine/plan"): b"bad" for path in board.build(board.built)}
    monkeypatch.setattr(target, "build", lambda *_, **__: newer)
    line = refusal(capsys, "flash", "--text")
    assert "keeps what it had" in line and ("--compiler viper" in line) == (not facts)
    assert json.loads(board.disk.files.pop(library.RECEIPT)) == json.loads(
        before.pop(library.RECEIPT)
    )
    assert board.disk.files == before and board.left


def test_a_build_that_crashes_the_board_is_not_kept(monkeypatch, capsys):
    def crash(*_):
        raise Lost("stopped answering")

    board = StandIn(monkeypatch, files=MINE)
    board.defined["self_test"] = crash
    for options in ([], ["--package-only"]):
        assert "replug it, then flash with --compiler viper" in refusal(capsys, "flash", *options)
    assert board.disk.files == MINE


@pytest.mark.parametrize("preset", PRESETS)
def test_the_self_test_gets_past_the_warm_up(preset):
    hurried = agreement.hurried(resolve({"preset": preset, "warmup": 10_000}))
    pipeline = Pipeline(hurried)
    count = (hurried["window"] + 4 * hurried["hop"]) * len(hurried["channels"])
    assert pipeline.transform(array("h", (at * at % 997 for at in range(count))))[-1][1]
