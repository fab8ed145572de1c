"""The LSM6DS family over I2C: every sample in order, or a marked gap."""

import sys

from .. import load
from .chips import CHIPS, SensorError, Setup
from .driver import CAUSES, Sensor

__all__ = ["CAUSES", "Sensor", "SensorError", "default_clock", "open_sensor"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CIRCUITPYTHON = sys.implementation.name == "circuitpython"


def default_clock() -> "Any":
    """MicroPython's `time` module, or its like on CircuitPython."""
    return load("sensor.circuitpython", "Clock")() if _CIRCUITPYTHON else __import__("time")


def open_sensor(
    board: "dict[str, Any]",
    config: "dict[str, Any]",
    block: int = 32,
    bus: "Any" = None,
    clock: "Any" = None,
) -> Sensor:
    """Find the sensor, set it up for `config`, and wait until it has settled.

    `bus` is a `machine.I2C` or `busio.I2C` of your own, in place of the pins in `board`.
    Raises SensorError if no sensor answers, and ValueError if it cannot do what `config` asks.
    """
    clock = clock or default_clock()
    if hasattr(bus, "try_lock") or (bus is None and _CIRCUITPYTHON):
        bus = load("sensor.circuitpython", "AdafruitBus")(board, bus)
    elif bus is None:
        bus = load("sensor.bus", "MachineBus")(board)
    try:
        chip, address = _identify(board, bus, clock)
        setup = Setup(chip, config)
        if hasattr(bus, "adopt"):
            bus.adopt(chip, address)
        return Sensor(bus, address, setup, block, clock)
    except BaseException as error:
        if hasattr(bus, "release"):
            bus.release()
        if isinstance(error, OSError):
            raise SensorError("the sensor stopped answering while it was set up; check its wires")
        raise


def _identify(board: "dict[str, Any]", bus: "Any", clock: "Any") -> "tuple[str, int]":
    addresses = (board["address"],) if board.get("address") else (0x6A, 0x6B)
    named, identity = board.get("chip"), bytearray(1)
    problem = "no sensor answers at " + " or ".join("0x%02X" % address for address in addresses)
    advice = "check its power and wires"
    if "sda" in board:
        advice += ": SDA to GPIO %d, SCL to GPIO %d" % (board["sda"], board["scl"])
    for _ in range(2):
        for address in addresses:
            try:
                bus.readfrom_mem_into(address, 0x0F, identity)
            except OSError:
                continue
            for chip, facts in CHIPS:
                if facts[0] == identity[0] and (chip == named or not named):
                    return chip, address
            problem = "the chip at 0x%02X has ID 0x%02X, so it is no " % (address, identity[0])
            problem += (named or "LSM6DS").upper()
            advice = "check the part, and the chip that the board's description names"
        if hasattr(bus, "recover"):  # a reset of ours may have left the chip holding SDA
            bus.recover()
        clock.sleep_ms(20)  # it needs 15 ms after power-on
    raise SensorError(problem + "; " + advice)
