"""The newest value of each window."""

from .._viper import micropython, ptr16, ptr32
from ..engine.context import (
    cell,
    hop_length,
    row_count,
    signal_count,
    window_length,
    window_start,
    zero_level,
)
from . import COUNTS, Feature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan


@micropython.viper
def _pick(
    history: ptr16, table: ptr32, at: int, hop: int, to: int, stride: int, count: int, zero: int
):
    for _ in range(count):
        table[to] = history[at] - zero
        at += hop
        to += stride


@micropython.viper
def _newest(ctx: ptr32, history: ptr16, table: ptr32, column: int):
    """Exact."""
    hop, stride = int(hop_length(ctx)), int(cell(ctx, 1, 0))
    for signal in range(int(signal_count(ctx))):
        newest = int(window_start(ctx, 0, signal)) + int(window_length(ctx)) - 1
        to = int(cell(ctx, 0, signal)) + column
        _pick(history, table, newest, hop, to, stride, row_count(ctx), zero_level(ctx, signal))


class Sample(Feature):
    bits, floor = 0, COUNTS

    @staticmethod
    def build(plan: "Plan", features: "list[Feature]") -> None:
        plan.step(_newest, plan.history, plan.table, features[0].column)
