"""`centroid_hz`: the mean frequency of the spectrum's power.

The transform's amplitudes are in 256ths of a count, which is too coarse for a signal that only
flickers by a count or so. Such a window is done again by a plain DFT, which skips the many samples
that equal the rounded mean.
"""

from .._viper import const, micropython, ptr16, ptr32
from ..engine.context import (
    cell,
    row_count,
    signal_count,
    window_index,
    window_length,
    window_start,
)
from ..fixedpoint.buffers import i32_zeros
from ..fixedpoint.sqrt import root
from ..fixedpoint.trig import circle
from .amplitudes import BIAS, NO_TURN, amplitude
from .averages import averages
from .bins import CENTROID
from .deviations import deviations
from .frequency import Frequency
from .spectrum import transform
from .summaries import centroid_bin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan
    from . import Feature

# The words of `params`
_COLUMN = const(0)
_FAINT = const(1)  # the standard deviation under which a window is done again, in Q14
_HANN = const(2)

_RE = const(0)
_IM = const(1)
_ONE = const(2048)  # a twiddle's 1, which `circle` also adds to each


@micropython.viper
def _dft(history: ptr16, twiddles: ptr16, values: ptr32, start: int, window: int, level: int):
    """Bins 0 to window / 2 + 1 of the samples less `level`, below 2**26. The mean's bin is 0."""
    count = (window >> 1) + 2
    for at in range(2 * count):
        values[at] = int(BIAS)
    for time in range(window):
        deviation, phase = history[start + time] - level, 0
        if deviation:
            for k in range(1, count if count <= window else window):
                phase += time - window if phase + time >= window else time
                values[2 * k + _RE] += deviation * (twiddles[2 * phase] - _ONE)
                values[2 * k + _IM] -= deviation * (twiddles[2 * phase + 1] - _ONE)


@micropython.viper
def _redo_faint(
    ctx: ptr32,
    params: ptr32,
    history: ptr16,
    means: ptr32,
    stds: ptr32,
    twiddles: ptr16,
    values: ptr32,
    amplitudes: ptr32,
    table: ptr32,
):
    window = int(window_length(ctx))
    for row in range(int(row_count(ctx))):
        for signal in range(int(signal_count(ctx))):
            index, start = int(window_index(ctx, row, signal)), int(window_start(ctx, row, signal))
            if 0 < stds[index] < params[_FAINT]:
                _dft(history, twiddles, values, start, window, means[index] + 8192 >> 14)
                for at in range(window >> 1):
                    amplitudes[at] = int(
                        amplitude(values, 2 * at + 2, params[_HANN] * int(NO_TURN))
                    )
                centroid = int(centroid_bin(amplitudes, values, window >> 1))
                table[int(cell(ctx, row, signal)) + params[_COLUMN]] = centroid


class Centroid(Frequency):
    kind = CENTROID

    @staticmethod
    def build(plan: "Plan", features: "list[Feature]") -> None:
        fast = plan.need(transform)
        window, (_, means), stds = plan.window, plan.need(averages), plan.need(deviations)
        # Rounding's power grows with the bins, and the sliding DFT also rounds each of its terms.
        faint = max(root(window, 14) // (48 if fast else 12), 1 << 13)
        params = [features[0].column, faint, int(plan.config["taper"] == "hann")]
        scratch = i32_zeros(window + 4), i32_zeros(window // 2), plan.table
        plan.step(_redo_faint, params, plan.history, means, stds, circle(window, 11), *scratch)
        Frequency.build(plan, features)
