"""Seeded faults in the sensor, the bus, the board and the link; and fuzzing of the parsers.

The sensor numbers its frames, so the host's every row and frame can be checked against the truth.
"""

import random
from array import array
from collections import Counter

import numpy as np
import pytest

from link_support import SMALL, Rig, encode
from onnorm import Pipeline
from onnorm.app.baseline import Memory, Store
from onnorm_host.errors import UserError
from onnorm_host.link import Board
from onnorm_host.link.session import Data, Gap, Session, Start
from onnorm_host.link.wire import Splitter
from onnorm_host.sim import Bus, SpiBus

LINK = ("flip", "drop", "insert", "repeat", "swallow")
OTHERS = ("overrun", "sensor reset", "sensor away", "stall", "board reset", "usb", "exception")
SENSORS = [("lsm6dsox", Bus), ("lsm6dsox", SpiBus), ("lsm6ds3trc", SpiBus), ("mpu6050", Bus)]


def frame_at(index):
    """In steps of 4 counts, and within every chip's range: an MPU6050's may be off by one."""
    mixed = index * 2654435761 >> 7
    noise = [(mixed >> shift) % 14001 - 7000 for shift in (0, 3, 6, 9)]
    return [4 * step for step in (index % 7000, index // 7000, *noise)]


def index_of(frame):
    return round(frame[0] / 4) + 7000 * round(frame[1] / 4)


def numbered(index, out, chip):
    out[:] = frame_at(index)


@pytest.fixture(autouse=True)
def quick_restarts(monkeypatch):
    """A board collects its garbage at each start. Here that would walk all of pytest's heap."""
    monkeypatch.setattr("gc.collect", lambda: 0)


def spoiled(data, kind, rng):
    at = rng.randrange(len(data.rstrip(b"\xc0")) or 1)
    return {
        "flip": data[:at] + bytes([data[at] ^ rng.randrange(1, 256)]) + data[at + 1 :],
        "drop": data[:at] + data[at + rng.randint(1, 90) :],
        "insert": data[:at] + rng.randbytes(rng.randint(1, 90)) + data[at:],
        "repeat": data + data[rng.choice((0, at)) :],
        "swallow": b"",
    }[kind]


def inject(board, kind, rng, watch):
    rig = board.transport
    if kind in rig.bus.FAULTS:
        rig.bus.inject(kind, after=rng.randrange(4), count=rng.choice((1, 1, 2, 6)))
    elif kind in LINK:
        rig.spoil = lambda data: spoiled(data, kind, rng)
    elif kind == "overrun":
        rig.clock.sleep_ms(rng.randint(2400, 4000))
    elif kind == "sensor reset":
        rig.chip.reset()
    elif kind == "sensor away":
        rig.chip.unplug(rng.randint(1, 600))
    elif kind == "stall":
        rig.cable.room = rng.randrange(300)
        for _ in range(rng.randint(1, 60)):
            watch(board.poll())
        rig.cable.room = None
    elif kind == "board reset":
        rig.power_on()
    elif kind == "usb":
        rig.away = rng.randint(1, 20)
    elif rig.app.sampler:
        rig.app.sampler.pipeline.feed = lambda *_: 1 // 0


class Watcher:
    """Without a recording: each row must be that of a whole window, and each jump must be told."""

    config = {**SMALL, "scale": "none"}

    def __init__(self, error):
        self.error = error
        self.rows = 0
        self.index = None
        self.excused = False

    def __call__(self, events):
        for event in events:
            if isinstance(event, str):
                self.excused |= "lost" in event
            elif isinstance(event, Start):
                self.shifts = np.array([shift for shift, _, _ in event.pipeline.formats()[2:]])
            elif isinstance(event, Data):
                for row in event.rows:
                    values = (row[2:] >> self.shifts).reshape(6, 3)
                    index = index_of(values[:, 0])
                    window = np.array([frame_at(i) for i in range(index - 7, index + 1)])
                    right = [window[-1], window.min(0), window.max(0)]
                    assert abs(right - values.T).max() <= self.error
                    self.follow(index, 3)
                    self.rows += 1

    def follow(self, index, step):
        if self.index is not None:
            assert index == self.index + step or (self.excused and index > self.index)
        self.index, self.excused = index, False


class Recorder(Watcher):
    """With one: frames must be the sensor's, gaps marked, and the rows those of a replay."""

    config = SMALL

    def __call__(self, events):
        for event in events:
            if isinstance(event, Start):
                self.replay = Pipeline(event.pipeline.config, 128, event.pipeline.rate_hz)
                self.excused = True
            elif isinstance(event, Gap):
                self.replay.gap(event.lost)
                self.excused = True
            elif isinstance(event, Data):
                for frame in event.frames.tolist():
                    assert abs(np.subtract(frame, frame_at(index_of(frame)))).max() <= self.error
                    self.follow(index_of(frame), 1)
                made = self.replay.feed(array("h", event.frames.tobytes()))
                assert self.replay.rows[: made * self.replay.width].tolist() == [*event.rows.flat]
                self.rows += made


def campaign(watcher, model, bus, seed, faults):
    rng, watch = random.Random(seed), watcher(error=model == "mpu6050")
    board = Board(Rig(watch.config, numbered, model=model, bus=bus), record=watcher is Recorder)
    done = Counter()
    while done.total() < faults:
        for kind in rng.choices(bus.FAULTS + LINK + OTHERS, k=rng.choice((1, 1, 2, 3))):
            inject(board, kind, rng, watch)
            done[kind] += 1
            for _ in range(rng.randrange(6)):
                watch(board.poll())
        wanted, deadline = watch.rows + 6, board.transport.now() + 30
        while watch.rows < wanted:
            assert board.transport.now() < deadline, "the stream hangs"
            watch(board.poll())
    assert len(done) == len(bus.FAULTS + LINK + OTHERS)
    print(f"{done.total()} faults, {watch.rows} right rows, {dict(board.losses)}")


@pytest.mark.parametrize(
    "watcher, model, bus", [(Recorder, *SENSORS[0]), *((Watcher, *pair) for pair in SENSORS)]
)
def test_faults_give_no_wrong_row_no_silent_loss_and_no_hang(watcher, model, bus):
    campaign(watcher, model, bus, 1, 200)


@pytest.mark.soak
@pytest.mark.parametrize("model, bus", SENSORS)
@pytest.mark.parametrize("watcher", [Watcher, Recorder])
def test_ten_thousand_faults(watcher, model, bus):
    campaign(watcher, model, bus, 2, 5000)


def fuzz(seed, rounds):
    rng = random.Random(seed)
    rig, first = Rig(), Session(record=True)
    rig.write(first.request())
    token = first.token
    clean = b"".join(rig.read() for _ in range(40))
    true = {event.rows.tobytes() for event in first.feed(clean) if isinstance(event, Data)}
    packets = Splitter().feed(clean)
    delivered = 0
    for _ in range(rounds):
        session = Session(record=rng.random() < 0.5)
        session.token = token
        sealed = rng.random() < 0.3
        if sealed:  # nonsense under a right checksum may be believed, but must not crash
            fields = [list(packet[1:]) for packet in packets]
            victim, at = rng.choice(fields[:6]), rng.randrange(10)
            if at < 9:
                victim[at] = rng.choice((0, 1, 2, 5, 255, rng.getrandbits((8, 16, 32)[min(at, 2)])))
            elif victim[9]:
                victim[9] = spoiled(victim[9], rng.choice(LINK), rng)
            data = b"".join(encode(*packet[:9], body=packet[9]) for packet in fields)
        else:
            data = clean
            for _ in range(rng.randint(1, 12)):
                data = spoiled(data, rng.choice(LINK[:4]), rng)[:20000]
        try:
            while data:
                size = rng.choice((1, 7, 64, 4096))
                events, data = session.feed(data[:size]), data[size:]
                for event in events:
                    if isinstance(event, Data) and not sealed:
                        assert event.rows.tobytes() in true
                        delivered += 1
        except UserError as error:
            assert sealed and "\n" not in str(error)
    assert delivered > rounds


ROUNDS = pytest.mark.parametrize("rounds", [200, pytest.param(10000, marks=pytest.mark.soak)])


@ROUNDS
def test_the_decoder_survives_fuzzing(rounds):
    fuzz(rounds, rounds)


def mangled(data, rng):
    for _ in range(rng.randint(1, 3)):
        data = data and spoiled(data, rng.choice(LINK), rng)
    return data[: rng.randrange(len(data) + 1)] if rng.random() < 0.2 else data


@ROUNDS
def test_damaged_state_is_refused_and_changes_nothing(rounds):
    rng = random.Random(rounds)
    config = {**SMALL, "channels": ["ax", "az"], "policy": "learn", "learn_s": 0.2}
    saver, pipeline = Pipeline(config), Pipeline(config)
    saver.transform([rng.randrange(-999, 999) for _ in range(200)])
    pipeline.transform([rng.randrange(-999, 999) for _ in range(30)])
    saved, before = saver.save(), pipeline.save()
    store = Store(Memory(bytearray(1000)))
    store.save(saver.baseline(), saver.fingerprint)
    record, baseline = bytes(store.medium.read()).rstrip(b"\0"), store.load()
    assert baseline["constants"] == saver.baseline()
    for _ in range(rounds):
        if (data := mangled(saved, rng)) != saved:
            with pytest.raises(ValueError, match="saved state"):
                pipeline.restore(data)
            assert pipeline.save() == before
        assert Store(Memory(mangled(record, rng))).load() in (None, baseline)
