"""Bytes to packets, and commands to bytes. docs/protocol.md has the format."""

import base64
import re
import struct
import time
from typing import NamedTuple

from onnorm.app.log import EPOCH
from onnorm.app.packets import CLOCK, PREFIX, VERSION
from onnorm.envelope import unseal

from ..errors import check_version

# An ESP32 sleeps for a tick whenever its UART's FIFO is full, so it cannot keep the line busy.
HEADROOM = 4 / 3
END = b"\xc0"
_HEAD = struct.Struct("<BBH7I")
_LONGEST = 1 << 20  # no board has the RAM for a longer packet
_PRINTED = re.compile(rb"#b64 ((?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?)\r*\n")
_TEXT = re.compile(rb"[^\x00-\x06]*\n")  # a header always has such a byte


class Packet(NamedTuple):
    version: int
    kind: int
    run: int
    sequence: int
    frames: int
    rows: int
    lost: int
    a: int
    b: int
    c: int
    body: bytes


class Splitter:
    """Finds the packets in a stream, and printed text between them. None stands for all else."""

    def __init__(self) -> None:
        self.pending = b""  # since the last END: a packet's start, or a REPL's text

    def feed(self, data: bytes) -> list[Packet | str | None]:
        data = _PRINTED.sub(lambda line: base64.b64decode(line[1]), self.pending + data)
        *pieces, self.pending = data.split(END)
        if len(self.pending) > _LONGEST:
            pieces.append(self.pending)
            self.pending = b""
        return [_parse(piece) for piece in pieces if piece]


def unframe(piece: bytes) -> bytes:
    """What lay between two ENDs, without escapes and checksum; b"" if it is damaged."""
    return unseal(piece.replace(b"\xdb\xdc", END).replace(b"\xdb\xdd", b"\xdb"))


def _parse(piece: bytes) -> Packet | str | None:
    data = unframe(piece)
    if len(data) < _HEAD.size:
        return piece.decode(errors="replace") if _TEXT.fullmatch(piece) else None
    check_version("the board's stream", data[0], VERSION)
    return Packet._make((*_HEAD.unpack_from(data), data[_HEAD.size :]))


def command(letter: int, token: int = ord("-"), number: int = 0) -> bytes:
    """A command. Ctrl-B and the return are for a board at its REPL, which then shows its prompt."""
    return b"\x02%b%b%c%c\r" % (PREFIX, b"%d" % number if number else b"", letter, token)


def set_clock() -> bytes:
    """The command that tells a board's log the time of day."""
    return command(CLOCK, number=max(0, round(time.time()) - EPOCH))


def link_load(width: int, hop: int, rate_hz: float, channels: int = 0) -> float:
    """The bytes a second that a stream needs; with `channels`, when it carries raw frames too."""
    overhead = _HEAD.size + 6  # the CRC, and an END at each side
    packets = min(50, rate_hz if channels else rate_hz / hop)
    payload = rate_hz * (4 * width / hop + 2 * channels)
    return 1.01 * (payload + packets * overhead + 2 * (overhead + 64))  # escapes; status
