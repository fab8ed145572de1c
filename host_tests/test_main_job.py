"""The commands, on the official firmware of an emulated Pico."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
import serial

from board_support import Cut, command, refusal
from onnorm.config.settings import resolve
from onnorm_host.deploy import build, files, library, target
from onnorm_host.deploy.install import Job, flash
from onnorm_host.deploy.repl import Repl
from onnorm_host.link import connect
from onnorm_host.recording.options import FileOptions
from onnorm_host.recording.playback import playback
from onnorm_host.recording.reader import Recording
from onnorm_host.sim import Playback
from support import real_data

ONNORM = Path(sys.executable).with_name("onnorm")
AT_REST = Playback([0, 0, 2049, 0, 0, 0])
MY_MAIN = "open('ran', 'a').write('.')\nwhile True:\n    __import__('time').sleep(1)\n"


@contextmanager
def emulate(*options):
    """`onnorm emulate`, which gives its port and must end cleanly when it is told to."""
    with subprocess.Popen([ONNORM, "emulate", *options], stdout=subprocess.PIPE, text=True) as run:
        try:
            yield run.stdout.readline().strip()
        finally:
            run.terminate()
    assert run.returncode == 0


def frames_of(path):
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return [tuple(map(int, line.split(","))) for line in lines[1:]]


def record_and_replay(capsys, port, folder, count):
    """Stream so many rows with no loss, and replay them. Returns the recording's frames."""
    rows, raw, again = (folder / name for name in ("rows.csv", "raw.csv", "again.csv"))
    options = ("--rows", count, "-o", rows, "--record", raw, "--timeout", 300)
    status, _, told = command(capsys, "stream", "--port", port, *options)
    assert status == 0 and "no loss" in told, told
    assert command(capsys, "replay", raw, "-o", again)[0] == 0
    assert again.read_bytes() == rows.read_bytes()
    cells = [line.split(",") for line in rows.read_text().splitlines()[1:]]
    assert [int(row[0]) for row in cells] == list(range(127, 127 + 32 * count, 32))
    assert cells[-1][1] == "1" and len(set(cells[-1])) > 15
    return frames_of(raw)


