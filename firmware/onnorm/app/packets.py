"""The wire format's constants, and the buffer in which packets wait. See docs/protocol.md.

A packet is little-endian 32-bit words, then any other bytes, then their CRC-32; all in SLIP
framing (RFC 1055). The CRC is kept in two halves, since a board allocates integers of 31 bits.
"""

from array import array
from binascii import crc32

from .._viper import micropython, ptr8, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSION = 1
INFO, DATA, GAP, STATUS, ERROR = 1, 2, 3, 4, 5
PREFIX = b"#onnorm "  # of a command; a REPL takes the line for a comment
HELLO, RECORD, LEARN, PING, BYE = b"hrlpb"


def octets(words: "Any") -> "Any":
    """An array as the kernels read it: viper casts by itself, other runtimes need a view."""
    view = memoryview(words)
    return view.cast("B") if hasattr(view, "cast") else words


@micropython.viper
def _put(out: ptr8, state: ptr32, table: ptr16, source: ptr8, count: int, last: int) -> int:
    """Append `count` bytes, escaped; if `last`, the CRC and the closing END too.

    table: what a byte's low and high nibble add to the CRC, as 32 low halves and 32 high ones.
    state: where to write, the limit, and the CRC's low and high half. Nothing is written more
    than two bytes past the limit; returns 0 if that was reached.
    """
    at = state[0]
    limit = state[1]
    low = state[2]
    high = state[3]
    index = 0
    end = count + 4 * last
    while index < end and at < limit:
        if index < count:
            byte = source[index]
            first = (low ^ byte) & 15
            second = (low ^ byte) >> 4 & 15 | 16
            low = table[first] ^ table[second] ^ (low >> 8) ^ ((high & 255) << 8)
            high = table[first + 32] ^ table[second + 32] ^ (high >> 8)
        else:
            byte = (low & 255) ^ 255
            low = (low >> 8) | ((high & 255) << 8)
            high = high >> 8
        if byte == 0xC0 or byte == 0xDB:
            out[at] = 0xDB
            at += 1
            byte = 0xDC + (byte & 1)
        out[at] = byte
        at += 1
        index += 1
    if last and at < limit:
        out[at] = 0xC0
        at += 1
    if last:
        low = 0xFFFF
        high = 0xFFFF
    state[0] = at
    index = 2
    state[index] = low
    state[index + 1] = high
    return 1 if at < limit else 0


@micropython.viper
def _pad(out: ptr8, state: ptr32, mask: int) -> int:
    """Append END bytes up to a multiple of `mask` + 1, and return the new length."""
    at = state[0]
    while at & mask:
        out[at] = 0xC0
        at += 1
    state[0] = at
    return at


class Outbox:
    """Packets on their way to the port. One that finds no room is dropped whole.

    Only `reserve` allocates.
    """

    def __init__(self, port: "Any") -> None:
        self.port = port
        terms = [crc32(bytes([n << by])) ^ crc32(b"\0") for by in (0, 4) for n in range(16)]
        self._table = array("H", [term >> by & 0xFFFF for by in (0, 16) for term in terms])
        self._buffer = bytearray(0)
        self._state = array("i", (0, 0, 0xFFFF, 0xFFFF))
        self._sent = self._whole = 0  # how far the port has taken, and whole packets reach
        self.reserve(512)

    def reserve(self, size: int) -> None:
        """Make room for at least `size` bytes."""
        if size > self._state[1]:
            larger = bytearray(size + 66)  # the kernel's overshoot, and padding
            larger[: self._whole] = self._buffer[: self._whole]
            self._buffer, self._state[1] = larger, size

    def put(self, source: "Any", count: int, last: int) -> None:
        """Add bytes to the open packet; `last` closes it."""
        state = self._state
        if not state[0]:  # part the packet from whatever else the port has carried
            self._buffer[0] = 0xC0
            state[0] = 1
        fits = _put(self._buffer, state, self._table, source, count, last)
        if last:
            self._whole = state[0] = state[0] if fits else self._whole

    def abandon(self) -> None:
        """Drop the open packet, which an exception has cut short."""
        self._state[0] = self._whole
        self._state[2] = self._state[3] = 0xFFFF

    def put_text(self, text: bytes) -> bool:
        """Add bytes outside any packet. Returns whether there was room for them all."""
        end = self._whole + len(text)
        if end >= self._state[1]:
            return False
        self._buffer[self._whole : end] = text
        self._whole = self._state[0] = end
        return True

    def flush(self, pad: bool = True) -> None:
        """Hand the port as much as it takes without holding up the sampling."""
        if self._whole:
            if pad and self.port.grain > 1:
                self._whole = _pad(self._buffer, self._state, self.port.grain - 1)
            self._sent = self.port.send(self._buffer, self._sent, self._whole)
            if self._sent == self._whole:
                self._sent = self._whole = self._state[0] = 0
