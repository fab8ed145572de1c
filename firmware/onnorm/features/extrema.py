"""`min` and `max`, by monotonic deques over the extrema of whole runs.

A run ends wherever a later window will start, so only its extreme can ever matter. Each sample
is compared once, and each run enters and leaves a deque once. A deque is a ring of frame times
modulo 2**16; its values stay in the history.
"""

from .._viper import const, micropython, ptr16, ptr32
from ..engine.context import (
    cell,
    follows,
    hop_length,
    row_count,
    signal_count,
    window_index,
    window_length,
    window_start,
    zero_level,
)
from ..fixedpoint.arithmetic import least
from ..fixedpoint.buffers import u16_zeros
from . import COUNTS, Feature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan

_TIME = const(0)  # state: the time of the next window's start, then two words for each deque
_FRONT = const(1)
_LENGTH = const(2)


@micropython.viper
def _scan(history: ptr16, begin: int, end: int) -> int:
    """How far after `begin` the first least and first greatest sample lie, as low << 16 | high."""
    low_at = high_at = begin
    low = high = history[low_at]
    for at in range(begin + 1, end):
        value = history[at]
        if value < low:
            low, low_at = value, at
        elif value > high:
            high, high_at = value, at
    return low_at - begin << 16 | high_at - begin


@micropython.viper
def _wrapped(index: int, size: int) -> int:
    return index - size if index >= size else index


@micropython.viper
def _push(
    state: ptr32, rings: ptr16, history: ptr16, deque: int, size: int, start: int, place: int
) -> int:
    """Enter the sample at `place` of the window that begins at `start`. Returns the extreme.

    An odd deque is for the greatest, which is the least of the flipped values.
    """
    time, ring, flip = state[_TIME], deque * size, (deque & 1) * 65535
    front, length = state[2 * deque + _FRONT], state[2 * deque + _LENGTH]
    while length and rings[ring + front] - time & 32768:  # it has left the window
        front = int(_wrapped(front + 1, size))
        length -= 1
    while length:
        back = rings[ring + int(_wrapped(front + length - 1, size))] - time & 65535
        if history[start + back] ^ flip < history[start + place] ^ flip:
            break
        length -= 1
    rings[ring + int(_wrapped(front + length, size))] = time + place & 65535
    state[2 * deque + _FRONT], state[2 * deque + _LENGTH] = front, length + 1
    return history[start + (rings[ring + front] - time & 65535)]


@micropython.viper
def _extremes(
    ctx: ptr32,
    state: ptr32,
    rings: ptr16,
    history: ptr16,
    lows: ptr32,
    highs: ptr32,
    size: int,
    last_cut: int,
):
    """Exact. Runs are cut at each hop from a window's start; `last_cut` is the last such place."""
    window, hop = int(window_length(ctx)), int(hop_length(ctx))
    for row in range(int(row_count(ctx))):
        for signal in range(int(signal_count(ctx))):
            start, index = int(window_start(ctx, row, signal)), int(window_index(ctx, row, signal))
            begin, cut = 0, hop
            if int(follows(ctx, row)):
                begin, cut = window - hop, last_cut
            while begin < window:
                found = int(_scan(history, start + begin, start + int(least(cut, window))))
                low, high = begin + (found >> 16), begin + (found & 65535)
                lows[index] = int(_push(state, rings, history, 2 * signal, size, start, low))
                highs[index] = int(_push(state, rings, history, 2 * signal + 1, size, start, high))
                begin, cut = cut, cut + hop
        state[_TIME] = state[_TIME] + hop & 65535


@micropython.viper
def _write(ctx: ptr32, lows: ptr32, highs: ptr32, table: ptr32, low_column: int, high_column: int):
    """A column of 0 is not wanted."""
    for row in range(int(row_count(ctx))):
        for signal in range(int(signal_count(ctx))):
            window, to = int(window_index(ctx, row, signal)), int(cell(ctx, row, signal))
            if low_column:
                table[to + low_column] = lows[window] - int(zero_level(ctx, signal))
            if high_column:
                table[to + high_column] = highs[window] - int(zero_level(ctx, signal))


def extremes(plan: "Plan") -> "tuple[array[int], array[int]]":
    """Each window's least and greatest sample, in offset binary."""
    hops, rest = divmod(plan.window, plan.hop)
    size, deques = 2 * hops + 1 if rest else hops, 2 * len(plan.signals)
    rings, lows, highs = u16_zeros(deques * size), plan.per_window(), plan.per_window()
    plan.other_state.append(rings)
    state = plan.state(plan.window_state, 1 + 2 * deques)
    plan.step(_extremes, state, rings, plan.history, lows, highs, size, hops * plan.hop)
    return lows, highs


class Extrema(Feature):
    bits, floor = 0, COUNTS

    @staticmethod
    def build(plan: "Plan", features: "list[Feature]") -> None:
        lows, highs = plan.need(extremes)
        columns = {feature.name: feature.column for feature in features}
        plan.step(_write, lows, highs, plan.table, columns.get("min", 0), columns.get("max", 0))
