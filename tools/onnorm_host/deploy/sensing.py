"""Finding the sensor on a board that can import the package."""

from math import dist, hypot
from statistics import fmean
from typing import Any

from ..errors import UserError
from .boards import Board, wirings
from .chips import ADDRESSES
from .ports import choose
from .target import Target

_G_PER_COUNT = 0.000488  # at a range of 16 g
_STEADY_G = 0.15  # how far the mean of a tenth of a second may lie from that of the whole
TWINS = ("lsm6dsox", "lsm6dso", "lsm6dso32")  # one ID, but the last has twice the ranges


def find_sensor(target: Target, board: Board) -> tuple[Board, dict[str, Any]]:
    """The description for the bus that the sensor is on, and what `trial.probe` found there."""
    errors = []
    for wiring in wirings(board):
        found = target.repl.value(f"probe({wiring!r})")
        if "error" in found:
            errors.append(found["error"])
            continue
        first, second = ADDRESSES[found["chip"]][:2]
        if second and found["address"] == first and not wiring["address"]:
            other = target.repl.value(f"probe({ {**wiring, 'address': second}!r})")
            if "error" not in other:
                both = [f"0x{first:02X}", f"0x{second:02X}"]
                wiring["address"] = int(choose("sensor", both, "--address"), 16)
                found = other if wiring["address"] == second else found
        return wiring, found
    others = "".join(f" (or {bus['sda']} and {bus['scl']})" for bus in board.get("other_buses", []))
    raise UserError(errors[0] + others * ("SDA" in errors[0]))


def named(chip: str, address: int | None) -> str:
    """A chip and its place, for a user."""
    return chip.upper() + (f" at 0x{address:02X}" if address else " on SPI")


def gravity(found: dict[str, Any]) -> tuple[float, bool]:
    """The size of the mean acceleration in g, and whether the sensor held its place and tilt.

    Vibration cancels in the mean. Turning shortens it, so only a steady one is gravity's own.
    """
    parts = [[count * _G_PER_COUNT for count in part] for part in found["means"]]
    mean = [fmean(axis) for axis in zip(*parts, strict=True)]
    return hypot(*mean), len(parts) > 1 and all(dist(part, mean) < _STEADY_G for part in parts)


def chip_by_gravity(found: dict[str, Any]) -> str | None:
    """The chip, which the driver may have taken for its twin; None if gravity cannot tell."""
    chip = found["chip"]
    if chip not in TWINS:
        return chip
    g, steady = gravity(found)
    g /= 2 if chip == "lsm6dso32" else 1  # as an LSM6DSOX's driver reads it
    if 0.75 < g < 1.5:  # an LSM6DSO32 would have to feel 1.5 g one way for the whole second
        return "lsm6dsox" if chip == "lsm6dso32" else chip
    return "lsm6dso32" if steady and 0.4 < g < 0.6 else None
