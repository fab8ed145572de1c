"""What one count is worth."""

from typing import Any

ACCEL = ("ax", "ay", "az")
GYRO = ("gx", "gy", "gz")


def unit(channel: str | None) -> str:
    """The unit in which commands show a channel."""
    return "g" if channel in ACCEL else "dps" if channel in GYRO else "counts"


def per_count(settings: dict[str, Any], channel: str | None) -> float:
    """One count of a channel, in `unit(channel)`."""
    if channel in ACCEL:
        return 0.0305e-3 * settings["accel_range_g"]
    return 0.035e-3 * settings["gyro_range_dps"] if channel in GYRO else 1.0
