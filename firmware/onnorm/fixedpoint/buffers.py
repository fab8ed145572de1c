"""Making, clearing and checking the buffers that kernels use: viper checks none."""

import sys
from array import array

from .._viper import micropython, ptr8, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MICROPYTHON = sys.implementation.name == "micropython"


def i32_zeros(count: int) -> "array[int]":
    """`count` 32-bit zeros."""
    return array("i", bytes(4 * count))


def u16_zeros(count: int) -> "array[int]":
    """`count` unsigned 16-bit zeros."""
    return array("H", bytes(2 * count))


@micropython.viper
def clear(buffer: ptr32, count: int):
    """Zero the first `count` words."""
    for index in range(count):
        buffer[index] = 0


@micropython.viper
def store(buffer: ptr32, slot: int, value: int):
    """buffer[slot] = value, for a constant slot. MicroPython 1.25 miscompiles that on Xtensa.

    The sum keeps 1.26 and 1.27 from corrupting the index's register on Arm and RISC-V.
    """
    buffer[slot + 0] = value


@micropython.viper
def address(buffer: ptr8) -> ptr8:
    """What a kernel takes fastest in place of `buffer`: in native code an int, else itself."""
    return buffer


@micropython.native
def checked(frames: "Any") -> "Any":
    """`frames` as kernels can read it, if it holds int16 or nothing. Allocates nothing."""
    kind = frames.__class__
    if (kind is array or kind is memoryview) and _MICROPYTHON and frames:
        # Arrays have no typecode here, but stores truncate: only int16 reads this back so.
        kept = frames[0]
        frames[0] = 0x18000
        probe, frames[0] = frames[0], kept
        if probe == -32768:
            return frames
    return _checked_by_format(frames, kind)


def _checked_by_format(frames: "Any", kind: type) -> "Any":
    if not len(frames):
        return frames
    if kind is not array and kind is not memoryview:
        if hasattr(frames, "strides"):  # NumPy's own items would do arithmetic in 16 bits
            return checked(memoryview(frames))
    elif (
        not _MICROPYTHON and getattr(frames, "typecode" if kind is array else "format", "h") == "h"
    ):
        if getattr(frames, "ndim", 1) == 1:
            return frames
    raise TypeError('frames must be interleaved in an array("h"), or a flat NumPy array of int16')


def frame_count(frames: "array[int]", count: "int | None", channels: int) -> int:
    """How many frames a call names, once `frames` is known to hold them. Allocates nothing."""
    size = len(frames)
    if count is None:
        if size % channels:
            raise ValueError("%d samples are not whole frames of %d channels" % (size, channels))
        return size // channels
    if not 0 <= count <= size // channels:
        raise ValueError("count is %r; frames holds 0 to %d" % (count, size // channels))
    return count
