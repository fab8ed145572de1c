"""Runs on the board, once onnorm is installed: the measurements of `onnorm doctor`."""

import json
import sys
from array import array
from binascii import crc32

from onnorm import Pipeline

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def pulled_up(number: int) -> bool:
    """Whether a resistor outside holds the pin high against the chip's own weak pull-down."""
    if sys.implementation.name != "circuitpython":
        from machine import Pin

        high = Pin(number, Pin.IN, Pin.PULL_DOWN).value()
        Pin(number, Pin.IN, None)
        return bool(high)
    from digitalio import DigitalInOut, Pull
    from microcontroller import pin

    with DigitalInOut(getattr(pin, "GPIO" + str(number))) as line:
        line.pull = Pull.DOWN
        return line.value


class NoStore:
    """Keeps a short run from touching the board's learned baseline."""

    def load(self) -> None:
        return None

    def save(self, *_: object) -> str:
        return ""


def run_for(text: str, ms: int) -> "dict[str, Any]":
    """Sample with these settings, and count frames and busy time on the board's clock."""
    from onnorm.app.sampler import Sampler

    sampler = Sampler(dict(json.loads(text), watchdog_s=0), store=NoStore())
    try:
        sensor, clock = sampler.sensor, sampler.clock
        opened = first = last = clock.ticks_us()
        frames, busy = None, 0
        while clock.ticks_diff(last, opened) < 1000 * ms:
            last = clock.ticks_us()
            sampler.step()
            if frames is not None:
                frames += sampler.count + sensor.lost
                busy += clock.ticks_diff(clock.ticks_us(), last)
            elif sampler.count:
                first, frames = last, -sensor.backlog
            clock.sleep_ms(sampler.due_ms())
        return {
            "rate": sensor.rate_text,
            "frames": (frames or 0) + sensor.backlog,
            "micros": clock.ticks_diff(last, first),
            "busy": busy,
            "counts": list(sensor.counts),
        }
    finally:
        sampler.close()


def self_test(text: str) -> "tuple[int, int]":
    """The rows that a config makes of fixed noise and spikes: their number, and their CRC-32."""
    pipeline = Pipeline(json.loads(text), 16)
    frames = array("h", bytearray(32 * len(pipeline.config["channels"])))
    state = rows = crc = 0
    for _ in range(6):
        for at in range(len(frames)):
            state = (state * 4093 + 12345) & 0xFFFF
            frames[at] = (state - 32768) >> (6 if state % 17 else 0)
        made = pipeline.feed(frames)
        rows += made
        crc = crc32(pipeline.rows[: made * pipeline.width], crc)
    return rows, crc
