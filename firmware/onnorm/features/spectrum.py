"""`spectrum` and bands: which DFT bins they need, and which transform gives those."""

from .. import config_error
from ..fixedpoint.buffers import i32_zeros
from . import SPECTRAL, Feature
from .bins import RMS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan


def _suits_fft(plan: "Plan", bins: int) -> bool:
    """By the rough cost of each transform. They round differently, so this rule is fixed."""
    window, stages = plan.window, len(bin(plan.window)) - 4
    sliding = bins * (400 + 110 * (2 * plan.lookback or window))
    fast = window * (250 + 60 * stages) + 250 * bins
    return window >= 4 and not window & window - 1 and fast < sliding


class Spectrum(Feature):
    """`numbers` are the ends of its band, if it has one."""

    floor, kind = SPECTRAL, RMS

    def __init__(self, name: str, numbers: "list[tuple[int, int]]", plan: "Plan") -> None:
        super().__init__(name, numbers, plan)
        if plan.window < 2:
            raise config_error("features", name, "it with a window of 2 or more")
        if name == "spectrum":
            self.width = plan.window // 2

    def label(self, index: int) -> str:
        return "bin%d" % (index + 1) if self.name == "spectrum" else self.name

    def span(self, plan: "Plan") -> "tuple[int, int]":
        """The first and last DFT bin that it takes."""
        if not self.numbers:
            return 1, plan.window // 2
        low, high = (plan.turns("features", self.name, hz) for hz in self.numbers)
        first, last = max(-(-plan.window * low[0] // low[1]), 1), plan.window * high[0] // high[1]
        if first > last:
            spacing = plan.rate_hz / plan.window
            allowed = "low-high around a multiple of %g Hz, or a longer window" % spacing
            raise config_error("features", self.name, allowed)
        return first, last

    @staticmethod
    def build(plan: "Plan", features: "list[Feature]") -> None:
        plan.need(transform)


def transform(plan: "Plan") -> bool:
    """Add the one transform that serves the class and its subclasses. True if it is the FFT."""
    column, bands, spans = 0, [], []
    for feature in plan.features:
        if isinstance(feature, Spectrum):
            spans.append(feature.span(plan))
            if feature.name == "spectrum":
                column = feature.column
            else:
                bands += [feature.column, spans[-1][0], spans[-1][1], feature.kind]
    hann, first = int(plan.config["taper"] == "hann"), min(span[0] for span in spans)
    count = max(span[1] for span in spans) + 1 - first
    params = [first, count, hann, column, len(bands) // 4] + bands
    bins = range(first - hann, first + count + hann)
    fast = _suits_fft(plan, len(bins))
    if fast:
        from .fft import build
    else:
        from .sliding_dft import build
    build(plan, params, bins, i32_zeros(count))
    return fast
