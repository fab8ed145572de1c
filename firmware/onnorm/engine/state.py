"""A pipeline's state as bytes."""

from ..config.fingerprint import fingerprint
from ..envelope import pack, unpack
from ..fixedpoint.buffers import u16_zeros
from ..fixedpoint.rational import five_digits
from .window import ORIGIN, PENDING, UNBROKEN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from .plan import Plan


def _parts(plan: "Plan", cursor: "array[int]") -> "tuple[str, list[array[int]]]":
    """A pipeline's identity and arrays, with room last for each signal's history."""
    identity = "%s %d/%d" % ((fingerprint(plan.config),) + five_digits(plan.rate_hz))
    arrays = [cursor, plan.status] + plan.window_state + plan.stream_state + plan.other_state
    return identity, arrays + [u16_zeros(plan.lookback + plan.window - 1) for _ in plan.signals]


def save(plan: "Plan") -> bytes:
    """A pipeline's state. It does not depend on `block`."""
    cursor = plan.cursor.words[:]  # saved as if each run of the history were rewound
    origin, cursor[ORIGIN] = cursor[ORIGIN], 0
    first, last = 0 if cursor[UNBROKEN] else plan.lookback, plan.lookback + cursor[PENDING]
    identity, arrays = _parts(plan, cursor)
    for signal, run in enumerate(arrays[-len(plan.signals) :]):
        start = signal * plan.stride + origin
        run[first:last] = plan.history[start + first : start + last]
    return pack(identity, arrays)


def restore(plan: "Plan", data: bytes) -> None:
    identity, arrays = _parts(plan, plan.cursor.words)
    unpack(data, identity, arrays)
    for signal, run in enumerate(arrays[-len(plan.signals) :]):
        plan.history[signal * plan.stride : signal * plan.stride + len(run)] = run
