"""The serial link on each runtime. A host that does not read must not stop the sampling.

A port has `send(buffer, start, end)`, which returns how far it got; `receive()`, a byte or -1;
and `grain`, the multiple of bytes in which it likes to be written.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BUDGET_MS = 20  # for one send
_STALL_MS = 100  # a write that takes this long has met a host that does not read
_REST = 500  # sends to skip after that, unless the host speaks first


class Console:
    """MicroPython's standard streams, where a write blocks while the buffer is full.

    On rp2, poll promises one free byte, but USB frees the buffer 64 bytes at a time: as long as
    every write is of 64 bytes, none blocks. On an ESP32 poll promises nothing, so the port rests
    after a write that blocked.
    """

    def __init__(self, clock: "Any") -> None:
        import select

        self.clock = clock
        self.grain = 64 if sys.platform == "rp2" else 1
        self._in: Any = sys.stdin.buffer
        self._out: Any = sys.stdout.buffer
        self._readable: Any = select.poll()
        self._writable: Any = select.poll()
        self._readable.register(sys.stdin, select.POLLIN)
        self._writable.register(sys.stdout, select.POLLOUT)
        self._byte = bytearray(1)
        self._rest = 0

    def send(self, buffer: bytearray, start: int, end: int) -> int:
        if self._rest:
            self._rest -= 1
            return start
        clock = self.clock
        began = clock.ticks_ms()
        while start < end:
            for _ in self._writable.ipoll(2):
                start += self._out.write(buffer, start, min(64, end - start)) or 0
                break
            else:
                break
            took = clock.ticks_diff(clock.ticks_ms(), began)
            if took >= _BUDGET_MS:
                self._rest = _REST if took >= _STALL_MS else 0
                break
        return start

    def receive(self) -> int:
        for _ in self._readable.ipoll(0):
            self._rest = 0
            if self._in.readinto(self._byte):
                return self._byte[0]
        return -1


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
            if clock.ticks_diff(now, moved) > 2 or clock.ticks_diff(now, began) >= _BUDGET_MS:
                break
        return start

    def receive(self) -> int:
        return self._byte[0] if self.serial.in_waiting and self.serial.readinto(self._byte) else -1


def open_port(clock: "Any") -> "Any":
    if sys.implementation.name != "circuitpython":
        return Console(clock)
    try:
        import usb_cdc
    except ImportError:
        from .printer import Printer

        return Printer()
    return Cdc(usb_cdc.data or usb_cdc.console, clock)
