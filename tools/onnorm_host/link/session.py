"""What a stream means: packets in, events out. No input or output happens here.

Rows are delivered only under a description (INFO) of the same run. Each packet says how many
frames and rows came before it, so whatever goes missing is counted exactly. A recording cannot
go on over missing frames, for its replay would differ: the board is asked to begin another run.
"""

import json
import random
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from onnorm.app import packets
from onnorm.pipeline import Pipeline
from onnorm.sensor import CAUSES

from ..config import build, differences
from ..console.notices import printable
from ..errors import UserError
from .status import Status
from .wire import Packet, Splitter, command, set_clock

WRAP = 1 << 30
_NO_ROOM = 0xFFFFFFFF  # as the size of the state


class Start(NamedTuple):
    """The board's pipeline is a new one, or has started again at frame 0."""

    pipeline: Pipeline
    state: bytes = b""  # in a recording: what it had learned by then, and its standing alarms


class Data(NamedTuple):
    rows: np.ndarray  # int32 [n, width]
    frames: np.ndarray  # int16 [m, channels]: in a recording, those that made these rows
    end: int  # index of the next frame, modulo 2**30


class Gap(NamedTuple):
    lost: int  # frames


Event = Start | Data | Gap | str  # a str is a line for the user


def mismatch(board: dict[str, Any], wanted: dict[str, Any]) -> list[str]:
    """How two configs differ, apart from a baseline that `wanted` leaves to be learned."""
    if wanted["policy"] == "learn" and not wanted.get("constants"):
        board, wanted = ({**config, "constants": None} for config in (board, wanted))
    return differences(board, wanted)


