"""Runs on every runtime. MicroPython's heap is locked while frames are fed."""

import sys
from array import array
from binascii import crc32

from onnorm import Pipeline

if sys.implementation.name == "micropython":
    from micropython import heap_lock, heap_unlock
else:
    heap_lock = heap_unlock = int


def digest(config, data):
    pipeline = Pipeline(config, 16)
    size, crc, rows, at = 2 * len(config["channels"]), 0, 0, 0
    while at < len(data):
        # Each runtime splits the stream in its own way.
        end = at + size * (1 + (at + len(sys.implementation.name)) % 16)
        frames = array("h", data[at:end])
        heap_lock()
        made = pipeline.feed(frames)
        heap_unlock()
        crc = crc32(bytes(pipeline.rows[: made * pipeline.width]), crc)
        rows, at = rows + made, end
    pipeline.restore(pipeline.save())
    return f"{rows} {crc:x} {crc32(pipeline.save()[:-4]):x} {pipeline.fingerprint}"
