"""State as bytes.

Saved state is b"ONS", the format's version, the CRC-32 of what identifies its owner, the
little-endian items of the owner's arrays, and the CRC-32 of all before.
"""

from binascii import crc32
from struct import pack as pack_fields

from ..config.fingerprint import fingerprint
from ..fixedpoint.buffers import u16_zeros
from .window import rewind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Sequence

    from .plan import Plan

_MAGIC = b"ONS\x01"


def _crc(data: bytes) -> bytes:
    return pack_fields("<I", crc32(data))


def pack(identity: str, arrays: "Sequence[array[int]]") -> bytes:
    """The arrays' items in a versioned, checksummed envelope."""
    data = b"".join([_MAGIC, _crc(identity.encode())] + [bytes(items) for items in arrays])
    return data + _crc(data)


def unpack(data: bytes, identity: str, arrays: "Sequence[array[int]]") -> None:
    """Fill `arrays` from `pack`'s bytes, or raise ValueError and leave them as they are."""
    data = bytes(data)
    if data[:3] != _MAGIC[:3] or data[-4:] != _crc(data[:-4]):
        raise ValueError("the saved state is damaged or is not onnorm's; start afresh")
    if data[:4] != _MAGIC:
        raise ValueError("the saved state has format %d; upgrade onnorm to read it" % data[3])
    sizes = [len(bytes(items)) for items in arrays]
    if data[4:8] != _crc(identity.encode()) or len(data) != 12 + sum(sizes):
        raise ValueError("the saved state is from another config or rate; use that one")
    at = 8
    for items, size in zip(arrays, sizes):
        if size:
            code = "H" if size == 2 * len(items) else "i"
            items[:] = type(items)(code, data[at : at + size])
        at += size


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