def is_played_from(frames, played):
    starts = [at for at, frame in enumerate(played) if frame == frames[0]]
    looped = played * (2 + len(frames) // len(played))
    return any(looped[at : at + len(frames)] == frames for at in starts)


def test_emulate_flash_stream_replay(emulated, capsys, tmp_path):
    emulated()
    motion = tmp_path / "motion.csv"
    command(capsys, "stream", "--simulate", "--rows", 20, "--record", motion)
    with emulate("--play", motion) as port:
        status, printed, _ = command(capsys, "flash", "--port", port)
        assert status == 0 and "MicroPython" in printed and "LSM6DSOX at 0x6A, 104.17 Hz" in printed
        assert is_played_from(record_and_replay(capsys, port, tmp_path, 8), frames_of(motion))


@pytest.mark.soak
def test_a_real_serve_goes_through_whole(emulated, capsys, tmp_path):
    emulated()
    serve = real_data("lsm6dsox-tennis/serve.txt")
    cells = [line.split() for line in serve.read_text().splitlines()[1:]]
    counts = [tuple(map(int, row[1:4] + row[7:10])) for row in cells]
    with emulate("--play", serve) as port:
        assert command(capsys, "flash", "--port", port)[0] == 0
        frames = record_and_replay(capsys, port, tmp_path, 120)
    assert len(frames) > len(counts) and is_played_from(frames, counts)


@pytest.mark.soak
def test_circuitpython_streams_what_replay_gives(emulated, capsys, tmp_path):
    board = {"name": "pico", "i2c": 0, "sda": 4, "scl": 5, "i2c_hz": 400_000}
    flashed = {**build(None), **files.adafruit_driver(), "boot.py": files.BOOT}
    flashed["code.py"] = files.MAIN
    flashed[files.SETTINGS] = json.dumps({"format": 1, "board": board, "config": resolve({})})
    with emulated("circuitpython", files=flashed) as pico:
        record_and_replay(capsys, pico.port, tmp_path, 3)
        with connect(pico.port) as board:
            pico.unplug_sensor(50)  # the driver frees the bus by CircuitPython's own pins
            while not board.losses["frames"]:
                board.poll()
            assert 25 < board.losses["frames"] < 100


@pytest.mark.soak
def test_circuitpython_from_blank(emulated, capsys, tmp_path):
    emulated("circuitpython")
    with emulate("--image", "circuitpython", "--chip", "ism330dhcx") as port:
        assert "ISM330DHCX" in command(capsys, "flash", "--port", port)[1]
        record_and_replay(capsys, port, tmp_path, 12)
        status, printed, _ = command(capsys, "doctor", "--port", port)
        assert status == 0 and printed.count("ok ") == 8, printed


@pytest.mark.soak
def test_a_flash_that_is_cut_off_loses_nothing(emulated, capsys, monkeypatch):
    stale = {"lib/onnorm/pipeline.py": "raise SystemExit", "lib/onnorm/sensor/bus.mpy": "old"}
    with emulated(files={**build("armv6m"), **stale, "main.py": MY_MAIN}, play=AT_REST) as pico:
        run = Repl.run

        def cut_off(moment, harm):
            def interrupted(repl, code, timeout=None):
                if moment not in code:
                    return run(repl, code, timeout)
                harm(repl, code)
                raise Cut

            with monkeypatch.context() as patch, pytest.raises(Cut):
                patch.setattr(Repl, "run", interrupted)
                patch.setattr(Repl, "leave", lambda *_, **__: None)
                patch.setattr(Repl, "__exit__", lambda repl, *_: repl.serial.close())
                flash(Job(resolve({}), pico.port))

        def host_dies_in_mid_paste(repl, code):
            repl.serial.write(b"\x05A\x01" + code[:90].encode())

        def power_fails_with_the_file_open(repl, code):
            run(repl, code)
            pico.reset()

        def host_dies_while_the_board_imports(repl, code):
            repl.exec_raw_no_follow(code)
            repl.read_until(1, b"\x18")

        cut_off("from onnorm import", host_dies_while_the_board_imports)
        cut_off("copy('", host_dies_in_mid_paste)
        cut_off("w(b", power_fails_with_the_file_open)
        status, _, told = command(capsys, "flash", "--port", pico.port)
        assert status == 0 and "main.py.saved1" in told
        assert command(capsys, "flash", "--port", pico.port, "--restore")[0] == 0
        assert pico.run("print(open('main.py').read(), end='')") == MY_MAIN


@pytest.mark.soak
def test_a_missing_sensor_and_configs_too_large_or_too_slow(emulated, capsys, tmp_path):
    large = tmp_path / "large.json"
    large.write_text('{"window": 4096, "features": ["min", "max", "p50"]}')
    with emulated(files=build("armv6m")) as pico:
        pico.unplug_sensor()
        assert "no sensor answers at 0x6A or 0x6B" in refusal(capsys, "flash", "--port", pico.port)
        pico.plug_sensor()
        line = refusal(capsys, "flash", "--port", pico.port, "--config", large)
        assert "too large for the board's RAM; a window of" in line
        large.write_text('{"rate_hz": 1667, "window": 16, "hop": 1, "features": ["p50", "skew"]}')
        line = refusal(capsys, "flash", "--port", pico.port, "--config", large)
        assert "not 1667; set rate_hz to" in line


def test_a_program_that_hides_print_is_still_reached(pico):
    pico.run("print = None")
    assert pico.run("print(1)") == "1\n"


def test_the_prompt_needs_no_english_and_no_change_of_port_settings(pico, monkeypatch):
    read = serial.Serial.read
    monkeypatch.setattr(serial.Serial, "read", lambda *call: read(*call).replace(b"f", b"?"))
    repl = Repl(pico.port)
    monkeypatch.setattr(repl.serial, "_reconfigure_port", pytest.fail)
    began = time.monotonic()
    with repl:
        assert repl.run("print('soft reboot')") == "so?t reboot\n"
        repl.leave()
    assert time.monotonic() - began < repl.patience  # no wait ran out


@pytest.mark.soak
@pytest.mark.parametrize("fault", ["rows[0] += 1", "__import__('machine').reset()"])
def test_a_bad_build_never_reaches_the_board(emulated, capsys, monkeypatch, fault):
    sound = build("armv6m")
    bad = {path.replace("onnorm/pipeline.", "onnorm/sound."): data for path, data in sound.items()}
    bad["lib/onnorm/pipeline.py"] = (
        "from .sound import Pipeline as Sound\nclass Pipeline(Sound):\n def feed(self, *call):\n"
        f"  made, rows = super().feed(*call), self.rows\n  {fault}\n  return made\n"
    ).encode()
    monkeypatch.setattr(target, "build", lambda *_, **__: bad)
    monkeypatch.setattr(target, "Repl", lambda port: Repl(port, patience=15))
    with emulated(files={**sound, "main.py": "mine = 1"}) as pico:
        line = refusal(capsys, "flash", "--port", pico.port)
        assert ("other integers" if "rows" in fault else "crashed") in line
        assert "keeps what it had" in line and "--compiler viper" in line
        with target.connect(pico.port) as board:
            disk = board.writable_disk()
            assert library.survey(disk, sound).holds(sound)
            assert sorted(disk.entries()) == ["lib", "main.py"]


@pytest.mark.soak
def test_doctor(emulated, capsys):
    sensor = {"model": "lsm6ds3trc", "address": 0x6B, "trim": 20}
    with emulated(files=build("armv6m"), play=AT_REST, sensor=sensor) as pico:
        status, printed, _ = command(capsys, "doctor", "--port", pico.port)
    found = {line.split()[1]: line for line in printed.splitlines() if line.startswith("ok")}
    assert status == 0 and len(found) == 8, printed
    assert "LSM6DS3TRC at 0x6B, gravity 1.00 g" in found["chip"]
    assert float(found["rate"].split()[2]) == pytest.approx(104 * 1.03, rel=0.002)
    assert "equal this computer's" in found["self-test"]


def test_emulate_names_what_it_cannot_use(capsys, tmp_path):
    image = tmp_path / "firmware.uf2"
    assert "no firmware image" in refusal(capsys, "emulate", "--image", image)
    image.write_text("<html>Not found</html>")
    assert "not a whole UF2 file" in refusal(capsys, "emulate", "--image", image)
    assert "is not a file" in refusal(capsys, "emulate", "--play", tmp_path / "none.csv")
    assert "add --play" in refusal(capsys, "emulate", "--units", "g")


def test_a_played_recording_is_the_same_motion_at_any_range(tmp_path):
    (tmp_path / "tilt.csv").write_text("ax,ay,az,gx,gy,gz\n" + "0,0,8192,0,0,400\n" * 9)
    options = FileOptions(units="counts,counts", rate=104)
    play, out = playback(Recording(tmp_path / "tilt.csv", {"accel_range_g": 4}, options)), [0] * 6
    for accel_g, gyro_dps, counts in [(4, 2000, (8192, 400)), (16, 500, (2048, 1600))]:
        play(0, out, SimpleNamespace(accel_range_g=accel_g, gyro_range_dps=gyro_dps))
        assert (out[2], out[5]) == counts


@pytest.mark.soak
def test_boot_py_may_finish_but_need_not(emulated):
    with emulated() as pico, Repl(pico.port, patience=24) as repl:
        for rest, finished in (("sleep(0.3)", True), ("sleep(9999)", False)):
            boot = f"from time import sleep; done = False; {rest}; done = True"
            repl.run(f"with open('boot.py', 'w') as file: file.write({boot!r})")
            repl.soft_reset()
            assert repl.value("done") is finished
