"""Which class each frame belongs to: from a column, file names, folders or a table of spans."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import UserError
from ..outputs import StrPath
from ..recording.options import SECONDS

_HEADINGS = {
    "file": "file|filename|recording|path",
    "start": "start|begin|from|onset",
    "end": "end|stop|to|offset",
    "label": "label|class|activity|gesture",
}
_SPANS = "give it the columns file, start, end and label, with times in seconds"


def from_paths(paths: Sequence[str], source: str) -> list[str]:
    """Each file's label, by its "name" or "folder"."""
    if source == "folder":
        return [Path(path).absolute().parent.name for path in paths]
    stems = [Path(path).stem for path in paths]
    bare = [re.sub(r"(?<=[^\d\s_.(-])[\s_.(-]*\d+\)?$|[\s_.(-]+\d+\)?$", "", s) or s for s in stems]
    return bare if len({name.casefold() for name in bare}) > 1 else stems


def check_names(paths: Sequence[str]) -> None:
    """Refuse such as walk/1.csv and run/2.csv, where either part could be the class."""
    words = {re.sub(r"[\W\d_]+", "", Path(path).stem).casefold() for path in paths}
    if len(words) == 1 and len(set(from_paths(paths, "folder"))) > 1:
        raise UserError(
            "no file has a label column, and their names differ only in numbers; "
            "give --label-from folder, or --label-from name if those numbers are the classes"
        )


def classes_of(texts: Sequence[str], tell: Callable[[str], None]) -> tuple[list[str], np.ndarray]:
    """The sorted labels, and each text's place among them, or -1 if it is empty."""
    spelled: dict[str, str] = {}
    keys = []
    for text in texts:
        text = re.sub(r"^(-?\d+)[.,]0*$", r"\1", text.strip())  # as a column of floats has it
        keys.append(key := "" if text.casefold() == "nan" else text.casefold())
        if key and spelled.setdefault(key, text) != text:
            tell(f"the label {text} is taken for {spelled[key]}")
    order = sorted(spelled, key=lambda key: (key.isdigit() and len(key), key))
    places = {key: place for place, key in enumerate(order)}
    return [spelled[key] for key in order], np.array([places.get(key, -1) for key in keys])


@dataclass(frozen=True)
class Span:
    file: str
    start: float
    end: float
    in_frames: bool  # or else in seconds
    label: str
    where: str

    def is_of(self, path: str) -> bool:
        parts = Path(self.file.replace("\\", "/").casefold()).parts
        whole = Path(str(Path(path).absolute()).casefold())
        return not parts or parts in (
            p.parts[-len(parts) :] for p in (whole, whole.with_suffix(""))
        )


def read_spans(path: StrPath) -> list[Span]:
    """Its header may stand under a title, and say its unit, as `start_ms` or `start_frame` do."""
    data = Path(path).read_bytes()
    wide = data[:2] in (b"\xff\xfe", b"\xfe\xff")
    lines = data.decode("utf-16" if wide else "utf-8-sig", "replace").splitlines()
    for top, line in enumerate(lines[:50]):
        rows = csv.reader(lines[top:], delimiter=max(",;\t|", key=line.count))
        words = [re.findall(r"[a-zµ]+", cell.casefold()) or [""] for cell in next(rows)]
        found = {
            role: at
            for role, pattern in _HEADINGS.items()
            for at, heading in reversed(list(enumerate(words)))
            if re.fullmatch(pattern, heading[0])
        }
        if {"start", "end", "label"} <= set(found):
            break
    else:
        raise UserError(f"{path} has no header that names spans; {_SPANS}")
    unit = words[found["start"]][-1].replace("µ", "u")
    in_frames, spans = unit.rstrip("s") in ("frame", "sample", "row", "index"), []
    for number, row in enumerate(rows, top + 2):
        if not "".join(row).strip():
            continue
        where = f"{path}, line {number}"
        cells = {role: "".join(row[at : at + 1]).strip() for role, at in found.items()}
        try:
            start, end = (_number(cells[role]) * SECONDS.get(unit, 1) for role in ("start", "end"))
        except ValueError as error:
            raise UserError(f"{where}: its start or end is no number; {_SPANS}") from error
        if not 0 <= start < end:
            raise UserError(f"{where}: the span does not run forwards from 0 or later; mend it")
        spans.append(Span(cells.get("file", ""), start, end, in_frames, cells["label"], where))
    return spans


def _number(text: str) -> float:
    """Such as 62.5, 62,5 or 1:02.5."""
    parts = text.replace(",", ".").split(":")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(parts)))


def spanned(spans: Sequence[Span], path: str, frames: np.ndarray, rate_hz: float) -> np.ndarray:
    """For each of a file's frames, the place of its span among `spans`, or -1."""
    found, seconds = np.full(len(frames), -1), frames / rate_hz
    if (np.diff(frames) < 0).any():
        raise UserError(f"{path} starts again at a reset, so spans are ambiguous; split it there")
    for place, span in enumerate(spans):
        if not span.is_of(path):
            continue
        start, end = np.searchsorted(frames if span.in_frames else seconds, (span.start, span.end))
        if start == len(frames):
            raise UserError(
                f"{span.where}: the span starts after {path} ends, at {seconds[-1]:.1f} s; count "
                "in seconds from the file's start, or name the column start_ms or start_frame"
            )
        for other in np.unique(found[start:end]):
            if other >= 0 and spans[other].label != span.label:
                raise UserError(f"{span.where}: the span overlaps {spans[other].where}; mend one")
        found[start:end] = place
    return found
