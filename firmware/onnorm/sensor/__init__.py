"""The LSM6DS family over I2C: every sample in order, or a marked gap."""

import sys

from .. import borrow, load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .driver import Sensor

CAUSES = ("", "FIFO overrun", "bus error", "sensor reset", "sensor missing")  # mildest first


class SensorError(Exception):
    """The sensor cannot be used. The message is one line: the cause, then the next step."""


def default_clock() -> "Any":
    """MicroPython's `time` module, or its like on CircuitPython."""
    if sys.implementation.name == "circuitpython":
        return load("sensor.circuitpython", "Clock")()
    return __import__("time")


def open_sensor(
    board: "dict[str, Any]",
    config: "dict[str, Any]",
    block: int = 32,
    bus: "Any" = None,
    clock: "Any" = None,
) -> "Sensor":
    """Find the sensor, set it up for `config`, and wait until it has settled.

    `bus` is a `machine.I2C` or `busio.I2C` of your own, in place of the pins in `board`.
    Raises SensorError if no sensor answers, and ValueError if it cannot do what `config` asks.
    """
    return borrow("sensor.chips", "find", board, config, block, bus, clock or default_clock())
