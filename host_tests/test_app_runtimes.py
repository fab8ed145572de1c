"""The application on unix MicroPython and on the emulated Pico."""

import filecmp
import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest
import serial

from link_support import SMALL, frame_at, index_of, told
from onnorm.config.settings import resolve
from onnorm_host.cli import main
from onnorm_host.deploy import build
from onnorm_host.deploy.files import BOOT, adafruit_driver
from onnorm_host.errors import UserError
from onnorm_host.link import connect
from onnorm_host.link.session import Data, Gap, Session, Start
from onnorm_host.sim import Playback
from support import MICROPYTHON, ROOT, run_micropython

NUMBERED = Playback([count for index in range(50000) for count in frame_at(index)])
BUSY = {"rate_hz": 833, "window": 32, "hop": 5, "features": ["sample", "min", "max", "50Hz"]}
LOCKED = """
import gc, micropython, sys
from onnorm.app.application import Application
from onnorm_host.sim import Bus, Chip, Clock

class Port:
    grain, heard = 64, 0
    commands = b"#onnorm rA"
    def send(self, buffer, start, end):
        return start + sys.stdout.buffer.write(buffer, start, end - start)
    def receive(self):
        if self.heard == len(self.commands):
            return -1
        self.heard += 1
        return self.commands[self.heard - 1]

def source(index, out, chip):
    out[0], out[1] = index % 30000, index // 30000
    out[2], out[3] = 32767, index * 7919 % 60001

NEAR, AGAIN = 2**30 - 20, b"#onnorm p-#onnorm rB"
clock, port = Clock(NEAR - 1000), Port()
bus = Bus(Chip(clock, source))
settings = {{"board": {{}}, "config": {config!r}}}
app = Application(settings, port, bus=bus, clock=clock)
for word in range(1, 5):
    app.stream.header[word] = NEAR
app.step()
sampler = app.sampler
sampler.pipeline.gap(NEAR - 500)
sampler.sensor.counts[0] = sampler.sensor.clipped[2] = NEAR

def steady(frames):
    done = steps = 0
    micropython.heap_lock()
    while done < frames:
        app.sleep()
        app.step()
        done += sampler.count
        steps += 1
        if steps % 1000 == 50:
            clock.sleep_ms(400)  # an overrun
        if done >= frames - 200 and port.commands is not AGAIN:
            port.commands, port.heard = AGAIN, 0
    micropython.heap_unlock()
    gc.collect()
    return gc.mem_alloc()

steady(0)
before, after = steady(0), steady({frames})
assert app.sampler is sampler
print(after - before, file=sys.stderr)
"""


