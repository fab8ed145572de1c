"""A simulated board on a bad cable, and a sensor whose every frame says which one it is."""

import random
import struct
import zlib

from onnorm.config.settings import resolve
from onnorm_host.link.simulated import Cable, SimulatedBoard

SMALL = {"window": 8, "hop": 3, "warmup": 5}


def frame_at(index):
    mixed = index * 2654435761 >> 7
    noise = [(mixed >> shift) % 60001 - 30000 for shift in (0, 3, 6, 9)]
    return [index % 30000, index // 30000, *noise]


def numbered(index, out, chip):
    out[:6] = frame_at(index)


def noise(shift=lambda index: 0):
    def source(index, out, chip):
        rng = random.Random(index)
        out[:6] = [round(rng.gauss(0, 50)) for _ in range(6)]
        out[2] += shift(index)

    return source


def index_of(frame):
    return int(frame[0]) + 30000 * int(frame[1])


def encode(kind, run, sequence, *words, body=b"", version=1):
    """A packet as docs/protocol.md describes it, made without the board's code."""
    data = struct.pack("<BBH7I", version, kind, run, sequence, *words) + body
    data += struct.pack("<I", zlib.crc32(data))
    return data.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc") + b"\xc0"


class StallingCable(Cable):
    grain = 64
    room = None  # bytes that it will still take

    def send(self, buffer, start, end):
        if self.room is not None:
            end = min(end, start + self.room)
            self.room -= end - start
        return super().send(buffer, start, end)


class Rig(SimulatedBoard):
    """`spoil` changes the next bytes that reach the host; `away` counts steps without USB."""

    spoil = None
    away = 0

    def __init__(self, config=SMALL, source=numbered, **settings):
        super().__init__(resolve(config), source, **settings)
        self.cable = StallingCable()
        self.power_on()

    def read(self):
        data = super().read()
        if self.away:
            self.away -= 1
            raise OSError("unplugged")
        if self.spoil and data:
            spoil, self.spoil = self.spoil, None
            return spoil(data)
        return data

    def write(self, data):
        if not self.away:
            super().write(data)


def events_for(board, seconds):
    """All that a board's host learns in so much of the board's time."""
    end = board.transport.now() + seconds
    events = []
    while board.transport.now() < end:
        events += board.poll()
    return events


def told(events):
    return [event for event in events if isinstance(event, str)]
