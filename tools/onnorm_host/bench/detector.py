"""What the preset's detector adds to its features, in time and RAM, on the emulated Pico."""

from ..deploy import build
from ..emulator import Pico

_SCRIPT = """
import gc
from array import array
from time import ticks_diff, ticks_us
from onnorm import Pipeline

def used():
    gc.collect()
    return gc.mem_alloc()

def row_us(pipeline, frames):
    start = ticks_us()
    pipeline.feed(frames)
    return ticks_diff(ticks_us(), start)

def play(strength, rows):
    spent = []
    for row in range(rows):
        for i in range(768):
            frames[i] = ((i + 3 * row) * (i + 7) * 7919 % 255 - 127) * strength // 16
        spent.append(row_us(whole, frames) - row_us(bare, frames))
    return spent

def tell(what, spent):
    print("%-36s%6d%8d" % (what, sum(spent) // len(spent), max(spent)))

frames = array("h", bytes(1536))
config = {"preset": "vibration", "learn_s": 132 * 256 / 833}
Pipeline(dict(config, anomaly=False), 256)  # so that the features' code is loaded
empty = used()
bare = Pipeline(dict(config, anomaly=False), 256)
without = used()
whole = Pipeline(config, 256)
first = used()
second = Pipeline(config, 256)
data = used() - first - (without - empty)
code = first - without - (without - empty) - data
learning = sum((play(16 * 5**state // 3**state, 12) for state in range(11)), [])
tell("learning, up to 11 states", learning[:-1])
tell("the row that ends it", learning[-1:])
tell("watching %d states" % len(whole.baseline()["states"]), play(16, 4))
tell("the same in a fault", play(4, 16))
print("RAM: %d bytes of states and buffers, and %d of code" % (data, code))
before = used()
assert whole.explain()
print("explain() loads %d bytes more at the first alarm" % (used() - before))
"""


def run() -> None:
    with Pico(files=build("armv6m"), sensor=False) as pico:
        print("Microseconds that the detector adds to a row of `vibration`, on the emulated Pico")
        print(f"{'':36}{'mean':>6}{'most':>8}")
        print(pico.run(_SCRIPT, 1200), end="")
