"""Board descriptions: ours in boards/, or a user's own file."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from onnorm.sensor import chips

from ..errors import UserError
from .ports import choose

Board = dict[str, Any]

_PACKED = Path(__file__).parents[1] / "boards"  # in a wheel
FOLDER = _PACKED if _PACKED.is_dir() else Path(__file__).parents[3] / "boards"
CHIP_NAMES = chips.names()
_ADDRESSES = {"0x6a": 0x6A, "0x6b": 0x6B}  # JSON has no hexadecimal numbers
DEFAULTS: Board = {"title": "board", "i2c": 0, "i2c_hz": 400_000, "chip": None, "address": None}


def _whole(low: int, high: int) -> tuple[Callable[[Any], bool], str]:
    return (lambda v: type(v) is int and low <= v <= high), f"a whole number, {low} to {high}"


def _buses(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(bus, dict)
        and sorted(bus) == ["i2c", "scl", "sda"]
        and all(_RULES[key][0](bus[key]) for key in bus)
        for bus in value
    )


_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    **dict.fromkeys(("title", "machine", "firmware"), (lambda v: isinstance(v, str), "text")),
    "i2c": _whole(0, 3),
    "sda": _whole(0, 63),
    "scl": _whole(0, 63),
    "i2c_hz": _whole(50_000, 1_000_000),
    "link_bytes_per_s": _whole(100, 100_000_000),
    "chip": (lambda v: v is None or v in CHIP_NAMES, "one of " + ", ".join(CHIP_NAMES)),
    "address": (lambda v: v is None or _whole(0x6A, 0x6B)[0](v), '"0x6A" or "0x6B"'),
    "other_buses": (_buses, 'a list like [{"i2c": 1, "sda": 2, "scl": 3}]'),
}


def names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.json"))


def load(name: str) -> Board:
    """The description called `name`, or the one in that file."""
    path = FOLDER / f"{name}.json" if name in names() else Path(name)
    if not path.is_file():
        raise UserError(f"there is no board {name}; name a JSON file or: {', '.join(names())}")
    try:
        written = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON: {error}; correct it") from error
    if not isinstance(written, dict) or not {"sda", "scl"} <= written.keys():
        raise UserError(f'{path} names no pins; write them like {{"i2c": 0, "sda": 4, "scl": 5}}')
    for key in ("chip", "address"):
        if isinstance(written.get(key), str):
            written[key] = _ADDRESSES.get(written[key].lower(), written[key].lower())
    for key, value in written.items():
        if key not in _RULES:
            raise UserError(f"{path} has the unknown key {key!r}; use {', '.join(_RULES)}")
        valid, allowed = _RULES[key]
        if not valid(value):
            raise UserError(f"{path}: {key} is {json.dumps(value)}; make it {allowed}")
    return {**DEFAULTS, "name": path.stem, "title": path.stem, **written}


def matching(machine: str) -> list[Board]:
    """Our descriptions that fit a runtime's own name for its board."""
    return [board for board in map(load, names()) if re.search(board["machine"], machine, re.I)]


def recognise(machine: str) -> Board:
    found = [board["name"] for board in matching(machine)]
    return load(choose(f"description for {machine!r}", found or names(), "--board NAME or FILE"))


def wirings(board: Board) -> list[Board]:
    """The description once for each bus that the sensor may be on, as the firmware takes it."""
    kept = {k: v for k, v in board.items() if k not in ("machine", "firmware", "other_buses")}
    return [{**kept, **bus} for bus in [kept, *board.get("other_buses", [])]]