@pytest.mark.parametrize("frames", [20000, pytest.param(10**7, marks=pytest.mark.soak)])
def test_the_loop_runs_with_the_heap_locked_through_commands_overruns_and_wraps(frames):
    run_micropython("")  # skips without it
    session, index, row_frame, seen, gaps = Session(record=True), None, None, 0, 0
    session.token = ord("A")
    with subprocess.Popen(
        [MICROPYTHON, "-X", "heapsize=1M", "-c", LOCKED.format(config=BUSY, frames=frames)],
        env={"MICROPYPATH": f"{ROOT / 'firmware'}:{ROOT / 'tools'}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as board:
        while data := board.stdout.read(1 << 16):
            for event in session.feed(data):
                if isinstance(event, Start):
                    row_frame, session.token = None, ord("B")
                elif isinstance(event, Gap):
                    index, row_frame, gaps = None, None, gaps + 1
                elif isinstance(event, Data):
                    indices = event.frames[:, :2] @ [1, 30000]
                    assert set(np.diff(indices, prepend=index or indices[0] - 1)) == {1}
                    index, seen = indices[-1], seen + len(indices)
                    for frame in event.rows[:, 0].tolist():
                        assert row_frame is None or frame == (row_frame + BUSY["hop"]) % 2**30
                        row_frame = frame
        growth = board.stderr.read().decode().strip()
    print(f"{seen} frames in order, {gaps} overruns marked, heap growth {growth} bytes")
    assert growth == "0" and seen >= frames and gaps >= frames // 20000
    assert set(+session.losses) == {"frames"} and session.clipped["az"] > frames - 1000


EARLY_CTRL_C = """
import sys, time
from onnorm.app.ports import Console
port = Console(time)
try:
    for _ in range(3):
        print(port.receive())
except KeyboardInterrupt:
    print("stopped", sys.stdin.buffer.read(1))
"""


def test_a_ctrl_c_that_waited_in_the_input_gets_through_and_leaves_the_rest_to_the_repl():
    run_micropython("")  # skips without it
    reader, writer = os.pipe()
    os.write(writer, b"\r\x03\x01")  # as mpremote begins
    os.close(writer)
    with open(reader, "rb") as typed:
        printed = subprocess.check_output(
            [MICROPYTHON, "-c", EARLY_CTRL_C],
            stdin=typed,
            env={"MICROPYPATH": str(ROOT / "firmware")},
        )
    assert printed.split() == [b"13", b"stopped", rb"b'\x01'"]


ASYNC = """
import sys
sys.path += [{tools!r}, ".frozen"]
import asyncio
from onnorm.app import Rows
from onnorm_host.sim import Bus, Chip, Clock

clock, turns = Clock(), []

async def other():
    while True:
        turns.append(clock.sleep_ms(20))
        await asyncio.sleep_ms(20)

async def main():
    asyncio.create_task(other())
    settings = {{"board": {{}}, "config": {config!r}}}
    with Rows(settings=settings, bus=Bus(Chip(clock)), clock=clock) as rows:
        async for row in rows:
            print(row[0], len(row), len(turns))
            if row[0] > 20:
                break

asyncio.run(main())
"""


def test_a_program_takes_rows_under_micropythons_asyncio():
    code = ASYNC.format(tools=str(ROOT / "tools"), config=SMALL)
    frames, widths, turns = np.loadtxt(run_micropython(code).splitlines()).T
    assert frames.tolist() == list(range(7, 23, 3)) and set(widths) == {20}
    assert turns[-1] > turns[0]


def flashed(config, arch="armv6m", **settings):
    board = {"name": "pico", "i2c": 0, "sda": 4, "scl": 5, "i2c_hz": 400000}
    settings = {"format": 1, "board": board, "config": resolve(config), **settings}
    program = "from onnorm.app import main; main()"
    return {**build(arch), "onnorm.json": json.dumps(settings), "main.py": program}


def gather(board, enough):
    events, deadline = [], time.monotonic() + 200
    while not enough(events):
        assert time.monotonic() < deadline, told(events)
        events += board.poll()
    return events


def frames_in(events):
    return [frame for event in events if isinstance(event, Data) for frame in event.frames]


ON_A_PICO = """
import micropython, time
from onnorm.app import Rows
from onnorm.app.ports import open_port
port = open_port(time)
port.send = lambda buffer, start, end, send=port.send: send(ENDS, 0, 64) and end
ENDS, rows = bytearray(b"\\r" * 64), Rows(port=port)
stream, sampler = rows.stream, rows.sampler
stream.obey(sampler, ord("r"), 65)
sampler.pipeline.gap(2**30 - 20)
for word in range(1, 5):
    stream.header[word] = 2**30 - 5
done, seen = StopIteration(), [0]
def on_row(row):
    row.frame + row.ready + row.word("az_max") % 9 + row[3] % 9
    rows.pipeline.frame % 9 + rows.status.to_learn + rows.status.clipped("az") + rows.status.online
    seen[0] += 1
    if seen[0] == 100:
        time.sleep_ms(400)
    if seen[0] > 120 and rows.status.lost:
        micropython.heap_unlock()
        raise done
def steady():
    micropython.heap_lock()
    rows.run(on_row, abs)
try:
    steady()
except StopIteration:
    print(rows.sampler is sampler, rows.status.overruns, stream.header[1] < 99)
"""


def test_no_allocation_with_32_bit_integers(emulated):
    files = {**flashed(BUSY), "main.py": ""}
    with emulated(files=files) as pico:
        assert pico.run(ON_A_PICO).split() == ["True", "1", "True"]


@pytest.mark.soak
def test_a_pico_outlasts_a_stalled_host_and_yields_to_mpremote(emulated):
    files = flashed({**SMALL, "hop": 1, "rate_hz": 208}, watchdog_s=1)
    with emulated(files=files, play=NUMBERED) as pico:
        with connect(pico.port) as board:
            pause = 5
            while not board.losses:  # until the buffers on the way have filled
                time.sleep(pause)
                pause, end = 2 * pause, board.session.heard + 100
                gather(board, lambda _, end=end: board.session.heard > end or board.losses)
            assert set(board.losses) == {"rows"} and board.status.overruns == 0
        with connect(pico.port, record=True) as board:
            frames = frames_in(gather(board, lambda events: len(frames_in(events)) > 50))
            first = index_of(frames[0])
            assert [index_of(frame) for frame in frames] == list(range(first, first + len(frames)))
        code = "import time; time.sleep(2); print(6 * 7)"  # outlasts the watchdog's second
        mpremote = [sys.executable, "-m", "mpremote", "connect", pico.port, "exec", code]
        assert subprocess.check_output(mpremote, timeout=200).strip() == b"42"
        with connect(pico.port) as board:
            assert next(board)["frame"] >= 7


HANGS_ONCE = """
import machine, time
from onnorm.app import main
from onnorm.app.sampler import Sampler
def step(self, step=Sampler.step):
    learned = self.keeper.note and self.pipeline.frame > 200
    while learned and machine.reset_cause() != machine.WDT_RESET:
        time.sleep(1)
    return step(self)
Sampler.step = step
main()
"""


@pytest.mark.soak
def test_a_pico_keeps_its_baseline_through_a_watchdog_reset_and_a_power_cut(emulated):
    config = {**SMALL, "channels": ["az"], "policy": "learn", "learn_s": 1.5}
    files = {**flashed(config, watchdog_s=1), "main.py": HANGS_ONCE}
    with emulated(files=files) as pico, connect(pico.port) as board:
        gather(board, lambda _: board.info["note"] == "the baseline is learned and stored")
        learned = board.info["config"]["constants"]
        gather(board, lambda _: board.losses["board restarts"] == 1)
        assert board.pipeline.config["constants"] == learned
        pico.reset()
        gather(board, lambda _: board.losses["board restarts"] == 2)
        assert board.pipeline.config["constants"] == learned and next(board)["ready"]


@pytest.mark.soak
def test_circuitpython_keeps_its_baseline_and_stops_its_watchdog_for_ctrl_c(emulated):
    config = {**SMALL, "channels": ["az"], "policy": "learn", "learn_s": 1}
    files = {**flashed(config, None, watchdog_s=2), **adafruit_driver(), "boot.py": BOOT}
    with emulated("circuitpython", files=files) as pico:
        with connect(pico.port, timeout=600) as board:
            gather(board, lambda _: board.info["note"] == "the baseline is learned and stored")
            learned = board.info["config"]["constants"]
            pico.reset()
            gather(board, lambda _: board.losses["board restarts"])
            assert board.pipeline.config["constants"] == learned
        assert pico.run("import time; time.sleep(3); print(6 * 7)", fresh=False).strip() == "42"


@pytest.mark.soak
def test_a_pico_in_text_mode_prints_numbers(emulated):
    files = flashed({**SMALL, "scale": "none", "features": ["sample"]}, output="text")
    with (
        emulated(files=files, play=NUMBERED) as pico,
        serial.Serial(pico.port, timeout=120) as port,
    ):
        rows = [port.readline().split(b",") for _ in range(8)][3:]
    indices = [index_of([float(value) for value in row]) for row in rows]
    assert indices == list(range(indices[0], indices[0] + 15, 3)) and len(rows[0]) == 6


@pytest.mark.soak
def test_a_config_too_large_for_a_pico(emulated):
    files = flashed({"window": 4096, "hop": 1, "features": ["min", "max", "spectrum"]})
    with emulated(files=files) as pico, pytest.raises(UserError, match="too large for the board"):
        connect(pico.port)


@pytest.mark.soak
def test_a_picos_detector_records_while_it_learns_and_replays_to_its_rows(
    emulated, tmp_path, capsys
):
    rows, raw, again = (str(tmp_path / name) for name in ("rows.csv", "raw.csv", "again.csv"))
    with emulated(files=flashed("vibration", log="trend")) as pico:
        with connect(pico.port, timeout=300) as board:
            next(board)
            left = board.status.to_learn
        assert (
            main(["stream", "--port", pico.port, "--rows", "4", "-o", rows, "--record", raw]) == 0
        )
        assert "no losses" in capsys.readouterr().err
        with connect(pico.port) as board:
            next(board)
            assert board.status.to_learn <= left - 5
    assert main(["replay", raw, "-o", again]) == 0 and filecmp.cmp(rows, again, shallow=False)
