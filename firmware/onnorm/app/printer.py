"""The port of a CircuitPython board without `usb_cdc`, whose console carries only text."""

import sys
from binascii import b2a_base64

import supervisor


class Printer:
    """Prints packets as lines of base64. This allocates, and blocks if the host does not read."""

    grain = 1

    def send(self, buffer: bytearray, start: int, end: int) -> int:
        data = bytes(buffer[start:end])
        if b"\xc0" in data:
            data = b"#b64 " + b2a_base64(data)
        sys.stdout.write(data.decode().replace("\r", ""))
        return end

    def receive(self) -> int:
        return ord(sys.stdin.read(1)) if supervisor.runtime.serial_bytes_available else -1
