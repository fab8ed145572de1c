"""Runs on the board, once onnorm is installed: looks for the sensor, and tries a config."""

import gc
import json
from array import array

from onnorm.sensor import SensorError, open_sensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def probe(board: "dict[str, Any]") -> "dict[str, Any]":
    """The chip, its address and a second of its mean counts at 16 g, in parts; or an error."""
    config = {"channels": ["ax", "ay", "az"], "rate_hz": 208, "accel_range_g": 16}
    try:
        sensor = open_sensor(board, config, 64)
    except SensorError as error:
        return {"error": str(error)}
    frames, means = array("h", bytearray(2 * 3 * 64)), []
    for _ in range(13):  # it takes three to settle
        sensor.clock.sleep_ms(0 if sensor.backlog > 32 else 90)
        if count := sensor.read(frames):
            sums = [sum(frames[at] for at in range(axis, 3 * count, 3)) for axis in range(3)]
            means.append([total // count for total in sums])
    sensor.close()
    return {"chip": sensor.chip, "address": sensor.address, "means": means}


class NoLink:
    grain = 1

    def send(self, buffer: bytearray, start: int, end: int) -> int:
        return end

    def receive(self) -> int:
        return -1


def pace(pipeline: "Any", frames: "array[int]", block: int, clock: "Any") -> "dict[str, int]":
    """Time whole hops of noise, once the window is full: a frame's mean, and the slowest block."""
    for at in range(len(frames)):
        frames[at] = at * at * 37 % 101
    hop = pipeline.config["hop"]
    timed = hop * (1 + block // hop)
    for left in (pipeline.config["window"], timed):
        total = slowest = 0
        if "trigger" in pipeline.config:
            pipeline._plan.trigger.force()
        while left > 0:
            began = clock.ticks_us()
            pipeline.feed(frames, min(left, block))
            spent = clock.ticks_diff(clock.ticks_us(), began)
            total, slowest, left = total + spent, max(slowest, spent), left - block
    return {"frame_us": total // timed, "block_us": slowest}


def _room_kb(app: "Any") -> int:
    """The free flash, and what the log's rings and the installed package have of it."""
    import os

    from onnorm.app.log import files_in, folder_of

    def blocks(path: str) -> int:
        try:
            facts = os.stat(path)
        except OSError:
            return 0
        if facts[0] & 0x4000:
            return 2 + sum(blocks(path + "/" + name) for name in os.listdir(path))
        return (facts[6] + 4095) // 4096

    rings, disk = [ring.name for ring in app.log.rings], os.statvfs("/")
    held = sum(size for ring, _, size in files_in(folder_of(app.settings)) if ring in rings)
    return (disk[0] * disk[3] + held) // 1024 + 4 * blocks("/lib/onnorm")


def sample(app: "Any") -> "dict[str, int]":
    """Read a user's source for a second: the frames that it gave, and those that were missed."""
    sensor, clock, frames = app.sampler.sensor, app.clock, 0
    began = clock.ticks_ms()
    while app.sampler and clock.ticks_diff(clock.ticks_ms(), began) < 1000:
        frames += app.sampler.count
        app.step()
        app.sleep()
    return {"frames": frames, "missed": sensor.counts[0], "depth": sensor.depth}


def start(text: str, source: str = "") -> "dict[str, Any]":
    """Start the application with these settings, as at power-on, and stop it again.

    `source` is the text of a user's source that is not on the board yet.
    """
    from onnorm.app.application import TOO_LARGE, Application

    settings = json.loads(text)
    settings["watchdog_s"] = settings["log_kb"] = 0  # so the log is loaded, but writes nothing
    result: dict[str, Any] = {}
    if source:
        from onnorm.sensor.source import class_in

        names = {"__name__": settings["board"]["source"]}
        try:
            exec(source, names)
            settings["board"]["source"] = class_in(names)
        except Exception as error:
            return {"error": "the source raises " + repr(error)}
    app = Application(settings, NoLink())
    app.step()
    if app.sampler and settings["board"].get("source"):
        result.update(sample(app))
    if app.fault not in ("", TOO_LARGE):
        result["error"] = app.fault
    if sampler := app.sampler:
        gc.collect()
        result["free"] = gc.mem_free()  # type: ignore[attr-defined]
        if app.log:
            result["free"] -= 1500 * len(app.log.rings)  # the cache of each open file
            result["room_kb"] = _room_kb(app)
        result.update(chip=sampler.sensor.chip, rate=sampler.sensor.rate_text)
        result["fingerprint"] = sampler.pipeline.fingerprint
        result.update(pace(sampler.pipeline, sampler.frames, sampler.sensor.block, sampler.clock))
    app.close()
    return result
