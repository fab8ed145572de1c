"""The wire format's constants, and the buffer in which packets wait. See docs/protocol.md.

A packet is little-endian 32-bit words, then any other bytes, then their CRC-32; all in SLIP
framing (RFC 1055).
"""

from array import array
from binascii import crc32

from .._viper import const, micropython, ptr8, ptr16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Region = tuple[Any, int]

VERSION = const(1)

# Kinds of packet.
INFO = const(1)
DATA = const(2)
GAP = const(3)
STATUS = const(4)
ERROR = const(5)
STATE = const(6)
NEWS = const(7)
LOG = const(8)

PREFIX = b"#onnorm "  # of a command; a REPL takes the line for a comment
HELLO = const(0x68)  # h
RECORD = const(0x72)  # r
LEARN = const(0x6C)  # l
TEACH = const(0x74)  # t
PING = const(0x70)  # p
BYE = const(0x62)  # b
CLOCK = const(0x63)  # c
LIST = const(0x64)  # d
FETCH = const(0x66)  # f
ERASE = const(0x78)  # x

_END = const(0xC0)
_ESC = const(0xDB)
_ESC_END = const(0xDC)
_ESC_ESC = const(0xDD)
_USB_PACKET = const(64)
_SPARE = const(66)  # bytes past the limit: half an escape, an END, and padding

# A CRC is two 16-bit halves, since a board allocates integers of more than 30 bits.
_LOW = const(0)
_HIGH = const(1)
_UPPER_NIBBLE = const(16)  # places in the table: a byte's lower nibble comes first,
_HIGH_HALVES = const(32)  # and the low halves of all 32 terms before the high ones


def region(buffer: "Any") -> "Region":
    """A buffer as the kernels read it, with its size in bytes: machine code checks neither."""
    view = memoryview(buffer)
    if hasattr(view, "cast"):
        view = view.cast("B")
        return view, len(view)
    return buffer, len(bytes(view))  # viper casts by itself


@micropython.viper
def _update_crc(crc: ptr16, source: ptr8, table: ptr16, count: int):
    """crc = zlib.crc32(source[:count], crc).

    With r = ~crc, a byte makes r = r >> 8 ^ T[(r ^ byte) & 255]. T is linear, so it is the XOR of
    one term for each nibble.
    """
    low = crc[_LOW] ^ 0xFFFF
    high = crc[_HIGH] ^ 0xFFFF
    for at in range(count):
        index = (low ^ source[at]) & 255
        lower = index & 15
        upper = _UPPER_NIBBLE + (index >> 4)
        low = ((low >> 8) | ((high & 255) << 8)) ^ table[lower] ^ table[upper]
        high = (high >> 8) ^ table[_HIGH_HALVES + lower] ^ table[_HIGH_HALVES + upper]
    for half in range(2):
        crc[half] = (high if half == _HIGH else low) ^ 0xFFFF


@micropython.viper
def _escape(out: ptr8, source: ptr8, count: int, length: int, limit: int) -> int:
    """Append source[:count] to out[:length] with SLIP's escapes, and return the new length.

    It stops once that is `limit` or one more.
    """
    for at in range(count):
        if length >= limit:
            break
        byte = source[at]
        if byte == _END or byte == _ESC:
            out[length] = _ESC
            length += 1
            byte = _ESC_END if byte == _END else _ESC_ESC
        out[length] = byte
        length += 1
    return length


@micropython.viper
def _pad(out: ptr8, length: int) -> int:
    """Append ENDs up to a whole number of USB packets, and return the new length."""
    padded = (length + _USB_PACKET - 1) // _USB_PACKET * _USB_PACKET
    for at in range(length, padded):
        out[at] = _END
    return padded


class Outbox:
    """Packets on their way to the port. One that finds no room is dropped whole.

    Only `reserve` allocates.
    """

    def __init__(self, port: "Any") -> None:
        self._port = port
        terms = [crc32(bytes([n << by])) ^ crc32(b"\0") for by in (0, 4) for n in range(16)]
        self._table = array("H", [term >> by & 0xFFFF for by in (0, 16) for term in terms])
        self._crc = array("H", (0, 0))
        self._crc_bytes = region(self._crc)[0]
        self._buffer = bytearray(0)
        # Places in the buffer: the port has taken it to `sent`, whole packets reach to `whole`,
        # the open one to `length`, and none may reach `limit`.
        self._sent = self._whole = self._length = self._limit = 0
        self.reserve(512)

    def reserve(self, size: int) -> None:
        """Make room for at least `size` bytes."""
        if size > self._limit:
            larger = bytearray(size + _SPARE)
            larger[: len(self._buffer)] = self._buffer
            self._buffer, self._limit = larger, size

    def begin(self) -> None:
        """Open a packet with an END, which parts it from whatever else the port has carried."""
        self._crc[_LOW] = self._crc[_HIGH] = 0
        self._length = self._whole
        if self._whole < self._limit:
            self._buffer[self._whole] = _END
            self._length += 1

    def put(self, source: "Region", count: "int | None" = None) -> None:
        """Add a `region`, or its first `count` bytes, to the open packet."""
        buffer, size = source
        if count is None:
            count = size
        elif not 0 <= count <= size:
            raise ValueError("count is %d; the buffer holds %d bytes" % (count, size))
        if count:
            _update_crc(self._crc, buffer, self._table, count)
            self._length = _escape(self._buffer, buffer, count, self._length, self._limit)

    def end(self) -> None:
        """Close the open packet with its CRC."""
        length = _escape(self._buffer, self._crc_bytes, 4, self._length, self._limit)
        if length < self._limit:
            self._buffer[length] = _END
            self._whole = length + 1

    def put_text(self, text: bytes) -> bool:
        """Add bytes outside any packet. Returns whether there was room for them all."""
        end = self._whole + len(text)
        if end >= self._limit:
            return False
        self._buffer[self._whole : end] = text
        self._whole = end
        return True

    def take(self) -> bytes:
        """The whole packets, for an outbox without a port."""
        return bytes(self._buffer[: self._whole])

    def flush(self, pad: bool = True) -> int:
        """Hand the port what it takes without holding up the sampling. Returns what is left."""
        whole = self._whole
        if not whole:
            return 0
        if pad and self._port.grain > 1:
            whole = _pad(self._buffer, whole)
        sent = self._port.send(self._buffer, self._sent, whole)
        if sent == whole:
            sent = whole = 0
        self._sent, self._whole = sent, whole
        return whole - sent
