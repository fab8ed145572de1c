"""Finding the sensor on a board that has the package."""

from math import hypot
from typing import Any

from ..errors import UserError
from .boards import Board, wirings
from .ports import choose
from .target import Target

_G_PER_COUNT = 0.000488  # at a range of 16 g


def find_sensor(target: Target, board: Board) -> tuple[Board, dict[str, Any]]:
    """The description for the bus that the sensor is on, and what `trial.probe` found there."""
    errors = []
    for wiring in wirings(board):
        found = target.repl.value(f"probe({wiring!r})")
        if "error" in found:
            errors.append(found["error"])
            continue
        if found["address"] == 0x6A and not wiring["address"]:
            other = target.repl.value(f"probe({ {**wiring, 'address': 0x6B}!r})")
            if "error" not in other:
                wiring["address"] = int(choose("sensor", ["0x6A", "0x6B"], "--address"), 16)
                found = other if wiring["address"] == 0x6B else found
        return wiring, found
    others = "".join(f" (or {bus['sda']} and {bus['scl']})" for bus in board.get("other_buses", []))
    raise UserError(errors[0] + others * ("SDA" in errors[0]))


def gravity(found: dict[str, Any]) -> float | None:
    """What the accelerometer reads in g, or None if it is moving."""
    counts = found["counts"]
    sizes = [hypot(*counts[at : at + 3]) * _G_PER_COUNT for at in range(0, len(counts), 3)]
    return sum(sizes) / len(sizes) if sizes and max(sizes) - min(sizes) < 0.05 else None


def misnamed(found: dict[str, Any]) -> str | None:
    """An LSM6DSO32 has the ID of an LSM6DSOX but twice its ranges, which gravity gives away."""
    g = gravity(found) or 1
    if found["chip"] in ("lsm6dsox", "lsm6dso") and 0.45 < g < 0.55:
        return f"gravity reads {g:.2f} g, as from an LSM6DSO32; flash with --chip lsm6dso32"
    if found["chip"] == "lsm6dso32" and 1.8 < g < 2.2:
        return f"gravity reads {g:.2f} g, so this is no LSM6DSO32; flash with --chip lsm6dsox"
    return None
