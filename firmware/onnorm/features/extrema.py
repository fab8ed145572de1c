"""`min` and `max`, by monotonic deques over the extrema of whole runs.

A run ends wherever a later window will start, so only its extreme can ever matter. Each sample
is compared once, and each run enters and leaves a deque once.
"""

from array import array

from .._viper import micropython, ptr16, ptr32
from ..fixedpoint.buffers import i32_zeros, u16_zeros
from . import columns_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan
    from . import Feature


@micropython.viper
def _extrema(
    left: int, value: int, now: ptr32, setup: ptr32, state: ptr32, history: ptr16, rows: ptr32, more
):
    """Exact. A deque is a ring of frame times modulo 2**16; its values stay in the history.

    State: the next window's time, then the front and length of each deque.
    """
    rings = ptr16(more[0])
    peaks = ptr32(more[1])
    window = now[6]
    hop = now[7]
    size = setup[2]
    row = 0
    while row < now[2]:
        time = state[0]
        state[0] = time + hop & 65535
        signal = 0
        while signal < now[4]:
            start = now[5] * signal + now[3] + row * hop
            begin = 0
            end = hop
            if row | now[12]:
                begin = window - hop
                end = setup[3]
            while begin < window:
                if end > window:
                    end = window
                stop = start + end
                left = low_at = high_at = end - begin
                low = high = history[stop - left]
                left -= 1
                while left:
                    value = history[stop - left]
                    if (value - low | high - value) >> 16:
                        if value < low:
                            low = value
                            low_at = left
                        else:
                            high = value
                            high_at = left
                    left -= 1

                side = 0  # 0 for min; 1 for max, which is the min of the flipped values
                while side < 2:
                    deque = 2 * signal + side
                    ring = deque * size
                    front = state[2 * deque + 1]
                    left = state[2 * deque + 2]
                    while left and rings[ring + front] - time & 32768:
                        front = front + 1 if front + 1 - size else 0
                        left -= 1
                    flip = side * 65535
                    while True:
                        back = left + front
                        if back > size:
                            back -= size
                        if not left:
                            break
                        value = rings[ring + back - 1] - time & 65535
                        if history[value + start] ^ flip < low:
                            break
                        left -= 1
                    rings[ring + back if back - size else ring] = time + end - low_at & 65535
                    state[2 * deque + 1] = front
                    state[2 * deque + 2] = left + 1
                    if end == window:
                        value = history[(rings[ring + front] - time & 65535) + start]
                        peaks[2 * row * now[4] + deque] = value
                        if setup[side]:
                            value -= (now[11] >> signal & 1) << 15
                            rows[row * now[9] + now[10] * signal + setup[side]] = value
                    low = high ^ 65535
                    low_at = high_at
                    side += 1
                begin = end
                end += hop
            signal += 1
        row += 1


def peaks(plan: "Plan") -> "array[int]":
    """Shared: each row's and signal's least and greatest sample, in offset binary."""
    hops, rest = divmod(plan.window, plan.hop)
    size = 2 * hops + 1 if rest else hops
    deques = 2 * len(plan.signals)
    rings, found = u16_zeros(deques * size), i32_zeros(deques * plan.most_rows)
    plan.other_state.append(rings)
    setup = array("i", columns_of(plan.features, "min", "max") + [size, hops * plan.hop])
    state = plan.state(plan.window_state, 1 + 2 * deques)
    plan.step(_extrema, setup, state, plan.history, plan.rows, (rings, found))
    return found


def build(plan: "Plan", features: "list[Feature]") -> None:
    plan.shared(peaks)