class Session:
    pipeline: Pipeline  # the host's twin of the board's; there from the first Start

    def __init__(self, record: bool = False, order: tuple[int, int] | None = None) -> None:
        """`order` is a command's letter and number, for the board to carry out first."""
        self.record, self._order = record, order
        self.splitter = Splitter()
        self.info: dict[str, Any] = {}
        self.status = Status()
        self.losses: Counter[str] = Counter()
        self.clipped: Counter[str] = Counter()  # samples by channel, during this session
        self.bus_errors = 0  # failed transfers, likewise
        self.heard = 0  # sound packets
        self._failure = ""  # the board's last words, until it runs again
        self.attached = False
        self.urgent = True  # a request is due at once, not when the last one has timed out
        self.token: int | None = None  # of the request that is still to be answered
        self._requests = random.randrange(26)
        self._boot = -1
        self._state = b""  # the pieces of it that have come in answer to the request
        self._printed: list[str] = []  # by a program on the board, since the last packet
        self._last = Packet(0, 0, -1, 0, 0, 0, 0, 0, 0, 0, b"")  # its counters include itself

    def request(self) -> bytes:
        """The command that asks to attach. Only the answer to the latest one counts."""
        self.urgent, self._state = False, b""
        self._requests += 1
        self.token = ord("A") + self._requests % 26
        letter, number = self._order or (packets.RECORD if self.record else packets.HELLO, 0)
        return set_clock() + command(letter, self.token, number)

    def detach(self) -> None:
        self.urgent |= self.attached
        self.attached = False

    def feed(self, data: bytes) -> list[Event]:
        events: list[Event] = []
        damaged = 0
        for packet in self.splitter.feed(data):
            if packet is None:
                damaged += self.attached
                continue
            if isinstance(packet, str):
                self._printed += packet.splitlines() if self.attached else ()
                continue
            self.heard += 1
            try:
                events.extend(self._take(packet))
            except (ValueError, LookupError, TypeError, RecursionError):  # sound, but no sense
                damaged += 1
                self.detach()
        if damaged:
            self.losses["damaged packets"] += damaged
            events.insert(0, f"skipped {damaged} damaged packets on the link")
        return events

    def _take(self, packet: Packet) -> Iterator[Event]:
        printed, self._printed = self._printed, []
        if packet.kind == packets.ERROR:
            yield from self._failed(packet)
            return
        if packet.run != self._last.run or not 0 < self._since(packet, "sequence") < WRAP // 2:
            self.detach()
        if not self.attached:
            if (packet.kind, packet.a, packet.b) == (packets.STATE, self.token, len(self._state)):
                self._state += packet.body
            elif packet.kind == packets.INFO and packet.a == self.token:
                self.token = None  # were the link to repeat this answer, old rows would follow
                yield from self._attach(packet)
            elif packet.kind == packets.INFO and not packet.a:  # the board has just started
                self.urgent = True
            return
        yield from (f"the board prints: {line}" for line in printed if line)
        if self.record and (self._since(packet, "frames") or self._since(packet, "lost")):
            self.detach()
            return
        yield from self._account(packet)
        if packet.kind == packets.DATA:
            yield self._data(packet)
        elif packet.kind == packets.GAP:
            cause = CAUSES[packet.c]
            self._last = packet._replace(lost=packet.lost + packet.b)
            self.losses["frames"] += packet.b
            yield f"lost about {packet.b} frames at frame {packet.a}: {cause}"
            yield Gap(packet.b)
        elif packet.kind == packets.STATUS:
            yield from self._status(Status.parse(packet, self.pipeline))
        elif packet.kind == packets.NEWS:
            yield packet.body.decode(errors="replace").partition("\t")[2]
        elif packet.kind == packets.INFO:
            yield from self._note(json.loads(packet.body))

    def _since(self, packet: Packet, counter: str) -> int:
        return (getattr(packet, counter) - getattr(self._last, counter)) % WRAP

    def _account(self, packet: Packet) -> Iterator[Event]:
        """Tell what the board has counted and this host has not seen."""
        rows, lost = self._since(packet, "rows"), self._since(packet, "lost")
        frames = self._since(packet, "frames") if self.record else 0
        self._last = packet
        if lost:
            self.losses["frames"] += lost
            yield f"lost about {lost} frames at the sensor"
        if rows or frames:
            self.losses.update(rows=rows, frames=frames)
            what = f"{rows} rows and {frames} frames" if self.record else f"{rows} rows"
            yield f"lost {what} on the link: it damaged them, or they were not read in time"
        if lost or frames:
            yield Gap(lost + frames)

    def _data(self, packet: Packet) -> Data:
        width, channels = self.pipeline.width, len(self.pipeline.config["channels"])
        split = 4 * packet.a * width
        rows = np.frombuffer(packet.body[:split], "<i4").reshape(packet.a, width)
        frames = np.frombuffer(packet.body[split:], "<i2").reshape(packet.b, channels)
        self._last = packet._replace(frames=packet.frames + packet.b, rows=packet.rows + packet.a)
        return Data(rows, frames, packet.c)

    def _status(self, status: Status) -> Iterator[str]:
        before, self.status = self.status, status
        yield from status.news(before, self.pipeline)
        if not before.clipped:  # the first report: its totals are from before this session
            return
        if more := (status.bus_errors - before.bus_errors) % WRAP:
            if not self.bus_errors:
                yield "I2C transfers fail, and the board tries them again; check the sensor's wires"
            self.bus_errors += more
        for name, count in status.clipped.items():
            more = (count - before.clipped[name]) % WRAP
            if more:
                if not self.clipped[name]:
                    yield f"{name} clips at the sensor's full scale; consider a wider range"
                self.clipped[name] += more

    def _note(self, info: dict[str, Any]) -> Iterator[str]:
        note, before, self.info = info["note"], self.info.get("note"), info
        if note and note != before:
            yield str(note)

    def _failed(self, packet: Packet) -> Iterator[str]:
        text = packet.body.decode(errors="replace").strip()
        # Only an answer is fresh: an error may have waited in the board since before it was mended.
        if not self.info and packet.a == self.token and not packet.b:
            raise UserError("the board cannot start: " + printable(text))
        self.detach()
        if self.info and text != self._failure:
            yield f"the board failed and will start again: {text}"
        self._failure = text

    def _attach(self, packet: Packet) -> Iterator[Event]:
        info = json.loads(packet.body)
        pipeline = self._twin(info)
        if self._order:
            self._order = None
            if self.record:
                self.urgent = True
                return
        if packet.c == _NO_ROOM:
            raise UserError(
                "the board's RAM has no room to send what it has learned, which a recording needs; "
                "flash a config with a shorter window"
            )
        if packet.c != len(self._state):  # the link has lost a piece
            self.urgent = True
            return
        if self._state:
            pipeline.restore(self._state)
        same_boot = packet.b == self._boot and self._since(packet, "sequence") < WRAP // 2
        same_run = same_boot and packet.run == self._last.run
        if same_boot:
            yield from self._account(packet)
        elif self.info:
            self.losses["board restarts"] += 1
            self.status = Status()
            yield "the board has restarted: the frames in between are lost"
        if not same_run:
            if same_boot:
                yield "the frames count from 0 again"
            self.status.alarms = {}
            self.pipeline = pipeline
            yield Start(pipeline, self._state)
        self._last, self._boot, self._failure = packet, packet.b, ""
        self.attached, self.urgent = True, False
        yield from self._note(info)

    def _twin(self, info: dict[str, Any]) -> Pipeline:
        """The board's pipeline, built here. It gives the columns and their formats."""
        pipeline = build(info["config"], true_rate_hz=float(info["rate_hz"]))
        if pipeline.fingerprint != info["fingerprint"]:
            raise UserError("the board runs a release that computes other numbers; flash it again")
        if self.info and info["fingerprint"] != self.info["fingerprint"]:
            changed = ", ".join(differences(pipeline.config, self.pipeline.config))
            raise UserError(f"the board came back with another config: {changed}; stream again")
        return pipeline
