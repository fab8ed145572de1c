"""Why a chip cannot be opened, in words. A board loads this only then."""

from . import SensorError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def wires(board: "dict[str, Any]") -> str:
    """The pins that a board's description names, as in "SDA to GPIO 4, SCL to GPIO 5"."""
    keys = ("sck", "mosi", "miso", "cs") if "cs" in board else ("sda", "scl")
    return ", ".join("%s to GPIO %d" % (key.upper(), board[key]) for key in keys if key in board)


def unusable_pins(board: "dict[str, Any]", error: Exception) -> SensorError:
    return SensorError(
        "the board cannot wire %s (%s); correct its description" % (wires(board), error)
    )


def not_found(board: "dict[str, Any]", answers: "dict[Any, int]") -> SensorError:
    """`answers` has the ID at each address: 0 for none, or on SPI 0xFF too."""
    addresses = ["0x%02X" % address for address in sorted(answers) if address]
    if not answers:
        return SensorError("no known sensor has that address; correct the board's description")
    stranger = ""
    for address, identity in answers.items():
        if 0 < identity < 0xFF:
            place = "at 0x%02X" % address if address else "on SPI"
            stranger = "the chip %s has ID 0x%02X" % (place, identity)
    if stranger:
        return SensorError(
            "%s, so it is no %s; check the part and its wires, and the board's description"
            % (stranger, (board.get("chip") or "").upper() or "known sensor")
        )
    places, pins = "at " + " or ".join(addresses) if addresses else "on SPI", wires(board)
    return SensorError(
        "no sensor answers %s; check its power and wires%s" % (places, pins and ": " + pins)
    )


def cannot_do(chip: str, key: str, value: float, allowed: "tuple[float, ...]") -> ValueError:
    """With the ten nearest values that it can."""
    nearest = sorted(sorted(allowed, key=lambda item: abs(item - value))[:10])
    return ValueError(
        "%s: the %s cannot do %g; use one of %s"
        % (key, chip.upper(), value, ", ".join("%g" % item for item in nearest))
    )
