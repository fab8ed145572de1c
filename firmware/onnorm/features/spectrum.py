"""`spectrum` and bands: which DFT bins they need, and which transform gives those."""

from .. import config_error
from ..fixedpoint.buffers import i32_zeros
from . import SPECTRAL, Feature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan


def _bins(plan: "Plan", band: Feature) -> "tuple[int, int]":
    """The first and last DFT bin in a band."""
    low, high = (plan.turns("features", band.name, hz) for hz in band.numbers)
    first, last = max(-(-plan.window * low[0] // low[1]), 1), plan.window * high[0] // high[1]
    if first > last:
        spacing = plan.rate_hz / plan.window
        allowed = "low-high around a multiple of %g Hz, or a longer window" % spacing
        raise config_error("features", band.name, allowed)
    return first, last


def _suits_fft(plan: "Plan", bins: int) -> bool:
    """By the rough cost of each transform. They round differently, so this rule is fixed."""
    window, stages = plan.window, len(bin(plan.window)) - 4
    sliding = bins * (400 + 110 * (2 * plan.lookback or window))
    fast = window * (250 + 60 * stages) + 250 * bins
    return window >= 4 and not window & window - 1 and fast < sliding


class Spectrum(Feature):
    floor = SPECTRAL

    def __init__(self, name: str, numbers: "list[tuple[int, int]]", plan: "Plan") -> None:
        super().__init__(name, numbers, plan)
        self.width = 1 if numbers else plan.window // 2
        if not self.width:
            raise config_error("features", name, "it with a window of 2 or more")

    def label(self, index: int) -> str:
        return self.name if self.numbers else "bin%d" % (index + 1)

    @staticmethod
    def build(plan: "Plan", features: "list[Feature]") -> None:
        column, bands, spans = 0, [], []
        for feature in features:
            if feature.numbers:
                spans.append(_bins(plan, feature))
                bands += [feature.column, spans[-1][0], spans[-1][1]]
            else:
                spans.append((1, plan.window // 2))
                column = feature.column
        hann, first = int(plan.config["taper"] == "hann"), min(span[0] for span in spans)
        count = max(span[1] for span in spans) + 1 - first
        params = [first, count, hann, column, len(bands) // 3] + bands
        bins = range(first - hann, first + count + hann)
        if _suits_fft(plan, len(bins)):
            from .fft import build
        else:
            from .sliding_dft import build
        build(plan, params, bins, i32_zeros(count))
