"""`spectrum` and bands: DFT bins from whichever transform is cheaper, then amplitudes and RMS."""

from .. import config_error, load
from .._viper import const, micropython, ptr32
from ..fixedpoint.buffers import i32_zeros
from ..fixedpoint.sqrt import root
from .amplitudes import amplitudes
from .sums import moments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan
    from . import Feature

# setup: first bin, bins, 1 if tapered, the spectrum's column, the end of the list; then the bands
_HEAD = const(5)


@micropython.viper
def _band(
    left: int, value: int, found: ptr32, stop: int, count: int, nyquist: int, hann: int
) -> int:
    """The RMS, in Q8, of the `count` amplitudes before `stop`; the last is halved if `nyquist`."""
    left = count
    value = 0
    while left:
        value |= found[stop - left]
        left -= 1
    shift = 0
    while value >> shift + 15:
        shift += 1
    high = low = 0
    left = count
    while left:
        value = (found[stop - left] << 1 >> shift) + 1 >> 1
        value *= value
        high += value >> 15
        low += value & 32767
        left -= 1
    if nyquist:
        high -= value >> 16
        low -= value >> 1 & 32767
    if high >> 13:
        high = (high << 3) + (low >> 12)
        shift += 6
    else:
        high = (high << 15) + low
    return int(root(high // 3 if hann else high >> 1, shift))


@micropython.viper
def finish(setup_, values, turn: int, rows, at: int, found, window: int):
    """Write one signal's spectrum and bands into the row whose columns count from `at`."""
    setup = ptr32(setup_)
    source, to = found, 0
    if setup[3]:
        source, to = rows, at + setup[3]
    amplitudes(0, 0, values, 2 * setup[2], 2, setup[1], source, to, 1, turn * setup[2])
    out = ptr32(rows)
    band = _HEAD
    while band < setup[4]:
        last = setup[band + 2]
        nyquist = 1 if 2 * last == window else 0
        stop = to + last + 1 - setup[0]
        count = last + 1 - setup[band + 1]
        out[at + setup[band]] = int(_band(0, 0, source, stop, count, nyquist, setup[2]))
        band += 3


def _bins(plan: "Plan", band: "Feature") -> "tuple[int, int]":
    """The first and last DFT bin in a band."""
    low, high = (plan.turns("features", band.name, hz) for hz in band.numbers)
    first, last = max(-(-plan.window * low[0] // low[1]), 1), plan.window * high[0] // high[1]
    if first > last:
        spacing = plan.rate_hz / plan.window
        allowed = "low-high around a multiple of %g Hz, or a longer window" % spacing
        raise config_error("features", band.name, allowed)
    return first, last


def build(plan: "Plan", features: "list[Feature]") -> None:
    window, hann = plan.window, plan.config["taper"] == "hann"
    column, bands, spans = 0, [], []
    for feature in features:
        if feature.numbers:
            spans.append(_bins(plan, feature))
            bands += [feature.column, spans[-1][0], spans[-1][1]]
        else:
            spans.append((1, window // 2))
            column = feature.column
    first = min(span[0] for span in spans)
    count = max(span[1] for span in spans) + 1 - first
    setup = [first, count, hann, column, _HEAD + len(bands)] + bands

    # Cycles for one row of one signal, as measured on a Cortex-M0+.
    bins, stages = count + 2 * hann, len(bin(window)) - 4
    sliding = bins * (400 + 110 * (2 * plan.lookback or window))
    fast = window * (250 + 60 * stages) + 250 * bins
    use_fft = window >= 4 and not window & window - 1 and fast < sliding
    scratch = plan.shared(moments), i32_zeros(2 * bins), i32_zeros(1 if column else count)
    load("features.fft" if use_fft else "features.sliding_dft", "build")(plan, setup, bins, scratch)
