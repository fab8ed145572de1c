"""A pipeline's state as bytes."""

from ..config.fingerprint import fingerprint
from ..envelope import pack, unpack
from ..fixedpoint.buffers import u16_zeros
from .window import rewind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from .plan import Plan


def _parts(plan: "Plan", clock: "array[int]") -> "tuple[str, list[array[int]]]":
    """A pipeline's identity and arrays, with room last for each signal's history."""
    identity = "%s %d/%d" % ((fingerprint(plan.config),) + plan.rate)
    arrays = [clock, plan.status] + plan.window_state + plan.stream_state + plan.other_state
    return identity, arrays + [u16_zeros(plan.lookback + plan.window - 1) for _ in plan.signals]


def save(plan: "Plan", now: "array[int]", clock: "array[int]") -> bytes:
    """A pipeline's state. It does not depend on `block`."""
    rewind(0, 0, now, clock, plan.history)
    identity, arrays = _parts(plan, clock)
    first, last = 0 if clock[3] else plan.lookback, plan.lookback + clock[1]
    for signal, run in enumerate(arrays[-len(plan.signals) :]):
        for index in range(first, last):
            run[index] = plan.history[signal * plan.stride + index]
    return pack(identity, arrays)


def restore(plan: "Plan", clock: "array[int]", data: bytes) -> None:
    identity, arrays = _parts(plan, clock)
    unpack(data, identity, arrays)
    for signal, run in enumerate(arrays[-len(plan.signals) :]):
        plan.history[signal * plan.stride : signal * plan.stride + len(run)] = run
