"""The application on unix MicroPython and on the emulated Pico."""

import json
import time

import pytest
import serial

from link_support import SMALL, frame_at, index_of, told
from onnorm.settings import resolve
from onnorm_host.deploy import build
from onnorm_host.errors import UserError
from onnorm_host.link import connect
from onnorm_host.link.session import Data
from onnorm_host.link.wire import Splitter
from onnorm_host.sim import Playback
from support import ROOT, run_micropython

NUMBERED = Playback([count for index in range(50000) for count in frame_at(index)])
BUSY = {"rate_hz": 833, "window": 32, "hop": 5, "features": ["sample", "min", "max", "50Hz"]}
LOCKED = """
import gc, micropython, sys
sys.path.append({tools!r})
from onnorm.app.sampler import Sampler
from onnorm.app.streamer import Streamer
from onnorm_host.sim import Bus, Chip, Clock

class Port:
    grain, sent, heard = 64, 0, 0
    commands = b"#onnorm rA#onnorm p-"
    kept = bytearray(8192)
    def send(self, buffer, start, end):
        if self.sent < 4096:
            for at in range(start, end):
                self.kept[self.sent + at - start] = buffer[at]
        self.sent += end - start
        return end
    def receive(self):
        if self.heard == len(self.commands):
            return -1
        self.heard += 1
        return self.commands[self.heard - 1]

def source(index, out, chip):
    out[0] = out[3] = index * 7919 % 65536 - 32768

NEAR = 2**30 - 500
clock, port = Clock(NEAR - 500), Port()
bus = Bus(Chip(clock, source))
settings = {{"board": {{}}, "config": {config!r}}}
streamer = Streamer(lambda: Sampler(settings, None, bus, clock), port, clock)
streamer.step()
sampler, port.heard = streamer.sampler, 0

def steady(frames):
    done = steps = 0
    micropython.heap_lock()
    while done < frames:
        streamer.step()
        done += sampler.count
        steps += 1
        if steps == 1:
            sampler.pipeline.gap(NEAR)
            for word in range(1, 5):
                streamer.words[word] = 2**30 - 20
        if steps % 1000 == 50:
            clock.sleep_ms(400)
    micropython.heap_unlock()
    gc.collect()
    return gc.mem_alloc()

steady(0)
before, after = steady(0), steady({frames})
assert streamer.sampler is sampler
print(after - before, sampler.sensor.counts[1], sampler.pipeline.frame, port.kept.hex())
"""


@pytest.mark.parametrize("frames", [10**4, pytest.param(10**7, marks=pytest.mark.soak)])
def test_the_loop_runs_with_the_heap_locked_through_commands_overruns_and_wraps(frames):
    code = LOCKED.format(tools=str(ROOT / "tools"), config=BUSY, frames=frames)
    growth, overruns, frame, sent = run_micropython(code, timeout=3000, heap="1M").split()
    print(f"{frames} frames, {overruns} overruns, heap growth {growth} bytes")
    assert int(growth) == 0 and int(overruns) >= 1 and frames - 500 < int(frame) < 2 * frames
    packets = Splitter().feed(bytes.fromhex(sent))
    assert len(packets) > 6 and None not in packets


def flashed(config, **settings):
    board = {"name": "pico", "i2c": 0, "sda": 4, "scl": 5, "i2c_hz": 400000}
    settings = {"format": 1, "board": board, "config": resolve(config), **settings}
    program = "from onnorm.app import main; main()"
    return {**build("armv6m"), "onnorm.json": json.dumps(settings), "main.py": program}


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
from onnorm.app.streamer import open_streamer
streamer = open_streamer()
streamer.port._out = type("Sink", (), {"write": lambda self, buffer, start, count: count})()
streamer.step()
sampler = streamer.sampler
streamer._obey(ord("r"), 65)
sampler.pipeline.gap(2**30 - 20)
for word in range(1, 5):
    streamer.words[word] = 2**30 - 5
def steady():
    micropython.heap_lock()
    for _ in range(30):
        streamer.step()
    time.sleep_ms(400)
    for _ in range(5):
        streamer.step()
    micropython.heap_unlock()
steady()
print(streamer.sampler is sampler, sampler.sensor.counts[1], streamer.words[1] < 99)
"""


def test_no_allocation_with_32_bit_integers(emulated):
    files = {**flashed(BUSY), "main.py": ""}
    with emulated(files=files) as pico:
        assert pico.run(ON_A_PICO).split() == ["True", "1", "True"]


def test_a_pico_outlasts_a_stalled_host_and_a_power_cut_and_yields_to_mpremote(emulated):
    files = flashed({**SMALL, "hop": 1, "rate_hz": 208}, watchdog_s=1)
    with emulated(files=files, play=NUMBERED) as pico:
        with connect(pico.port) as board:
            while not board.losses:  # until the buffers on the way have filled
                time.sleep(10)
                start = board.session.heard
                gather(
                    board, lambda _, start=start: board.session.heard > start + 400 or board.losses
                )
            assert set(board.losses) == {"rows"} and board.status.overruns == 0
        with connect(pico.port, record=True) as board:
            gather(board, lambda events: len(frames_in(events)) > 20)
            pico.reset()
            gather(board, lambda _: board.losses["board restarts"])
            frames = frames_in(gather(board, lambda events: len(frames_in(events)) > 50))
            first = index_of(frames[0])
            assert [index_of(frame) for frame in frames] == list(range(first, first + len(frames)))
        assert pico.run("import time; time.sleep(2); print(6 * 7)").strip() == "42"
        with connect(pico.port) as board:
            assert next(board)["frame"] >= 7


def test_a_pico_in_text_mode_prints_numbers(emulated):
    files = flashed({**SMALL, "scale": "none", "features": ["sample"]}, output="text")
    with (
        emulated(files=files, play=NUMBERED) as pico,
        serial.Serial(pico.port, timeout=120) as port,
    ):
        rows = [port.readline().split(b",") for _ in range(8)][3:]
    indices = [index_of([float(value) for value in row]) for row in rows]
    assert indices == list(range(indices[0], indices[0] + 15, 3)) and len(rows[0]) == 6


def test_a_config_too_large_for_a_pico(emulated):
    files = flashed({"window": 4096, "hop": 1, "features": ["min", "max", "spectrum"]})
    with emulated(files=files) as pico, pytest.raises(UserError, match="too large for the board"):
        connect(pico.port)
