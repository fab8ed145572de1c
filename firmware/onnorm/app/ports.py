"""The serial link on each runtime. A host that does not read must not stop the sampling.

A port has `send(buffer, start, end)`, which returns within a period how far it got;
`receive()`, a byte or -1; and `grain`, the multiple of bytes in which it is written: 1 or 64.
"""

import sys

from .._viper import const
from .sampler import PERIOD_MS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STALL_MS = const(100)  # a write that takes this long has met a host that does not read
_REST_MS = const(10_000)  # without a write after that, unless the host speaks first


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
        for poll in (self._readable, self._writable):
            poll.ipoll(0)  # type: ignore[attr-defined]  # only its first call allocates
        self._byte = bytearray(1)
        self._resting, self._stalled = False, 0

    def send(self, buffer: bytearray, start: int, end: int) -> int:
        clock = self.clock
        began = clock.ticks_ms()
        if self._resting and clock.ticks_diff(began, self._stalled) < _REST_MS:
            return start
        self._resting = False
        while start < end:
            for _ in self._writable.ipoll(2):
                start += self._out.write(buffer, start, min(64, end - start)) or 0
                break
            else:
                break
            took = clock.ticks_diff(clock.ticks_ms(), began)
            if took >= PERIOD_MS:
                self._resting, self._stalled = took >= _STALL_MS, began
                break
        return start

    def receive(self) -> int:
        for _ in self._readable.ipoll(0):
            self._resting = False
            if self._in.readinto(self._byte):
                if self._byte[0] == 3:  # it came during the boot, while the runtime took it as data
                    raise KeyboardInterrupt
                return self._byte[0]
        return -1


def open_port(clock: "Any") -> "Any":
    if sys.implementation.name == "circuitpython":
        from .circuitpython import open_port as open_usb

        return open_usb(clock)
    return Console(clock)
