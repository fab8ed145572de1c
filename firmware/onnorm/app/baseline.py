"""Keeps a learned baseline through a power cut.

The record is a tag with its version, a length, a CRC-32 and JSON. It is only ever written in
place of no usable baseline, and one that is cut short fails its CRC and reads as none. So a
power cut leaves the old state or the new one, whatever the medium does in between.
"""

import json
import struct
import sys
from binascii import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TAG = b"onb1"
_HEADER = "<4sII"


class Store:
    """A baseline on a medium with `read() -> bytes` and `write(bytes)`."""

    def __init__(self, medium: "Any") -> None:
        self.medium = medium

    def load(self) -> "dict[str, Any] | None":
        data = self.medium.read()
        if len(data) < 12:
            return None
        tag, size, checksum = struct.unpack_from(_HEADER, data)
        body = bytes(data[12 : 12 + min(size, len(data))])
        if tag != _TAG or not body or crc32(body) != checksum:
            return None
        return json.loads(body)

    def save(self, constants: "Any", fingerprint: str) -> str:
        """Store the baseline, and return what to tell the user."""
        body = json.dumps({"fingerprint": fingerprint, "constants": constants}).encode()
        try:
            self.medium.write(struct.pack(_HEADER, _TAG, len(body), crc32(body)) + body)
        except OSError as error:
            return "the baseline is learned, but a power cut will lose it: %s" % error
        return "the baseline is learned and stored"

    def clear(self) -> None:
        if self.load():
            self.medium.write(bytes(12))


class File:
    def __init__(self, path: str) -> None:
        self.path = path

    def read(self) -> bytes:
        try:
            with open(self.path, "rb") as file:
                return file.read()
        except OSError:
            return b""

    def write(self, data: bytes) -> None:
        with open(self.path, "wb") as file:
            file.write(data)


class Memory:
    """CircuitPython's non-volatile bytes: its drive is read-only to code while USB has it."""

    def __init__(self, cells: "Any") -> None:
        self.cells: Any = cells or b""

    def read(self) -> bytes:
        return self.cells[:]

    def write(self, data: bytes) -> None:
        if len(data) > len(self.cells):
            raise OSError("it takes %d bytes of %d; watch less" % (len(data), len(self.cells)))
        self.cells[: len(data)] = data


def open_store() -> Store:
    if sys.implementation.name == "circuitpython":
        import microcontroller

        return Store(Memory(microcontroller.nvm))
    return Store(File("/onnorm.baseline"))
