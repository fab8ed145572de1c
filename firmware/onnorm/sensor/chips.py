"""The families of chips, and finding one on a bus.

A family's module has `CHIPS`, pairs of a name and its ID; `ADDRESSES`; the register `WHO_AM_I`;
`set_up(chip, config)`, which gives a Setup; and `open_chip(bus, address, setup, clock)`, which
gives a Chip. A board unloads all of these once the sensor runs, so nothing that lasts may refer
to them.
"""

import sys
from collections import namedtuple

from .. import unload
from . import SensorError
from .bus import Bus
from .fifo import FifoSensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .chip import Chip

AXES = ("gx", "gy", "gz", "ax", "ay", "az")

# How a chip is to run. `axes` has each channel's place in AXES; `gyro` and `accel` say which
# sensors are on. A frame is the mean of `oversampling` samples, which take `frame_bytes` of a FIFO
# that holds `depth` frames. `step_hz` is the one of `steps` that it runs at, and `bandwidth_hz`
# where the accelerometer's filter cuts off. `control` holds the family's register values.
Setup = namedtuple(
    "Setup",
    "chip identity axes gyro accel oversampling frame_bytes depth"
    " steps step_hz bandwidth_hz control",
)


def families() -> "Iterator[Any]":
    """Each family's module, loaded only once the search comes to it."""
    from .lsm6ds import family as lsm6ds

    yield lsm6ds


def names() -> "list[str]":
    """Every chip."""
    return [name for family in families() for name, _ in family.CHIPS]


def set_up(chip: str, config: "dict[str, Any]") -> Setup:
    """How `chip` would run `config`. Raises ValueError if it cannot."""
    return next(item for item in families() if chip in dict(item.CHIPS)).set_up(chip, config)


def axes_of(config: "dict[str, Any]") -> bytes:
    """Each channel's place in AXES."""
    for name in config["channels"]:
        if name not in AXES:
            raise ValueError("channels: the sensor has no %r; use ax ay az gx gy gz" % name)
    return bytes([AXES.index(name) for name in config["channels"]])


def choose(chip: str, key: str, value: float, allowed: "tuple[float, ...]") -> int:
    """The place of a setting's value among those that the chip has."""
    if value not in allowed:
        raise ValueError(
            "%s: the %s cannot do %g; use one of %s"
            % (key, chip.upper(), value, ", ".join("%g" % item for item in allowed))
        )
    return allowed.index(value)


def choose_step(chip: str, rate_hz: float, steps: "tuple[float, ...]") -> int:
    """The place of the step nearest to `rate_hz`, which must be within 10% of it."""
    nearest = min(steps, key=lambda step: abs(step - rate_hz))
    close = abs(nearest - rate_hz) * 10 <= rate_hz
    return choose(chip, "rate_hz", nearest if close else rate_hz, steps)


def find(
    board: "dict[str, Any]", config: "dict[str, Any]", block: int, bus: "Any", clock: "Any"
) -> FifoSensor:
    """The work of `open_sensor`."""
    if not isinstance(bus, Bus):
        bus = _open_bus(board, bus)
    searched: list[Any] = []
    try:
        family, name, address = _identify(board, bus, clock, searched)
        setup = family.set_up(name, config)
        bus.adopt(name, address)
        return _start(family.open_chip(bus, address, setup, clock), block)
    except BaseException as error:
        bus.release()
        if isinstance(error, OSError):
            raise SensorError("the sensor stopped answering while it was set up; check its wires")
        raise
    finally:
        for family in searched:
            unload(family)


def _start(chip: "Chip", block: int) -> FifoSensor:
    identity = chip.configure()
    chip.clock.sleep_ms(chip.settle_ms)
    if not chip.configured():
        raise OSError("the settings did not hold")
    rate = chip.rate()
    if rate is None:
        from . import timing

        try:
            rate = timing.timed_rate(chip)
        finally:
            unload(timing)
    return FifoSensor(chip, block, identity, rate)


def _open_bus(board: "dict[str, Any]", own: "Any") -> Bus:
    """The board's pins, or the runtime's bus object that the user has opened."""
    try:
        if sys.implementation.name == "circuitpython":
            from .circuitpython import AdafruitBus

            return AdafruitBus(board, own)
        from .i2c import I2CBus

        return I2CBus(board, own)
    except (AttributeError, ValueError) as error:
        if own is not None:
            raise
        raise SensorError(
            "I2C cannot use GPIO %d and %d (%s); correct the board's description"
            % (board["sda"], board["scl"], error)
        )


def _identify(
    board: "dict[str, Any]", bus: Bus, clock: "Any", searched: "list[Any]"
) -> "tuple[Any, str, int]":
    """The chip's family, name and address. A chip that is not named is the first with its ID."""
    named, fixed, identity = board.get("chip"), board.get("address"), bytearray(1)
    stranger = ""
    for _ in range(2):
        tried = []
        for family in families():
            if family not in searched:
                searched.append(family)
            chips = [chip for chip in family.CHIPS if chip[0] == named or not named]
            for address in family.ADDRESSES if chips else ():
                if fixed and address != fixed:
                    continue
                tried.append("0x%02X" % address)
                try:
                    bus.readfrom_mem_into(address, family.WHO_AM_I, identity)
                except OSError:
                    continue
                for name, known in chips:
                    if known == identity[0]:
                        return family, name, address
                stranger = "the chip at 0x%02X has ID 0x%02X" % (address, identity[0])
        bus.recover()  # a reset of ours may have left the chip holding SDA
        clock.sleep_ms(20)  # it needs 15 ms after power-on
    if stranger:
        raise SensorError(
            "%s, so it is no %s; check the part, and the chip that the board's description names"
            % (stranger, named.upper() if named else "sensor that onnorm knows")
        )
    pins = (
        ": SDA to GPIO %d, SCL to GPIO %d" % (board["sda"], board["scl"]) if "sda" in board else ""
    )
    raise SensorError(
        "no sensor answers at %s; check its power and wires%s" % (" or ".join(tried), pins)
    )
