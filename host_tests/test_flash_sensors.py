"""`flash` and `doctor` with an MPU6050, on SPI, and with a user's source, against a stand-in."""

import json
from functools import partial

import pytest

from board_support import StandIn, command, refusal
from onnorm.app.application import Application
from onnorm_host.deploy import doctor, trial
from onnorm_host.sim import Clock

SOUND = {"rate": "100.00", "frames": 300, "micros": 3_000_000, "busy": 400_000, "counts": [0] * 5}
SOURCE = """
from onnorm.sensor.source import Source

class Cell(Source):
    channels = ("load",)

    def read(self, frame):
        frame[0] = 7
"""


@pytest.fixture
def config(tmp_path):
    def write(**settings):
        (tmp_path / "config.json").write_text(json.dumps(settings))
        return tmp_path / "config.json"

    return write


def stand_in(monkeypatch, sensors):
    board = StandIn(monkeypatch, sensors=sensors)
    monkeypatch.setattr(doctor, "PromptDisk", lambda repl: board.disk)
    board.defined |= {"run_for": lambda *_: SOUND, "pulled_up": lambda pin: True}
    return board


@pytest.mark.parametrize("model, address", [("mpu6050", 0x68), ("mpu9250", 0x69)])
def test_an_mpu_is_found_by_itself(monkeypatch, capsys, model, address):
    stand_in(monkeypatch, {(4, address): model})
    for name in ("flash", "doctor"):
        status, printed, _ = command(capsys, name)
        assert status == 0 and f"{model.upper()} at 0x{address:X}" in printed
    assert "gravity 1.00 g" in printed


def test_a_preset_takes_the_rate_of_a_chip_that_lacks_its_own(monkeypatch, capsys, config):
    board = stand_in(monkeypatch, {(4, 0x68): "mpu6050"})
    status, _, told = command(capsys, "flash", "--config", "vibration", "--chip", "mpu6050")
    assert status == 0 and board.settings["config"]["rate_hz"] == 1000
    assert "rate_hz is 1000" in told and "cuts off at 260 Hz" in told
    assert "500, 1000" in refusal(capsys, "flash", "--config", config(rate_hz=833))


@pytest.mark.parametrize(
    "settings",
    [
        {"features": ["std", "500-800Hz"]},
        {"features": ["30000rpm"]},
        {"derived": ["e = envelope(az, 600Hz)"]},
    ],
)
def test_what_the_chips_filter_removes_is_refused(monkeypatch, capsys, config, settings):
    board = stand_in(monkeypatch, {(4, 0x6A): "lsm6ds3"})
    path = config(channels=["az"], rate_hz=1667, **settings)
    assert "cuts off at 400" in refusal(capsys, "flash", "--config", path)
    board.sensors = {(4, 0x6A): "lsm6dsox"}
    assert command(capsys, "flash", "--config", path)[0] == 0


def test_spi_carries_what_i2c_cannot(monkeypatch, capsys, config):
    board = stand_in(monkeypatch, {(4, 0x6A): "lsm6dsox", (17, None): "lsm6dsox"})
    path = config(rate_hz=6667, hop=128)
    assert "wire the sensor by SPI" in refusal(capsys, "flash", "--config", path)
    status, printed, _ = command(capsys, "flash", "--config", path, "--board", "pico-spi")
    assert status == 0 and "LSM6DSOX on SPI" in printed and board.settings["board"]["cs"] == 17
    assert "only by I2C" in refusal(capsys, "flash", "--chip", "mpu6500", "--config", "motion")
    assert "CS to GPIO 17, SPI at up to 10 MHz" in command(capsys, "doctor")[1]


def test_doctor_names_the_loose_spi_wire(monkeypatch, capsys):
    board = stand_in(monkeypatch, {(17, None): "lsm6dsox"})
    command(capsys, "flash", "--board", "pico-spi")
    board.defined["probe"] = lambda wiring: (
        trial.probe(wiring) if "spi_hz" in wiring else {"error": ""}
    )
    assert "set spi_hz to 1000000" in command(capsys, "doctor")[2]
    board.sensors = {}
    board.defined["probe"] = trial.probe
    status, printed, advice = command(capsys, "doctor")
    assert status == 1 and "leaves MISO" in printed and "MISO to GPIO 16" in advice
    board.defined["pulled_up"] = lambda pin: pin != 18
    assert "no pull-up on SCK" in command(capsys, "doctor")[1]


def test_half_of_an_spi_description_is_refused(capsys, config):
    path = config(spi=0, sck=18, mosi=19)
    assert "give it cs and miso too" in refusal(capsys, "flash", "--board", path)


@pytest.fixture
def with_source(monkeypatch, capsys, config, tmp_path):
    """A board that really runs its trial, and a call that flashes a source to it."""
    board, clock = stand_in(monkeypatch, {(4, 0x6A): "lsm6dsox"}), Clock()
    monkeypatch.setattr("onnorm.app.application.Application", partial(Application, clock=clock))
    monkeypatch.setattr("gc.mem_free", lambda: 50_000, raising=False)
    monkeypatch.setattr("gc.collect", lambda: 0)
    monkeypatch.setattr("time.sleep", lambda seconds: clock.sleep_us(int(1e6 * seconds)))
    board.defined["start"] = trial.start

    def flash(text, call=command, channels=("load",)):
        (tmp_path / "cell.py").write_text(text)
        path = config(channels=channels, rate_hz=200)
        return call(capsys, "flash", "--source", tmp_path / "cell.py", "--config", path)

    return board, flash


def test_a_source_is_installed_and_an_edited_one_is_kept(with_source, capsys):
    board, flash = with_source
    status, printed, _ = flash(SOURCE)
    assert status == 0 and "Cell, 200.00 Hz" in printed
    flash(SOURCE + "# second\n")
    board.disk.files["lib/onnorm_source.py"] += b"# mine"
    assert "onnorm_source.py.saved1" in flash(SOURCE)[2]
    assert board.disk.files["lib/onnorm_source.py"] == SOURCE.encode()
    assert board.disk.files["lib/onnorm_source.py.saved1"].endswith(b"# mine")
    assert "source     your own" in command(capsys, "doctor")[1]
    board.defined["start"] = board.start
    command(capsys, "flash", "--chip", "lsm6dsox", "--config", "motion")
    assert "source" not in board.settings["board"]


@pytest.mark.parametrize(
    "old, new, words",
    [
        ("class Cell(Source)", "class Cell", "0 subclasses of Source"),
        ("from onnorm", "import hx711\nfrom onnorm", "hx711"),
        ("= 7", "= 1 // 0", "ZeroDivisionError"),
        ("= 7", "= 7; __import__('time').sleep(0.012)", "use a lower rate_hz"),
        ('"load"', '"kg"', 'set them to ["kg"]'),
    ],
)
def test_a_faulty_source_changes_nothing(with_source, old, new, words):
    board, flash = with_source
    assert words in flash(SOURCE.replace(old, new), refusal) and not board.disk.files
