"""`corr(a,b)` and `acf4`, in Q12: the mean product of two windows' scores, one of them delayed.

Deviations are scaled so that their standard deviation lies from 2**8 to 2**9. A window's squares
then sum to about 2**30 at most, and by Cauchy and Schwarz so do the products.
"""

from .. import config_error
from .._viper import const, micropython, ptr16, ptr32
from ..engine.context import (
    cell,
    row_count,
    signal_count,
    window_index,
    window_length,
    window_start,
)
from ..fixedpoint.arithmetic import excess_bits, greatest, least, shifted
from . import Feature
from .averages import averages
from .deviations import deviations
from .names import whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan

_ONE = const(4096)


@micropython.viper
def _covariance(
    history: ptr16,
    begin: int,
    end: int,
    centre: int,
    shift: int,
    apart: int,
    other_centre: int,
    other_shift: int,
    window: int,
) -> int:
    """The scaled deviations times those that lie `apart` from them, summed, over `window`."""
    total = 0
    for at in range(begin, end):
        deviation = (history[at] << 14) - centre >> shift
        total += deviation * ((history[at + apart] << 14) - other_centre >> other_shift)
    return total // window


@micropython.viper
def _coefficient(
    ctx: ptr32, history: ptr16, means: ptr32, stds: ptr32, row: int, one: int, other: int, lag: int
) -> int:
    """Right to 0.01; 0 if either signal is constant."""
    a, b = int(window_index(ctx, row, one)), int(window_index(ctx, row, other))
    if not stds[a] or not stds[b]:
        return 0
    shift_a, shift_b = int(excess_bits(stds[a], 9)), int(excess_bits(stds[b], 9))
    centre_a, centre_b = means[a] - (1 << shift_a >> 1), means[b] - (1 << shift_b >> 1)
    start, window = int(window_start(ctx, row, one)), int(window_length(ctx))
    end, apart = start + window - lag, int(window_start(ctx, row, other)) + lag - start
    product = int(
        _covariance(history, start, end, centre_a, shift_a, apart, centre_b, shift_b, window)
    )
    spread = int(shifted(stds[a], 6 - shift_a)) * int(shifted(stds[b], 6 - shift_b)) >> 12
    return int(greatest(least((product * _ONE + (spread >> 1)) // spread, _ONE), 0 - _ONE))


@micropython.viper
def _acf(
    ctx: ptr32, history: ptr16, means: ptr32, stds: ptr32, table: ptr32, column: int, lag: int
):
    for row in range(int(row_count(ctx))):
        for signal in range(int(signal_count(ctx))):
            value = int(_coefficient(ctx, history, means, stds, row, signal, signal, lag))
            table[int(cell(ctx, row, signal)) + column] = value


@micropython.viper
def _corr(
    ctx: ptr32,
    history: ptr16,
    means: ptr32,
    stds: ptr32,
    table: ptr32,
    column: int,
    one: int,
    other: int,
):
    for row in range(int(row_count(ctx))):
        value = int(_coefficient(ctx, history, means, stds, row, one, other, 0))
        table[int(cell(ctx, row, 0)) + column] = value


def _pair(name: str) -> "list[str]":
    return [part.strip() for part in name[len("corr(") : -1].split(",")]


class Correlation(Feature):
    bits, power = 12, 0

    def __init__(self, name: str, numbers: "list[tuple[int, int]]", plan: "Plan") -> None:
        super().__init__(name, numbers, plan)
        if numbers:
            allowed = "a lag from 1 to half the window of %d frames" % plan.window
            whole(name, numbers[0], 1, plan.window // 2, allowed)
            return
        self.inputs = _pair(name)
        if not name.endswith(")") or len(self.inputs) != 2:
            raise config_error("features", name, "two signals, as in corr(ax,ay)")
        for signal in self.inputs:
            if signal not in plan.names:
                allowed = "channels or derived signals in corr: " + ", ".join(plan.names)
                raise config_error("features", signal, allowed, plan.names)
        pairs = ["_".join(_pair(f)) for f in plan.config["features"] if f.startswith("corr(")]
        if pairs.count("_".join(self.inputs)) > 1:
            raise config_error("features", name, "each pair only once")

    def label(self, index: int) -> str:
        return "corr" if self.inputs else self.name

    @staticmethod
    def build(plan: "Plan", features: "list[Feature]") -> None:
        (_, means), stds = plan.need(averages), plan.need(deviations)
        for feature in features:
            shared = plan.history, means, stds, plan.table, feature.column
            if feature.inputs:
                plan.step(_corr, *shared + tuple(map(plan.signals.index, feature.inputs)))
            else:
                plan.step(_acf, *shared + (feature.numbers[0][0],))
