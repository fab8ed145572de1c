"""Each kind of sensor from `flash` to `replay`, on the official firmware of an emulated Pico."""

import json
import re

import numpy as np
import pytest

from board_support import command
from onnorm_host.bench import application
from onnorm_host.deploy import build
from onnorm_host.link import connect
from onnorm_host.sim import MODELS, Playback
from support import ROOT, real_data

pytestmark = pytest.mark.soak


def stream_and_replay(capsys, port, folder, count):
    """The rows of a recording that lost nothing, and that replays to the same bytes.

    A source without a FIFO may miss a frame before the first, while the board answers the host.
    """
    rows, raw, again = (folder / name for name in ("rows.csv", "raw.csv", "again.csv"))
    options = ("--rows", count, "-o", rows, "--record", raw, "--timeout", 600)
    status, _, told = command(capsys, "stream", "--port", port, *options)
    gaps = re.findall(r"at frame (\d+): read too late", told)
    assert status == 0 and ("no loss" in told or gaps == ["0"]), told
    assert command(capsys, "replay", raw, "-o", again)[0] == 0
    assert again.read_bytes() == rows.read_bytes()
    return np.genfromtxt(rows, delimiter=",", names=True)


def flash_and_check(capsys, port, *options):
    """What `flash` and `doctor` print."""
    status, flashed, told = command(capsys, "flash", "--port", port, *options)
    assert status == 0, told
    status, checked, told = command(capsys, "doctor", "--port", port)
    assert status == 0, checked + told
    return flashed + checked


def test_an_mpu6050(emulated, capsys, tmp_path):
    with emulated(files=build("armv6m"), sensor={"model": "mpu6050", "trim": 10}) as pico:
        assert flash_and_check(capsys, pico.port).count("MPU6050 at 0x68, ") == 2
        rows = stream_and_replay(capsys, pico.port, tmp_path, 6)
    assert rows["ready"][-1] and len(set(rows[-1])) > 15


def test_an_lsm6ds_on_spi(emulated, capsys, tmp_path):
    with emulated(files=build("armv6m"), sensor={"model": "lsm6ds3trc"}) as pico:
        assert flash_and_check(capsys, pico.port, "--board", "pico-spi").count("TRC on SPI") == 2
        assert stream_and_replay(capsys, pico.port, tmp_path, 3)["ready"][-1]


def test_the_current_clamp(emulated, capsys, tmp_path):
    """The emulated ADC reads 0, so a sawtooth from another file of the user's is added to it."""
    example = ROOT / "examples" / "current_clamp.py"
    source, config = tmp_path / "clamp.py", tmp_path / "clamp.json"
    source.write_text("from mains import hum\n" + example.read_text().replace("32768", "hum()"))
    settings = json.loads(example.with_suffix(".json").read_text())
    config.write_text(json.dumps({**settings, "scale": "none"}))
    mains = "import time\nhum = lambda: time.ticks_us() % 20_000 // 10\n"
    with emulated(files={**build("armv6m"), "mains.py": mains}) as pico:
        printed = flash_and_check(capsys, pico.port, "--source", source, "--config", config)
        rows = stream_and_replay(capsys, pico.port, tmp_path, 4)
    assert "CurrentClamp, 200.00 Hz" in printed
    # Four samples a period, 500 counts apart, as long as each is taken on time
    assert rows["current_50Hz"] == pytest.approx([500 * 2**0.5] * 4, rel=0.03)


@pytest.mark.parametrize("board, chip", [("pico-spi", "lsm6ds3trc"), ("pico", "mpu6050")])
def test_circuitpython_has_the_same_sensors(emulated, board, chip):
    emulated("circuitpython")
    rig = application.Rig(board, chip, application.CIRCUITPYTHON)
    assert application.sustain({}, 2, True, rig).lossless


@pytest.mark.parametrize("chip", MODELS)
def test_every_chip_starts_within_a_second(emulated, chip):
    emulated()
    assert application.footprint(application.Rig(chip=chip)).started_ms < 1000


def test_the_board_itself_shows_a_bearings_fault(emulated):
    from scipy.signal import resample_poly

    emulated()
    in_g = np.loadtxt(real_data("bearing/outer_race_fault.csv"), skiprows=1)
    counts = np.round(resample_poly(in_g, 6667, 48828) / 0.000488).astype(int).tolist()
    bands = ["56-66Hz", "66-76Hz", "76-86Hz", "86-96Hz", "96-106Hz"]  # the fault's is 80.5 Hz
    config = {"channels": ["az"], "rate_hz": 6667, "window": 2048, "hop": 2048, "scale": "none"}
    config |= {"derived": ["e = envelope(az, 1500Hz)"], "features": bands, "keep": ["e_*"]}
    rig = application.Rig("pico-spi", play=Playback(counts, ["az"]))
    with rig.pico(config) as pico, connect(pico.port, timeout=600) as board:
        rows = [row for row, _ in zip(board, range(4), strict=False)]
        assert not board.losses
    levels = np.array([[row[f"e_{band}"] for band in bands] for row in rows])
    ratios = levels[:, 2] / np.delete(levels, 2, axis=1).max(axis=1)
    print("the fault's band over the largest other:", ratios.round(1))
    assert ratios.min() > 2
