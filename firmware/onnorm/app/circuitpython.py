"""CircuitPython's ports."""

import sys
from binascii import b2a_base64

import supervisor

from .sampler import PERIOD_MS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Cdc:
    """One of CircuitPython's `usb_cdc` ports, whose writes can be made not to wait."""

    grain = 1

    def __init__(self, serial: "Any", clock: "Any") -> None:
        self.serial, self.clock = serial, clock
        serial.timeout = serial.write_timeout = 0
        self._byte = bytearray(1)

    def send(self, buffer: bytearray, start: int, end: int) -> int:
        clock = self.clock
        began = moved = clock.ticks_ms()
        while start < end:
            count = self.serial.write(buffer, start, end - start) or 0
            start += count
            now = clock.ticks_ms()
            if count:
                moved = now
            if clock.ticks_diff(now, moved) > 2 or clock.ticks_diff(now, began) >= PERIOD_MS:
                break
        return start

    def receive(self) -> int:
        return self._byte[0] if self.serial.in_waiting and self.serial.readinto(self._byte) else -1


class Printer:
    """The console of a board without `usb_cdc` carries only text, so packets go as base64.

    This allocates, and blocks while a connected host does not read.
    """

    grain = 1

    def send(self, buffer: bytearray, start: int, end: int) -> int:
        data = bytes(buffer[start:end])
        if b"\xc0" in data:
            data = b"#b64 " + b2a_base64(data)
        sys.stdout.write(data.decode().replace("\r", ""))
        return end

    def receive(self) -> int:
        return ord(sys.stdin.read(1)) if supervisor.runtime.serial_bytes_available else -1


def open_port(clock: "Any") -> "Any":
    try:
        import usb_cdc
    except ImportError:
        return Printer()
    return Cdc(usb_cdc.data or usb_cdc.console, clock)
