"""Board descriptions: ours in boards/, or a user's own file."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from onnorm.sensor.spi import MOST_HZ

from ..errors import UserError
from . import chips
from .ports import choose

Board = dict[str, Any]

_PACKED = Path(__file__).parents[1] / "boards"  # in a wheel
FOLDER = _PACKED if _PACKED.is_dir() else Path(__file__).parents[3] / "boards"
CHIP_NAMES = list(chips.ADDRESSES)
# By their spelling, since JSON has no hexadecimal numbers
ADDRESSES = {hex(item): item for items in chips.ADDRESSES.values() for item in items if item}
_SPI_KEYS = {"spi", "sck", "mosi", "miso", "cs"}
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
    "spi": _whole(0, 3),
    **dict.fromkeys(("sda", "scl", "sck", "mosi", "miso", "cs"), _whole(0, 63)),
    "spi_hz": _whole(100_000, MOST_HZ),
    "i2c_hz": _whole(50_000, 1_000_000),
    "link_bytes_per_s": _whole(100, 100_000_000),
    "chip": (lambda v: v is None or v in CHIP_NAMES, "one of " + ", ".join(CHIP_NAMES)),
    "address": (lambda v: v in (None, *ADDRESSES.values()), "one of " + ", ".join(ADDRESSES)),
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
    stated = written.keys() if isinstance(written, dict) else set()
    if stated & _SPI_KEYS:
        if missing := sorted(_SPI_KEYS - stated):
            raise UserError(f"{path} puts the sensor on SPI; give it {' and '.join(missing)} too")
    elif not {"sda", "scl"} <= stated:
        raise UserError(f'{path} names no pins; write them like {{"i2c": 0, "sda": 4, "scl": 5}}')
    for key in ("chip", "address"):
        if isinstance(written.get(key), str):
            written[key] = ADDRESSES.get(written[key].lower(), written[key].lower())
    for key, value in written.items():
        if key not in _RULES:
            raise UserError(f"{path} has the unknown key {key!r}; use {', '.join(_RULES)}")
        valid, allowed = _RULES[key]
        if not valid(value):
            raise UserError(f"{path}: {key} is {json.dumps(value)}; make it {allowed}")
    return {**DEFAULTS, "name": path.stem, "title": path.stem, **written}


def matching(machine: str) -> list[Board]:
    """Our descriptions that fit a runtime's own name for its board."""
    known = [board for board in map(load, names()) if "machine" in board]
    return [board for board in known if re.search(board["machine"], machine, re.I)]


def recognise(machine: str) -> Board:
    found = [board["name"] for board in matching(machine)]
    return load(choose(f"description for {machine!r}", found or names(), "--board NAME or FILE"))


def bus_speed(board: Board) -> tuple[str, float]:
    """The sensor's bus in words, and the bytes that it moves in a second."""
    if "cs" in board:
        hz = board.get("spi_hz", MOST_HZ)
        return f"SPI at up to {hz / 1e6:g} MHz", hz / 10
    return f"I2C at {board['i2c_hz'] // 1000} kHz", board["i2c_hz"] / 9


def wirings(board: Board) -> list[Board]:
    """The description once for each bus that the sensor may be on, as the firmware takes it."""
    kept = {k: v for k, v in board.items() if k not in ("machine", "firmware", "other_buses")}
    return [{**kept, **bus} for bus in [kept, *board.get("other_buses", [])]]
