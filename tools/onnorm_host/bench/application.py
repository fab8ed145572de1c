"""The whole application on the emulated Pico, with the bus charged; and the host's decoder."""

import json
import tempfile
import time
from typing import Any, NamedTuple

import serial

from onnorm.config.presets import PRESETS
from onnorm.config.settings import resolve
from onnorm.sensor.chips import set_up
from onnorm.sensor.lsm6ds.family import STEPS_HZ

from ..deploy import boards, build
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
TOP_HZ = 1667  # the most that I2C at 400 kHz carries on six axes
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


def _pico(config: dict[str, Any], program: str | bytes = MAIN, runtime: str = MICROPYTHON) -> Pico:
    settings = {"format": 1, "board": boards.load("pico"), "config": resolve(config)}
    files: dict[str, str | bytes] = {SETTINGS: json.dumps(settings), "main.py": program}
    if runtime == MICROPYTHON:
        return Pico(files={**files, **build("armv6m")})
    return Pico(runtime, files={**files, **build(None), **adafruit_driver(), "boot.py": BOOT})


def sustain(
    config: dict[str, Any], seconds: float, record: bool = False, runtime: str = MICROPYTHON
) -> Run:
    """Stream for so much of the board's time, or until something is lost."""
    with (
        _pico(config, runtime=runtime) as pico,
        connect(pico.port, timeout=_PATIENCE_S, record=record) as board,
    ):
        rate, idle = board.pipeline.rate_hz, {}
        while board.status.frame < seconds * rate and not board.losses:
            board.poll()
            if board.status.frame > max(rate / 2, 2 * board.pipeline.config["window"]):
                idle[board.status.frame] = board.status.idle  # once windows are full
        return Run(rate, not board.losses, sum(idle.values()) / max(1, len(idle)))


def highest(preset: str, seconds: float, runtime: str = MICROPYTHON, most_hz: float = 6667) -> Run:
    """The fastest step of the sensor that a preset holds for so long, with time left to sleep.

    Without that time, the FIFO may only be hiding a backlog.
    """
    config = {"preset": preset, "learn_s": 1.5}  # so that learning and watching are both timed
    most_hz = min(most_hz, 400_000 / 9 / set_up("lsm6dsox", resolve(config)).frame_bytes)
    for rate in reversed(STEPS_HZ):
        if rate <= most_hz:
            result = sustain({**config, "rate_hz": rate}, seconds, runtime=runtime)
            if result.lossless and result.idle >= 0.01:
                return result
    raise UserError(f"{preset} holds no rate on the emulated Pico; report this")


def footprint() -> tuple[int, int, int]:
    """At the default config: ms from reset to a first frame, bytes of RAM, a row's delay in us."""
    with _pico({}, _PROBE) as pico, serial.Serial(pico.port, timeout=_PATIENCE_S) as port:
        port.read_until(b"\nmeasured")
        started, ram, delay = map(int, port.readline().split())
    return started, ram, delay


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
    print("The application on the emulated Pico, I2C at 400 kHz")
    started, ram, delay = footprint()
    print(f"  default config: first frame {started} ms after reset, {ram} bytes of RAM with code")
    print(f"  default config: a row leaves within {delay / 1000:.1f} ms of its last sample")
    print(f"  default config: idle {sustain({}, 5).idle:.0%}")
    for record, what in ((False, "rows"), (True, "rows and raw frames")):
        rate, lossless, idle = sustain({**STANDARD, "rate_hz": TOP_HZ}, 10, record)
        print(f"  Standard at {rate:g} Hz, {what}: {_verdict(lossless, idle)}")
    for preset in PRESETS:
        rate, _, idle = highest(preset, 4)
        print(f"  {preset}: holds {rate:g} Hz, idle {idle:.0%}")


def on_circuitpython() -> None:
    print("The same under CircuitPython")
    rate, lossless, idle = sustain({}, 10, True, CIRCUITPYTHON)
    print(f"  default config at {rate:g} Hz, rows and raw frames: {_verdict(lossless, idle)}")
    rate, _, idle = highest("motion", 10, CIRCUITPYTHON, 833)
    print(f"  motion: holds {rate:g} Hz, idle {idle:.0%}")


def on_the_host() -> None:
    print("This host, decoding a recording at 1,667 Hz and writing both files")
    for name, config in (("Standard", STANDARD), ("default features at hop 1", {"hop": 1})):
        print(f"  {name}: {decoding({**config, 'rate_hz': TOP_HZ}):.0f} times the board's rate")


def run() -> None:
    on_the_host()
    on_micropython()
    on_circuitpython()
