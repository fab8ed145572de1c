"""The whole application on the emulated Pico, with the bus charged; and the host's decoder."""

import json
import tempfile
import time
from typing import Any, NamedTuple

import serial

from onnorm.config.presets import PRESETS
from onnorm.config.settings import resolve

from ..deploy import boards, build
from ..deploy.chips import set_up
from ..deploy.files import BOOT, MAIN, SETTINGS, adafruit_driver
from ..emulator import Pico
from ..errors import UserError
from ..link import connect
from ..link.capture import Capture
from ..link.session import Session
from ..link.simulated import SimulatedBoard
from ..offline.rows import RowsWriter
from ..recording.raw import RawWriter

STANDARD = {"window": 128, "hop": 128, "features": ["min", "max", "13Hz", "26Hz", "39Hz"]}
MICROPYTHON, CIRCUITPYTHON = "micropython", "circuitpython"
_PATIENCE_S = 900  # emulated CircuitPython takes minutes to compile the package

# A frame that just misses one read waits for the next, so the longest delay of a row runs from
# the start of the step before its own until its last byte is with USB.
_PROBE = """
import gc, time
gc.collect()
before = gc.mem_alloc()
from onnorm.app.application import Application
from onnorm.app.ports import open_port
app = Application(None, open_port(time))
while not (app.sampler and app.sampler.count):
    app.sleep()
    app.step()
started = time.ticks_ms()
gc.collect()
ram = gc.mem_alloc() - before
delay = rows = 0
previous = time.ticks_us()
while rows < 12:
    app.sleep()
    began = time.ticks_us()
    if app.step():
        rows, delay = rows + 1, max(delay, time.ticks_diff(time.ticks_us(), previous))
    previous = began
print("\\nmeasured", started, ram, delay)
"""


class Run(NamedTuple):
    rate_hz: float
    lossless: bool
    idle: float


class Footprint(NamedTuple):
    started_ms: int  # from reset to the first frame
    ram: int
    delay_us: int  # of a row


class Rig(NamedTuple):
    """An emulated Pico as `flash` leaves it."""

    board: str = "pico"
    chip: str = "lsm6dsox"
    runtime: str = MICROPYTHON
    play: Any = None

    def pico(self, config: dict[str, Any], program: str | bytes = MAIN) -> Pico:
        [board, *_] = boards.wirings(boards.load(self.board))
        settings = {"format": 1, "board": board, "config": resolve(config)}
        files: dict[str, str | bytes] = {SETTINGS: json.dumps(settings), "main.py": program}
        if self.runtime == MICROPYTHON:
            files |= build("armv6m")
        else:
            files |= {**build(None), **adafruit_driver(), "boot.py": BOOT}
        return Pico(self.runtime, self.play, files, {"model": self.chip})


I2C, SPI = Rig(), Rig("pico-spi")


def sustain(config: dict[str, Any], seconds: float, record: bool = False, rig: Rig = I2C) -> Run:
    """Stream for so much of the board's time, or until something is lost."""
    with rig.pico(config) as pico, connect(pico.port, timeout=_PATIENCE_S, record=record) as board:
        rate, idle = board.pipeline.rate_hz, {}
        while board.status.frame < seconds * rate and not board.losses:
            board.poll()
            if board.status.frame > max(rate / 2, 2 * board.pipeline.config["window"]):
                idle[board.status.frame] = board.status.idle  # once windows are full
        return Run(rate, not board.losses, sum(idle.values()) / max(1, len(idle)))


def highest(
    config: dict[str, Any], seconds: float, rig: Rig, record: bool = False, most_hz: float = 6667
) -> Run:
    """The fastest step of the sensor that a config holds for so long, with time left to sleep.

    Without that time, the FIFO may only be hiding a backlog.
    """
    _, bytes_per_s = boards.bus_speed(boards.load(rig.board))
    setup = set_up(rig.chip, resolve(config))
    most_hz = min(most_hz, bytes_per_s / setup.frame_bytes)
    for rate in reversed(setup.steps):
        if rate <= most_hz:
            result = sustain({**config, "rate_hz": rate}, seconds, record, rig)
            if result.lossless and result.idle >= 0.01:
                return result
    raise UserError("a config holds no rate on the emulated Pico; report this")


