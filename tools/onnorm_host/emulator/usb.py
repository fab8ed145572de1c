"""The USB host: each of the board's serial ports becomes a pseudo-terminal.

rp2040py's own host answers an idle OUT endpoint with an empty packet every 10 us, which keeps
the board in its USB interrupt. This one stays silent until it has data, as a real host does.
"""

import os
import select
import struct
import tty
from contextlib import suppress
from typing import Any

_BUFFERED = 4096  # bytes that the host takes beyond the pseudo-terminal's, while nobody reads


class Port:
    """One serial port. DTR is set while some program has it open."""

    def __init__(self) -> None:
        self.master, slave = os.openpty()
        tty.setraw(slave)
        self.name = os.ttyname(slave)
        os.close(slave)
        os.set_blocking(self.master, False)
        self._poll = select.poll()
        self._poll.register(self.master, select.POLLIN)
        self.output = bytearray()
        self.detach()

    def detach(self) -> None:
        self.interface = self.to_host = self.to_board = -1
        self.wanted = 0  # bytes that the board is ready to receive
        self.dtr = self.held = False

    def events(self) -> int:
        return sum(event for _, event in self._poll.poll(0))


class Host:
    def __init__(self, controller: Any, ports: int) -> None:
        self.ports = [Port() for _ in range(ports)]
        self._usb = controller
        self._signal = controller._indicate_buffer_ready
        controller._indicate_buffer_ready = self._buffer_ready
        controller.on_usb_enabled = self._enabled
        controller.on_reset_received = self._enumerate
        controller.on_endpoint_write = self._receive
        controller.on_endpoint_read = self._ready_to_receive
        controller.on_reset = self._detach
        self._detach()

    def service(self) -> None:
        """Move bytes between the board and the pseudo-terminals."""
        if not self.configured:
            return
        for port in self.ports:
            events = port.events()
            opened = not events & select.POLLHUP
            if port.interface >= 0 and opened != port.dtr:
                port.dtr = opened
                self._request(0x21, 0x22, 3 * opened, port.interface)  # SET_CONTROL_LINE_STATE
            with suppress(OSError):  # full, or closed this instant
                if events & select.POLLIN and port.wanted and not self._requests:
                    self._usb.endpoint_read_done(port.to_board, os.read(port.master, port.wanted))
                    port.wanted = 0
                if port.output:
                    sent = os.write(port.master, port.output) if opened else len(port.output)
                    del port.output[:sent]
            if port.held and len(port.output) < _BUFFERED:
                port.held = False
                self._signal(port.to_host, False)

    def _detach(self) -> None:
        self.enabled = self.configured = False
        self._requests: list[bytes] = []
        self._reply = bytearray()
        for port in self.ports:
            port.detach()

    def _enabled(self) -> None:
        self.enabled = True
        self._usb.reset_device()

    def _enumerate(self) -> None:
        self._request(0, 5, 1)  # SET_ADDRESS
        self._request(0x80, 6, 0x200, length=9)  # GET_DESCRIPTOR: the configuration's header

    def _request(self, kind: int, code: int, value: int, index: int = 0, length: int = 0) -> None:
        self._requests.append(struct.pack("<BBHHH", kind, code, value, index, length))
        if len(self._requests) == 1:
            self._usb.send_setup_packet(self._requests[0])

    def _receive(self, endpoint: int, data: bytes) -> None:
        if endpoint:
            for port in self.ports:
                if endpoint == port.to_host:
                    port.output += data
        elif self._requests:
            self._reply += data
            _, code, _, _, length = struct.unpack("<BBHHH", self._requests[0])
            if len(self._reply) < length:
                return
            reply, self._reply = self._reply, bytearray()
            del self._requests[0]
            if self._requests:
                self._usb.send_setup_packet(self._requests[0])
            if length == 9:
                self._request(0x80, 6, 0x200, length=reply[2] | reply[3] << 8)
            elif length:
                self._find_ports(reply)
                self._request(0, 9, 1)  # SET_CONFIGURATION
            elif code == 9:
                self.configured = True

    def _find_ports(self, descriptors: bytearray) -> None:
        ports, interface_class = iter(self.ports), 0
        while descriptors:
            item, descriptors = descriptors[: descriptors[0]], descriptors[descriptors[0] :]
            if item[1] == 4:  # an interface: class 2 controls a port, and class 10 carries its data
                interface_class = item[5]
                if interface_class == 2:
                    port = next(ports)
                    port.interface = item[2]
            elif item[1] == 5 and interface_class == 10:
                if item[2] & 0x80:
                    port.to_host = item[2] & 15
                else:
                    port.to_board = item[2]

    def _ready_to_receive(self, endpoint: int, size: int) -> None:
        for port in self.ports:
            if endpoint == port.to_board:
                port.wanted = size

    def _buffer_ready(self, endpoint: int, out: bool) -> None:
        for port in self.ports:
            if not out and endpoint == port.to_host and len(port.output) >= _BUFFERED:
                port.held = True
                return
        self._signal(endpoint, out)
