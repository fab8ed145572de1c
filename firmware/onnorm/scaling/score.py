"""The adaptive z-score of 16-bit samples: the default scaler, and the hottest loop."""

from .. import borrow
from .._viper import const, micropython, ptr16, ptr32
from .gains import adaptive

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan

_FIRST = const(0xF8000)  # the gain word for k = 1
_BIAS = const(0x20000000)  # keeps a stored mean positive


@micropython.viper
def _score(
    dev: int, var: int, now: ptr32, layout: ptr32, state: ptr32, frames: ptr16, history: ptr16, more
):
    """Score each sample by the statistics before it, then update them. Allocates nothing.

    Output: Q10 offset binary, limited to +-16; within 0.001 + 0.002*|z| of the exact recursion.

    Each signal keeps its mean in Q14, a carry, and its variance as a mantissa and an exponent e.
    `dev` is the deviation >> e, and `var` is 192 times the variance in that unit, held in
    [2**28, 5 * 2**28), so sigma is 1182 to 2643 units. The factor 192 puts the floor of 1/12
    count squared exactly at the bottom of that range when e is at its least, 2. The carry holds
    what the mean has not yet moved, so that a tiny k cannot stall it.

    `dev` is limited to 14 bits, and to fewer as k grows, so that no product passes 2**30 * 1.5 and
    `var` stays below 2**31. A greater one takes the slow path, which raises e first.
    """
    inverse = ptr16(more[0])
    gains = ptr32(more[1])
    top = gains[0]
    middle = 65537
    middle <<= 14
    width = layout[0]
    shift = rounding = limit = bits = grow = decay = drop = carry_shift = carry_mask = 0
    k = k_mean = k_var = 0
    signal = 0
    while signal < now[4]:
        at = signal << 2
        mean = state[at] - _BIAS
        carry = state[at + 1]
        var = state[at + 2]
        e = state[at + 3] + 2
        out = now[1] + now[5] * signal
        end = out + now[0]
        signal += 1
        source = layout[signal]
        waiting = top if top - 1 or not k else 0  # a lone gain is unpacked only once
        if gains[1] == _FIRST:
            mean = (frames[source] + 32768 & 65535) << 14
        scale = inverse[(var >> 20) - 256 if var >> 28 else 0]
        while out - end:
            if waiting:
                waiting -= 1
                dev = gains[top - waiting]
                if (dev >> 16) - shift:
                    shift = dev >> 16
                    drop = shift - 23 if shift > 23 else 0
                    rounding = 1 << drop >> 1
                    grow = shift - 8 - drop
                    decay = grow - 7
                    bits = grow + 15 >> 1
                    limit = 1 << bits - 1
                    carry_shift = shift - 1
                    carry_mask = (1 << carry_shift) - 1
                k = dev = dev & 65535
                k_mean = dev + 1 >> 1
                k_var = (dev - (dev * dev >> shift)) * 3 + 2 >> 2  # k(1 - k) * 192/256

            dev = ((frames[source] + 32768 & 65535) << 14) - mean >> e
            if not dev + limit >> bits:
                history[out] = dev * scale + middle >> 15
                var += (dev * k_var >> grow) * dev - ((var >> 15) * k >> decay) + rounding >> drop
                dev = dev * k_mean + carry
            else:
                z = 16384 if dev > 0 else -16384
                if dev < 45000 and dev > -45000:
                    added = (dev * scale >> 14) + 1 >> 1
                    if added < 16384 and added > -16384:
                        z = added
                history[out] = z + 32768
                excess = 0
                while dev + 16384 >> 15:
                    dev >>= 1
                    excess += 1
                var -= ((var >> 15) * k >> decay) + rounding >> drop
                added = (dev * k_var >> 15) * dev
                power = 2 * excess + 23 - shift  # var is to gain added * 2**power
                while power > 0:
                    if added >> 28:
                        var >>= 2
                        e += 1
                        excess -= 1
                        power -= 2
                    else:
                        added <<= 1
                        power -= 1
                var += added >> 0 - power
                dev *= k_mean
                if excess > 0:
                    mean += dev >> carry_shift - excess << e
                    dev = ((dev & carry_mask >> excess) << excess) + carry
                else:
                    dev = (dev >> 0 - excess) + carry
            carry = dev & carry_mask
            mean = (dev >> carry_shift << e) + mean

            dev = (var >> 20) - 256
            if dev >> 10:
                if dev > 0:
                    var >>= 2
                    e += 1
                while e > 2 and not var >> 28:
                    var <<= 2
                    e -= 1
                dev = (var >> 20) - 256 if var >> 28 else 0
            scale = inverse[dev + 0]
            source += width
            out += 1
        state[at] = mean + _BIAS
        state[at + 1] = carry
        state[at + 2] = var
        state[at + 3] = e - 2


def build(plan: "Plan", frames: "array[int] | None", layout: "list[int]") -> None:
    """`layout` is the width of a frame, then each signal's place in it."""
    inverse = borrow("scaling.inverse_roots", "table")
    state = plan.state(plan.stream_state, 4 * len(plan.signals))
    plan.step(_score, layout, state, frames, plan.history, (inverse, adaptive(plan)))
