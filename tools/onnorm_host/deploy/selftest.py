"""Runs on the board and on the computer, which must agree: a config's rows from seeded frames."""

import json
from array import array
from binascii import crc32

from onnorm import Pipeline

_BLOCK = 16


def self_test(text: str, frames: int, alive: bool = False) -> "tuple[int, int]":
    """The number and CRC-32 of the rows from noise with spikes. `alive` prints a sign of life."""
    pipeline = Pipeline(json.loads(text), _BLOCK)
    block = array("h", bytearray(2 * _BLOCK * len(pipeline.config["channels"])))
    state = rows = crc = 0
    for frame in range(0, frames, _BLOCK):
        if "trigger" in pipeline.config and frame % pipeline.config["hop"] < _BLOCK:
            pipeline._plan.trigger.force()
        for at in range(len(block)):
            state = (state * 4093 + 12345) & 0xFFFF
            block[at] = (state - 32768) >> (6 if state % 17 else 0)
        made = pipeline.feed(block)
        rows += made
        crc = crc32(pipeline.rows[: made * pipeline.width], crc)
        if alive:
            print(end=" ")
    return rows, crc
