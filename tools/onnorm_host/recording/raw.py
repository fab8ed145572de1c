"""RAW.csv: a CSV of counts, whose other facts stand in notes of the form `# key: JSON`."""

import base64
import json
import re
import zlib
from typing import Any

import numpy as np

from onnorm.envelope import unseal

from .. import config, outputs
from ..errors import UserError, check_version
from .events import Event, Gap, Label, Relearn, Restart, State

VERSION = 1
_MOST_STATE = 1 << 24  # bytes; more than any board has
_NOTE = re.compile(r"#\s*(onnorm_recording|pipeline|gap|label|relearn|state)\s*(?::(.*))?", re.S)


class RawWriter:
    """Each call reaches the operating system at once, and the disk about once a second."""

    def __init__(
        self, path: outputs.StrPath, pipeline: Any, force: bool = False, label: str | None = None
    ) -> None:
        self._file = outputs.GrowingFile(path, force)
        self._width = len(pipeline.config["channels"])
        self._put(f"# onnorm_recording: {VERSION}\n")
        self.restart(pipeline)
        self._put(",".join(pipeline.config["channels"]) + "\n")
        if label is not None:
            self.label(label)

    def write(self, frames: Any) -> None:
        """Append interleaved counts: numbers, or their little-endian 16-bit bytes."""
        packed = isinstance(frames, bytes | bytearray) or getattr(frames, "format", "") == "B"
        counts = (np.frombuffer(frames, "<i2") if packed else np.ravel(frames)).tolist()
        count = len(counts) // self._width
        self._put((",".join(["%d"] * self._width) + "\n") * count % tuple(counts))
        self.frame += count

    def gap(self, lost: int = 0) -> None:
        self._put(f"# gap: {lost}\n")
        self.frame += lost

    def label(self, text: str) -> None:
        # With its separators escaped, no part of a label can become a spreadsheet's formula.
        escaped = json.dumps(text).replace(",", r"\u002c").replace(";", r"\u003b")
        self._put(f"# label: {escaped}\n")

    def comment(self, text: str) -> None:
        """A line that a replay passes over."""
        self._put(f"# {text}\n")

    def relearn(self) -> None:
        self._put("# relearn\n")

    def restart(self, pipeline: Any) -> None:
        """What follows went through `pipeline`, from its frame 0."""
        facts = {
            "fingerprint": pipeline.fingerprint,
            "true_rate_hz": pipeline.rate_hz,
            "config": pipeline.config,
        }
        self._put(f"# pipeline: {json.dumps(facts)}\n")
        self.frame: int = 0  # the index of the next frame

    def state(self, pipeline: Any, saved: bytes) -> None:
        """`pipeline` goes on from this state."""
        text = base64.b64encode(zlib.compress(saved)).decode()
        self._put(f'# state: "{owner(pipeline)} {text}"\n')

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> "RawWriter":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def _put(self, text: str) -> None:
        self._file.write(text.encode())


def owner(pipeline: Any) -> str:
    """What a state note belongs to. Unlike a fingerprint, it covers limits, baseline and rate."""
    facts = json.dumps([pipeline.config, float(pipeline.rate_hz)], sort_keys=True)
    return f"{zlib.crc32(facts.encode()):08x}"


def key_of(note: str) -> str | None:
    """The kind of a note, or None for a mere comment."""
    match = _NOTE.fullmatch(note)
    return match[1] if match else None


def read_note(note: str, where: str, tell: Any) -> Event | None:
    """What a line that begins with # means to a replay."""
    match = _NOTE.fullmatch(note)
    if not match:
        return None
    try:
        match match[1], json.loads(match[2] or "null"):
            case "onnorm_recording", int(version):
                check_version(f"{where}: the recording", version, VERSION)
                return None
            case "gap", int(lost) if 0 <= lost < 1 << 62:
                return Gap(lost, where)
            case "label", str(text):
                return Label(text)
            case "relearn", None:
                return Relearn()
            case "state", str(text):
                whose, packed = text.split()
                saved = zlib.decompressobj().decompress(base64.b64decode(packed), _MOST_STATE)
                if unseal(saved):
                    return State(saved, whose, where)
            case "pipeline", {
                "fingerprint": str(recorded),
                "true_rate_hz": int(rate) | float(rate),
                "config": dict(written),
            } if 0 < rate < 1e9:
                settings = config.load(written).settings
                if (now := config.build(settings).fingerprint) != recorded:
                    tell(
                        f"{where}: recorded with fingerprint {recorded}, but its config now gives "
                        f"{now}, so rows may differ from the board's"
                    )
                return Restart(settings, rate)
    except (ValueError, RecursionError, zlib.error):
        pass
    raise UserError(f"{where}: the {match[1]} note is damaged; mend or delete that line")
