"""Stored bytes under a checksum, so that damage is never taken for data.

Saved state is b"ONS", the format's version, the CRC-32 of what identifies its owner, the
little-endian items of the owner's arrays, and the CRC-32 of all before.
"""

import struct
from binascii import crc32

from . import check_version

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Sequence

_MAGIC = b"ONS"
_VERSION = 1


def checksum(data: bytes) -> bytes:
    """The CRC-32 as zlib computes it, in four little-endian bytes."""
    return struct.pack("<I", crc32(data))


def seal(data: bytes) -> bytes:
    """`data`, then its checksum."""
    return data + checksum(data)


def unseal(sealed: bytes) -> bytes:
    """What `seal` was given, or b"" if that is damaged."""
    data = sealed[:-4]
    return data if sealed[-4:] == checksum(data) else b""


def pack(identity: str, arrays: "Sequence[array[int]]") -> bytes:
    """The arrays' items as saved state."""
    header = [_MAGIC, bytes([_VERSION]), checksum(identity.encode())]
    return seal(b"".join(header + [bytes(items) for items in arrays]))


def unpack(sealed: bytes, identity: str, arrays: "Sequence[array[int]]") -> None:
    """Fill `arrays` from `pack`'s bytes, or raise ValueError and leave them as they are."""
    data = unseal(bytes(sealed))
    if data[:3] != _MAGIC or len(data) < 8:
        raise ValueError("the saved state is damaged or is not onnorm's; start afresh")
    check_version("the saved state", data[3], _VERSION)
    sizes = [len(bytes(items)) for items in arrays]
    if data[4:8] != checksum(identity.encode()) or len(data) != 8 + sum(sizes):
        raise ValueError("the saved state is from another config or rate; use that one")
    at = 8
    for items, size in zip(arrays, sizes):
        if size:
            code = "H" if size == 2 * len(items) else "i"
            items[:] = type(items)(code, data[at : at + size])
        at += size
