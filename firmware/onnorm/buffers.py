"""Making, clearing and checking the buffers that kernels use: viper checks none."""

import sys
from array import array

from ._viper import micropython, ptr32

_MICROPYTHON = sys.implementation.name == "micropython"


def words(count: int) -> "array[int]":
    """`count` 32-bit zeros."""
    return array("i", bytes(4 * count))


def halves(count: int) -> "array[int]":
    """`count` unsigned 16-bit zeros."""
    return array("H", bytes(2 * count))


@micropython.viper
def clear(buffer: ptr32, count: int):
    """Zero the first `count` words."""
    while count:
        buffer[count - 1] = 0
        count -= 1


def _holds_int16(frames: "array[int]") -> bool:
    if _MICROPYTHON and isinstance(frames, (array, memoryview)):
        # Arrays have no typecode here, but stores truncate: only int16 reads this one back so.
        kept = frames[0]
        frames[0] = 0x18000
        probe, frames[0] = frames[0], kept
        return probe == -32768
    if isinstance(frames, array):
        return getattr(frames, "typecode", "h") == "h"
    view = memoryview(frames)
    return getattr(view, "format", "h") == "h" and getattr(view, "ndim", 1) == 1


def frame_count(frames: "array[int]", count: "int | None", channels: int) -> int:
    """How many frames a call names, once `frames` is known to hold them. Allocates nothing."""
    size = len(frames)
    if size and (isinstance(frames, (list, tuple, bytes, bytearray)) or not _holds_int16(frames)):
        raise TypeError('frames must be an array("h") of interleaved samples')
    if count is None:
        if size % channels:
            raise ValueError("%d samples are not whole frames of %d channels" % (size, channels))
        return size // channels
    if not 0 <= count <= size // channels:
        raise ValueError("count is %r; frames holds 0 to %d" % (count, size // channels))
    return count
