"""Time the histogram on the emulated Pico."""

from ..deploy import build
from ..emulator import Pico

_SCRIPT = """
from array import array
from time import ticks_diff, ticks_us
from onnorm import Histogram

def timed(call, repeats, *arguments):
    start = ticks_us()
    for _ in range(repeats):
        call(*arguments)
    return ticks_diff(ticks_us(), start) / repeats

histogram = Histogram()
for reach in (20, 2000, 32767):
    histogram.reset()
    histogram.feed(array("h", [0] * 6 * 31))
    frames = array("h", [i * 7919 % (2 * reach + 1) - reach for i in range(6 * 128)])
    costs = [timed(histogram.feed, 4, frames, count) / count for count in (1, 32, 128)]
    print("up to %5d counts from the centre %8.0f%8.0f%8.0f" % tuple([reach] + costs))
print("quantile: %.0f ms" % (timed(histogram.quantile, 1, "ax", 0.99) / 1000))
print("reset: %.0f ms" % (timed(histogram.reset, 1) / 1000))
"""


def run() -> None:
    with Pico(files=build("armv6m"), sensor=False) as pico:
        print("Microseconds per 6-axis frame through Histogram.feed, on the emulated Pico")
        print(f"{'frames a call':35}{1:8}{32:8}{128:8}")
        print(pico.run(_SCRIPT), end="")
