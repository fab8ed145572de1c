"""`p0` to `p100` and `iqr`: exact order statistics, interpolated as NumPy does by default.

With a long hop each window is partitioned afresh, only as far as the wanted ranks need. With a
short one, a sorted copy of the window is kept up to date.
"""

from .. import config_error
from .._viper import const, micropython, ptr16, ptr32
from ..engine.context import (
    cell,
    follows,
    hop_length,
    row_count,
    signal_count,
    window_length,
    window_start,
    zero_level,
)
from ..fixedpoint.buffers import u16_zeros
from ..fixedpoint.rational import nearest
from . import COUNTS, Feature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan

# The words of a term
_COLUMN = const(0)
_RANK = const(1)
_WEIGHT = const(2)  # of the next rank, in Q24
_SUBTRACTED = const(3)  # 1 if it is taken from the term before
_TERM_WORDS = const(4)


@micropython.viper
def _partition(work: ptr16, pivot: int, up: int, down: int) -> int:
    """Hoare's partition of work[up:down + 1]. Returns where its lower part ends."""
    while True:
        while work[up] < pivot:
            up += 1
        while work[down] > pivot:
            down -= 1
        if up >= down:
            return down
        work[up], work[down] = work[down], work[up]
        up += 1
        down -= 1


@micropython.viper
def _select(work: ptr16, wanted: ptr16, stack: ptr16, base: int, window: int):
    """Quicksort the window at `base`, leaving alone the parts that hold no wanted rank.

    `wanted[i]` counts the wanted ranks below i. Pivots are drawn at pseudo-random places, so no
    signal's shape makes this quadratic. The smaller part goes first, so 13 parts wait at most.
    """
    first, last = 0, window - 1
    waiting = 0
    luck = 1
    while True:
        if first < last and wanted[last + 1] != wanted[first]:
            luck = luck * 25173 + 13849 & 65535
            pivot = work[base + first + ((last - first) * luck >> 16)]
            cut = int(_partition(work, pivot, base + first, base + last)) - base
            if cut - first < last - cut:
                stack[waiting], stack[waiting + 1], last = cut + 1, last, cut
            else:
                stack[waiting], stack[waiting + 1], first = first, cut, cut + 1
            waiting += 2
        elif waiting:
            waiting -= 2
            first, last = stack[waiting], stack[waiting + 1]
        else:
            break


@micropython.viper
def _replace(work: ptr16, base: int, window: int, leaving: int, entering: int):
    """Find a value in the sorted window, and move its hole to where the new one belongs."""
    hole, span = base, window
    while span > 1:
        if work[hole + (span >> 1)] <= leaving:
            hole += span >> 1
        span -= span >> 1
    while hole > base and work[hole - 1] > entering:
        work[hole] = work[hole - 1]
        hole -= 1
    while hole + 1 < base + window and work[hole + 1] < entering:
        work[hole] = work[hole + 1]
        hole += 1
    work[hole] = entering


@micropython.viper
def _copy(work: ptr16, history: ptr16, base: int, start: int, window: int):
    for index in range(window):
        work[base + index] = history[start + index]


@micropython.viper
def _write(terms: ptr32, work: ptr16, table: ptr32, count: int, base: int, to: int, zero: int):
    """quantile = x[rank] + weight * (x[rank + 1] - x[rank]), in Q8."""
    before = 0
    for term in range(0, count * _TERM_WORDS, _TERM_WORDS):
        at, weight = base + terms[term + _RANK], terms[term + _WEIGHT]
        value = work[at] - zero << 8
        if weight:
            rise = work[at + 1] - work[at]
            value += rise * (weight >> 12) + (rise * (weight & 4095) >> 12) + 8 >> 4
        table[to + terms[term + _COLUMN]] = before - value if terms[term + _SUBTRACTED] else value
        before = value


@micropython.viper
def _quantiles(
    ctx: ptr32,
    terms: ptr32,
    history: ptr16,
    work: ptr16,
    wanted: ptr16,
    stack: ptr16,
    table: ptr32,
    count: int,
    kept_sorted: int,
):
    window, hop = int(window_length(ctx)), int(hop_length(ctx))
    for signal in range(int(signal_count(ctx))):
        base = signal * window if kept_sorted else 0
        for row in range(int(row_count(ctx))):
            start = int(window_start(ctx, row, signal))
            if kept_sorted and int(follows(ctx, row)):
                for at in range(start - hop, start):
                    _replace(work, base, window, history[at], history[at + window])
            else:
                _copy(work, history, base, start, window)
                _select(work, wanted, stack, base, window)
            _write(terms, work, table, count, base, cell(ctx, row, signal), zero_level(ctx, signal))


class Quantiles(Feature):
    floor = COUNTS

    def __init__(self, name: str, numbers: "list[tuple[int, int]]", plan: "Plan") -> None:
        super().__init__(name, numbers or [(75, 1), (25, 1)], plan)
        if self.numbers[0][0] > 100 * self.numbers[0][1]:
            raise config_error("features", name, "a percentile from p0 to p100")

    @staticmethod
    def build(plan: "Plan", features: "list[Feature]") -> None:
        window = plan.window
        # Saved state has a sorted copy exactly where this holds.
        kept_sorted = plan.lookback > 0 and plan.hop * (400 + 19 * window) < 330 * window
        terms: list[int] = []
        ranks: set[int] = set()
        for feature in features:
            for index, (top, bottom) in enumerate(feature.numbers):
                rank, weight = divmod(nearest((window - 1) * top << 24, 100 * bottom), 1 << 24)
                terms += [feature.column, rank, weight, index]
                ranks.update((rank, rank + (weight > 0)))
        wanted = u16_zeros(window + 1)
        for rank in range(window):
            wanted[rank + 1] = wanted[rank] + (kept_sorted or rank in ranks)
        work = u16_zeros(window * (len(plan.signals) if kept_sorted else 1))
        if kept_sorted:
            plan.other_state.append(work)
        buffers = terms, plan.history, work, wanted, u16_zeros(32), plan.table
        plan.step(_quantiles, *buffers + (len(terms) // _TERM_WORDS, int(kept_sorted)))
