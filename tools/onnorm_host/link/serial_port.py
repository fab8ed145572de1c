"""A serial port that opens itself again when its board comes back."""

import errno
import time
from contextlib import suppress

import serial
from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport
from serial.tools.list_ports import comports

from ..deploy.ports import cannot_open, find_port, is_emulated, listed_name


def _identities() -> dict[str, tuple[object, ...]]:
    """What stays the same when a USB port comes back under another name, or in another socket.

    The location ends in the interface's number, which tells CircuitPython's two ports apart.
    """
    return {
        port.device: (port.vid, port.pid, port.serial_number, (port.location or "").split(":")[1:])
        for port in comports()
        if port.serial_number
    }


class SerialPort:
    def __init__(self, name: str | None, timeout: float | None = None) -> None:
        self.name = find_port(name, data=True)
        self.timeout = timeout or (90 if is_emulated(self.name) else 10)
        others = _identities()
        self._identity = others.pop(listed_name(self.name), None)
        self._twins = {
            name for name in others if others[name] == self._identity
        }  # one serial number
        self._port: serial.Serial | None = None
        try:
            self._open()
        except OSError as error:
            raise cannot_open(self.name) from error

    now = staticmethod(time.monotonic)

    def _open(self) -> serial.Serial:
        if self._port is None:
            try:  # mpremote raises DTR and RTS in the order that does not reset an ESP32
                self._port = SerialTransport(self._find(), timeout=0.1).serial
            except TransportError as error:
                raise OSError(errno.EBUSY, self.name) from error
            self._port.write_timeout = 1
        return self._port

    def _find(self) -> str:
        """Where the board is now. Another device that has taken its name is left alone."""
        if self._identity is None:
            return self.name
        for name, identity in _identities().items():
            if identity == self._identity and name not in self._twins:
                return name
        raise OSError(errno.ENODEV, self.name)

    def read(self) -> bytes:
        try:
            port = self._open()
            return port.read(1) + port.read(port.in_waiting)
        except OSError:
            self._drop()
            raise

    def write(self, data: bytes) -> None:
        try:
            with suppress(serial.SerialTimeoutException):  # the command is repeated
                self._open().write(data)
        except OSError:
            self._drop()
            raise

    def _drop(self) -> None:
        self.close()
        time.sleep(0.1)

    def close(self) -> None:
        port, self._port = self._port, None
        if port:
            with suppress(OSError):
                port.rts = False  # before DTR falls, or an ESP32 resets
            port.close()
