"""Keeps a learned baseline through a power cut.

The record is a tag with its version, the length of the JSON, its checksum, and the JSON. One that
is cut short fails its checksum and reads as none, and a file takes its name only once it is whole.
"""

import json
import os
import struct
import sys

from ..config.fingerprint import of_learning
from ..envelope import checksum, unseal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .sampler import Sampler

_TAG = b"onb1"


class Store:
    """A baseline on a medium with `read() -> bytes` and `write(bytes)`."""

    def __init__(self, medium: "Any") -> None:
        self.medium, self.damaged = medium, False

    def load(self) -> "dict[str, Any] | None":
        data = self.medium.read()
        size = min(int.from_bytes(data[4:8], "little"), len(data))
        body = unseal(bytes(data[12 : 12 + size] + data[8:12]))
        self.damaged = not body and data[:4] == _TAG
        return json.loads(body) if body and data[:4] == _TAG else None

    def save(self, constants: "Any", fingerprint: str) -> str:
        """Store the baseline, and return what to tell the user."""
        body = json.dumps({"fingerprint": fingerprint, "constants": constants}).encode()
        try:
            self.medium.write(_TAG + struct.pack("<I", len(body)) + checksum(body) + body)
        except OSError as error:
            return "the baseline is learned, but a power cut will lose it: %s" % error
        return "the baseline is learned and stored"

    def clear(self) -> None:
        if self.load():
            self.medium.write(bytes(12))


class File:
    def __init__(self, path: str) -> None:
        self.path = path

    def read(self) -> bytes:
        try:
            with open(self.path, "rb") as file:
                return file.read()
        except OSError:
            return b""

    def write(self, data: bytes) -> None:
        with open(self.path + ".new", "wb") as file:
            file.write(data)
        os.rename(self.path + ".new", self.path)


class Memory:
    """CircuitPython's non-volatile bytes: its drive is read-only to code while USB has it."""

    def __init__(self, cells: "Any") -> None:
        self.cells: Any = cells or b""

    def read(self) -> bytes:
        return self.cells[:]

    def write(self, data: bytes) -> None:
        if len(data) > len(self.cells):
            raise OSError("it takes %d bytes of %d; watch less" % (len(data), len(self.cells)))
        self.cells[: len(data)] = data


def _open_store() -> Store:
    if sys.implementation.name == "circuitpython":
        import microcontroller

        return Store(Memory(microcontroller.nvm))
    return Store(File("/onnorm.baseline"))


class Keeper:
    """Gives a sampler its stored baseline, and stores each one that its pipeline learns.

    config: the one that gives the pipeline's rows, with the baseline once there is one.
    note: what became of the baseline, for the user.
    changes: how often learning has begun or ended.
    """

    def __init__(self, sampler: "Sampler", config: "dict[str, Any]", store: "Any" = None) -> None:
        self._sampler, self._store = sampler, store or _open_store()
        self.config = dict(config)
        self._owner = of_learning(config)
        self.note, self.changes = "", 0
        stored = self._store.load()
        if stored and stored["fingerprint"] == self._owner:
            self.config["constants"] = stored["constants"]
        elif stored:
            self.note = "the stored baseline is from another config, and is not used"
        elif getattr(self._store, "damaged", False):
            self.note = "the stored baseline is damaged, so the board learns again"
        self.learning = "constants" not in self.config

    def step(self) -> None:
        pipeline = self._sampler.pipeline
        if self.learning and not pipeline.status[1]:
            self.config["constants"] = constants = pipeline.baseline()
            self._changed(False, self._store.save(constants, self._owner))

    def relearn(self) -> None:
        """Forget the baseline, in storage too, and learn another."""
        self._sampler.pipeline.relearn()
        self._store.clear()
        self.config.pop("constants", None)
        self._changed(True, "")

    def teach(self, seconds: "float | None" = None) -> None:
        """Add to the baseline. The stored one stays until that is done."""
        self._sampler.pipeline.teach(seconds)
        self._changed(True, "")

    def obey(self, teach: bool, seconds: int) -> None:
        """Do either for a host, which is told of a refusal."""
        try:
            self.teach(seconds or None) if teach else self.relearn()
        except ValueError as error:
            self._changed(self.learning, str(error))

    def _changed(self, learning: bool, note: str) -> None:
        self.learning, self.note = learning, note
        self.changes += 1
