"""Finding the chip, and the register values that a config asks of it.

A board unloads this module once the sensor runs, so nothing that lasts may refer to it.
"""

import sys
from collections import namedtuple

from .. import load
from . import SensorError
from .driver import Sensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Name: (WHO_AM_I, bytes of FIFO, tagged). A chip that is not named is the first with its ID.
CHIPS = (
    ("lsm6dsox", (0x6C, 3584, True)),
    ("lsm6dso", (0x6C, 3584, True)),
    ("lsm6dso32", (0x6C, 3584, True)),
    ("ism330dhcx", (0x6B, 3584, True)),
    ("lsm6ds3trc", (0x6A, 4096, False)),
    ("lsm6ds33", (0x69, 8192, False)),
    ("lsm6ds3", (0x69, 8192, False)),
)
STEPS_HZ = (12.5, 26, 52, 104, 208, 416, 833, 1667, 3333, 6667)  # rate codes 1 to 10
AXES = ("gx", "gy", "gz", "ax", "ay", "az")  # in the chip's order

# `control` is CTRL1_XL to CTRL3_C; `depth` counts frames; `code` is that of `step_hz`.
Setup = namedtuple(
    "Setup", "chip identity tagged axes gyro accel frame_bytes depth steps step_hz code control"
)


def set_up(chip: str, config: "dict[str, Any]") -> Setup:
    """How `chip` is to run for `config`. Only the sensors that its channels need are turned on."""

    def choose(key: str, value: float, allowed: "tuple[float, ...]") -> int:
        if value not in allowed:
            raise ValueError(
                "%s: the %s cannot do %g; use one of %s"
                % (key, chip.upper(), value, ", ".join(str(item) for item in allowed))
            )
        return allowed.index(value)

    identity, fifo_bytes, tagged = dict(CHIPS)[chip]
    for name in config["channels"]:
        if name not in AXES:
            raise ValueError("channels: the sensor has no %r; use ax ay az gx gy gz" % name)
    axes = bytes([AXES.index(name) for name in config["channels"]])
    gyro, accel = min(axes) < 3, max(axes) >= 3
    size = (gyro + accel) * (7 if tagged else 6)

    steps = STEPS_HZ[:8] if gyro and identity == 0x69 else STEPS_HZ
    rate = config["rate_hz"]
    near = [step for step in steps if abs(step - rate) * 10 <= rate]
    code = choose("rate_hz", near[0] if near else rate, steps) + 1

    control = bytearray((0, 0, 0x44))  # the last: BDU and IF_INC
    if accel:
        in_g = (4, 8, 16, 32) if chip == "lsm6dso32" else (2, 4, 8, 16)
        index = choose("accel_range_g", config["accel_range_g"], in_g)
        control[0] = code << 4 | (0, 8, 12, 4)[index]
    if gyro:
        in_dps = (125, 250, 500, 1000, 2000, 4000)[: 6 if chip == "ism330dhcx" else 5]
        index = choose("gyro_range_dps", config["gyro_range_dps"], in_dps)
        control[1] = code << 4 | (2, 0, 4, 8, 12, 1)[index]
    depth = fifo_bytes // size
    return Setup(
        chip, identity, tagged, axes, gyro, accel, size, depth, steps, near[0], code, control
    )


def find(
    board: "dict[str, Any]", config: "dict[str, Any]", block: int, bus: "Any", clock: "Any"
) -> Sensor:
    """The work of `open_sensor`."""
    try:
        if hasattr(bus, "try_lock") or (not bus and sys.implementation.name == "circuitpython"):
            bus = load("sensor.circuitpython", "AdafruitBus")(board, bus)
        elif bus is None:
            bus = load("sensor.bus", "MachineBus")(board)
    except (AttributeError, ValueError) as error:
        raise SensorError(
            "I2C cannot use GPIO %d and %d (%s); correct the board's description"
            % (board["sda"], board["scl"], error)
        )
    try:
        chip, address = _identify(board, bus, clock)
        setup = set_up(chip, config)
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