def footprint(rig: Rig = I2C) -> Footprint:
    """At the default config."""
    with rig.pico({}, _PROBE) as pico, serial.Serial(pico.port, timeout=_PATIENCE_S) as port:
        port.read_until(b"\nmeasured")
        return Footprint(*map(int, port.readline().split()))


def decoding(config: dict[str, Any], seconds: float = 4) -> float:
    """How many times faster than a board sends it a recording is decoded and written."""
    board, session = SimulatedBoard(resolve(config)), Session(record=True)
    board.write(session.request())
    session.feed(board.read())
    start, reads = board.now(), []
    while board.now() - start < seconds:
        reads.append(board.read())
    with (
        tempfile.TemporaryDirectory() as folder,
        RowsWriter(f"{folder}/rows.csv", session.pipeline) as rows,
        RawWriter(f"{folder}/raw.csv", session.pipeline) as raw,
    ):
        capture, began = Capture(rows, raw, None), time.process_time()
        for data in reads:
            capture.take(session.feed(data))
        return (board.now() - start) / (time.process_time() - began)


def _verdict(lossless: bool, idle: float) -> str:
    return f"no loss in 10 s, idle {idle:.0%}" if lossless else "LOSSES"


def on_micropython() -> None:
    print("The application on the emulated Pico, at the default config")
    _, ram, delay = footprint()
    print(f"  {ram} bytes of RAM with code, idle {sustain({}, 5).idle:.0%}")
    print(f"  a row leaves within {delay / 1000:.1f} ms of its last sample")
    for chip in boards.CHIP_NAMES:
        print(f"  {chip}: first frame {footprint(Rig(chip=chip)).started_ms} ms after reset")
    for rig, top_hz in ((I2C, 1667), (SPI, 6667)):
        print(f"The same with {boards.bus_speed(boards.load(rig.board))[0]}")
        rate, lossless, idle = sustain({**STANDARD, "rate_hz": top_hz}, 10, rig=rig)
        print(f"  Standard at {rate:g} Hz: {_verdict(lossless, idle)}")
        rate, _, idle = highest(STANDARD, 3, rig, record=True)
        print(f"  Standard, recorded: holds {rate:g} Hz, idle {idle:.0%}")
        for preset in PRESETS:  # with so short a learn_s that watching is timed too
            rate, _, idle = highest({"preset": preset, "learn_s": 1.5}, 3, rig)
            print(f"  {preset}: holds {rate:g} Hz, idle {idle:.0%}")
    rate, _, idle = highest({"preset": "vibration"}, 3, SPI)
    print(f"  vibration, before it stores what it learned: holds {rate:g} Hz, idle {idle:.0%}")


def on_circuitpython() -> None:
    print("The same under CircuitPython, with I2C")
    rig = Rig(runtime=CIRCUITPYTHON)
    rate, lossless, idle = sustain({}, 10, True, rig)
    print(f"  default config at {rate:g} Hz, rows and raw frames: {_verdict(lossless, idle)}")
    rate, _, idle = highest({}, 5, rig, most_hz=833)
    print(f"  motion: holds {rate:g} Hz, idle {idle:.0%}")


def on_the_host() -> None:
    print("This host, decoding a recording at 1,667 Hz and writing both files")
    for name, config in (("Standard", STANDARD), ("default features at hop 1", {"hop": 1})):
        print(f"  {name}: {decoding({**config, 'rate_hz': 1667}):.0f} times the board's rate")


def run() -> None:
    on_the_host()
    on_micropython()
    on_circuitpython()
