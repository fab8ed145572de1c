"""A live board: attaches to its stream, and stays attached through resets and replugging."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Protocol

from onnorm.app import packets

from .. import config as configs
from ..console import notices
from ..errors import UserError
from ..offline.decoder import Decoder
from .session import Data, Event, Session, Start, mismatch
from .wire import HEADROOM, command, link_load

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


class Board:
    """Iterate over it for rows, as dicts by column name. Losses and alarms go to `tell`."""

    def __init__(
        self,
        transport: Transport,
        config: Any = None,
        *,
        record: bool = False,
        relearn: bool = False,
        tell: Callable[[str], None] = notices.tell,
    ) -> None:
        self.transport, self.tell = transport, tell
        self._wait = _FIRST_WAIT_S
        self._asked = self._heard = transport.now()
        self._plugged, self._silent = True, False
        try:
            self._attach(Session())  # look first: a board that is refused keeps its state
            self._check(config, record, relearn)
            if record or relearn:
                self._attach(Session(record, relearn))
        except BaseException:
            self.close()
            raise
        self._decoder = Decoder(self.pipeline)
        self._rows = self._dicts()

    pipeline = property(lambda self: self.session.pipeline)
    info = property(lambda self: self.session.info)
    status = property(lambda self: self.session.status)
    losses = property(lambda self: +self.session.losses)

    def _check(self, config: Any, record: bool, relearn: bool) -> None:
        pipeline, ours = self.pipeline, self.pipeline.config
        if config is not None and (changed := mismatch(ours, configs.load(config).settings)):
            raise UserError(
                f"the board's config differs in {', '.join(changed)}; "
                "install this one with `onnorm flash --config`"
            )
        if relearn and ours["policy"] != "learn":
            raise UserError('the board has no baseline to learn; flash "policy": "learn"')
        if not record:
            return
        limit = self.info.get("link_bytes_per_s")
        shape = pipeline.width, ours["hop"]
        needed = HEADROOM * link_load(*shape, pipeline.rate_hz, len(ours["channels"]))
        if limit and needed > limit:
            rate = pipeline.rate_hz / 2
            while rate > 20 and HEADROOM * link_load(*shape, rate, len(ours["channels"])) > limit:
                rate /= 2
            raise UserError(
                f"a recording needs {needed:,.0f} bytes a second, and the board's link carries "
                f"{limit:,}; flash a config with rate_hz {rate:.0f}, or fewer channels"
            )

    def _attach(self, session: Session) -> None:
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

    def _dicts(self) -> Iterator[dict[str, float]]:
        while True:
            for event in self.poll():
                if isinstance(event, str):
                    self.tell(event)
                elif isinstance(event, Start):
                    self._decoder.restart()
                elif isinstance(event, Data) and len(event.rows):
                    parts = (part.tolist() for part in self._decoder.decode(event.rows))
                    for frame, ready, values in zip(*parts, strict=True):
                        yield dict(zip(self.pipeline.columns, (frame, ready, *values), strict=True))

    def __iter__(self) -> "Board":
        return self

    def __next__(self) -> dict[str, float]:
        return next(self._rows)

    def close(self) -> None:
        with suppress(OSError):
            self.transport.write(command(packets.BYE))
        self.transport.close()

    def __enter__(self) -> "Board":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(
    port: str | None = None, config: Any = None, timeout: float | None = None, **options: Any
) -> Board:
    """Attach to the board on `port`, or to the only one. With `config`, refuse one that differs."""
    from .serial_port import SerialPort

    wanted = None if config is None else configs.load(config)
    return Board(SerialPort(port, timeout), wanted, **options)
