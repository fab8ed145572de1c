"""Asks a board until it answers, through resets, replugging and a stop at its REPL."""

import re
from contextlib import suppress
from typing import Any, Protocol

from onnorm.app import packets

from ..console import notices
from ..errors import UserError
from .session import Event
from .wire import command

_FIRST_WAIT_S, _LONGEST_WAIT_S = 1.0, 16.0  # for an answer; the emulator needs the long ones
_RESTART_S = 2.0  # a prompt after this is a new one; CircuitPython translates "soft reboot"
_SILENCE_S = 3.0  # a board reports twice a second


class Transport(Protocol):
    """`read` waits a tenth of a second at most. It and `write` raise OSError while unplugged."""

    name: str
    timeout: float

    def read(self) -> bytes: ...
    def write(self, data: bytes) -> None: ...
    def now(self) -> float: ...
    def close(self) -> None: ...


class Connection:
    """Carries a Session, or anything else with its `request`, `feed`, `detach` and flags."""

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self._wait = _FIRST_WAIT_S
        self._asked = self._heard = transport.now()
        self._plugged, self._silent = True, False

    def attach(self, session: Any) -> None:
        """Repeat the session's request until it is answered."""
        self.session = session
        self._events: list[Event] = []
        transport, splitter = self.transport, session.splitter
        deadline = transport.now() + transport.timeout
        restarted, before = 0.0, 0  # when, and the bytes that had come by then
        while not session.attached:
            self._events += self._exchange()
            text = splitter.pending[-4096:]
            if b">>> " in text and not restarted:  # mpremote leaves a board at its REPL
                with suppress(OSError):
                    transport.write(b"\x04")
                restarted, before = transport.now(), len(splitter.pending)
                deadline = restarted + transport.timeout
            elif restarted and text.endswith(b">>> ") and transport.now() > restarted + _RESTART_S:
                error = re.search(rb"\n(\w+Error\b[^\r\n]*)", splitter.pending[before:])
                why = f" ({notices.printable(error[1].decode(errors='replace'))})" if error else ""
                raise UserError(f"{transport.name} does not run onnorm{why}; run `onnorm flash`")
            elif transport.now() > deadline:
                raise UserError(
                    f"no onnorm stream on {transport.name} after {transport.timeout:g} s; "
                    "check the port and reset the board, or run `onnorm flash` if it has another "
                    "program (which is saved first)"
                )

    def _exchange(self) -> list[Event]:
        session, transport = self.session, self.transport
        now, heard = transport.now(), session.heard
        try:
            if not session.attached and (session.urgent or now - self._asked > self._wait):
                longer = min(2 * self._wait, _LONGEST_WAIT_S)
                self._wait = _FIRST_WAIT_S if session.urgent else longer
                self._asked = now
                transport.write(session.request())
            data = transport.read()
            events = session.feed(data)
            if session.heard > heard:
                self._heard, self._silent = transport.now(), False
            elif session.attached and now - max(self._heard, self._asked) > _SILENCE_S:
                self._asked = now
                transport.write(command(packets.PING))  # a board that was reset may be in text mode
                if now - self._heard > transport.timeout and not self._silent:
                    self._silent = True
                    events.append("the board has gone silent; waiting for it")
        except OSError:
            session.detach()
            session.urgent = True
            was, self._plugged = self._plugged, False
            return [f"{transport.name} has gone; waiting for it to come back"] if was else []
        self._plugged = True
        return events

    def poll(self) -> list[Event]:
        """What has happened since the last call. Waits a tenth of a second at most."""
        events, self._events = self._events or self._exchange(), []
        return events

    def close(self) -> None:
        with suppress(OSError):
            self.transport.write(command(packets.BYE))
        self.transport.close()
