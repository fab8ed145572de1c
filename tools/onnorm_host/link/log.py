"""Fetches a board's log over its stream, so that the board goes on watching meanwhile."""

import random

from onnorm.app import packets

from .connection import Connection, Transport
from .session import Event
from .wire import Packet, Splitter, command, set_clock


class _Query:
    """One command about the log, in a Session's place: it is attached once that is answered."""

    def __init__(self) -> None:
        self.splitter, self.heard = Splitter(), 0
        self._requests = random.randrange(26)
        self.ask(packets.LIST, 0)

    def ask(self, letter: int, number: int) -> None:
        self._letter, self._number = letter, number
        self._requests += 1
        self._token = ord("A") + self._requests % 26
        self.attached, self.urgent = False, True

    def request(self) -> bytes:
        self.urgent = False
        first = set_clock() if self._letter == packets.LIST else b""
        return first + command(self._letter, self._token, self._number)

    def feed(self, data: bytes) -> list[Event]:
        for packet in self.splitter.feed(data):
            if isinstance(packet, Packet):
                self.heard += 1
                if (packet.kind, packet.a, packet.b) == (packets.LOG, self._token, self._number):
                    self.answer, self.attached = packet, True
        return []

    def detach(self) -> None:
        self.attached = False


class LogReader(Connection):
    """Lists the log as it is now. With `to_erase`, later entries go to other files."""

    def __init__(self, transport: Transport, to_erase: bool = False) -> None:
        super().__init__(transport)
        self._query, self._to_erase = _Query(), to_erase
        self.size = self.fetched = 0

    def fetch(self) -> bytes:
        """All of it."""
        self.size, data = self._ask(packets.LIST, int(self._to_erase)).c, bytearray()
        while len(data) < self.size:
            answer = self._ask(packets.FETCH, len(data))
            if answer.c != self.size or not answer.body:  # the board has restarted
                return self.fetch()
            data += answer.body
            self.fetched = len(data)
        return bytes(data)

    def erase(self) -> bool:
        """Erase what was fetched. False if the board has restarted since, and so has not."""
        if self._ask(packets.FETCH, self.size).c != self.size:
            return False
        while self._ask(packets.ERASE, 0).c:
            pass
        return True

    def _ask(self, letter: int, number: int) -> Packet:
        self._query.ask(letter, number)
        self.attach(self._query)
        return self._query.answer
