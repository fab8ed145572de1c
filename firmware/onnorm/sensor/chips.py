"""The families of chips, and finding one on a bus.

A family's module has `CHIPS`, pairs of a name and an ID; `ADDRESSES`; `HAS_SPI`; the register
`WHO_AM_I`; and the functions `identify`, `set_up` and `open_chip`, which give a name, a Setup and a
Chip. A board unloads all of these once the sensor runs, so nothing that lasts may refer to them.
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
    from .mpu6050 import family as mpu6050

    yield mpu6050


def names() -> "list[str]":
    """Every chip."""
    return list({name: 0 for family in families() for name, _ in family.CHIPS})


def family_of(chip: str) -> "Any":
    return next(family for family in families() if chip in dict(family.CHIPS))


def set_up(chip: str, config: "dict[str, Any]") -> Setup:
    """How `chip` would run `config`. Raises ValueError if it cannot."""
    family = family_of(chip)
    return family.set_up(chip, next(known for name, known in family.CHIPS if name == chip), config)


def axes_of(config: "dict[str, Any]") -> bytes:
    """Each channel's place in AXES."""
    for name in config["channels"]:
        if name not in AXES:
            raise ValueError("channels: the sensor has no %r; use ax ay az gx gy gz" % name)
    return bytes([AXES.index(name) for name in config["channels"]])


def choose(chip: str, key: str, value: float, allowed: "tuple[float, ...]") -> int:
    """The place of a setting's value among those that the chip has."""
    if value not in allowed:
        nearest = sorted(sorted(allowed, key=lambda item: abs(item - value))[:10])
        raise ValueError(
            "%s: the %s cannot do %g; use one of %s"
            % (key, chip.upper(), value, ", ".join("%g" % item for item in nearest))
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
        family, name, identity, address = _identify(board, bus, clock, searched)
        setup = family.set_up(name, identity, config)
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
    """A chip that does not report its rate is timed while it settles."""
    clock, identity = chip.clock, chip.configure()
    began, rate = clock.ticks_ms(), chip.rate()
    if rate is None:
        from . import timing

        try:
            clock.sleep_ms(max(0, chip.wake_ms - clock.ticks_diff(clock.ticks_ms(), began)))
            rate = timing.timed_rate(chip)
        finally:
            unload(timing)
    clock.sleep_ms(max(0, chip.settle_ms - clock.ticks_diff(clock.ticks_ms(), began)))
    if not chip.configured():
        raise OSError("the settings did not hold")
    return FifoSensor(chip, block, identity, rate)


def wires(board: "dict[str, Any]") -> str:
    """The pins that a board's description names, as in "SDA to GPIO 4, SCL to GPIO 5"."""
    keys = ("sck", "mosi", "miso", "cs") if "cs" in board else ("sda", "scl")
    return ", ".join("%s to GPIO %d" % (key.upper(), board[key]) for key in keys if key in board)


def _open_bus(board: "dict[str, Any]", own: "Any") -> Bus:
    """The board's pins, or the runtime's bus object that the user has opened."""
    kind: Any
    if sys.implementation.name != "circuitpython":
        if "cs" in board:
            from .spi import open_spi as kind
        else:
            from .i2c import I2CBus as kind
    elif "cs" in board:
        from .circuitpython_spi import BusioSPI as kind
    else:
        from .circuitpython import AdafruitBus as kind
    try:
        return kind(board, own)
    except (AttributeError, ValueError) as error:
        if own is not None:
            raise
        raise SensorError(
            "the board cannot wire %s (%s); correct its description" % (wires(board), error)
        )


def _identify(
    board: "dict[str, Any]", bus: Bus, clock: "Any", searched: "list[Any]"
) -> "tuple[Any, str, int, int]":
    """The chip's family, name, ID and address. The families that it loads go into `searched`."""
    named, fixed, identity = board.get("chip"), board.get("address"), bytearray(1)
    for _ in range(2):
        tried, stranger = [], ""
        for family in families():
            if family not in searched:
                searched.append(family)
            if named and named not in dict(family.CHIPS):
                continue
            if bus.addressed:
                addresses = [address for address in family.ADDRESSES if fixed in (address, None)]
            else:
                addresses = [None] * family.HAS_SPI
            for address in addresses:
                place = "at 0x%02X" % address if address else "on SPI"
                tried.append(place)
                try:
                    bus.readfrom_mem_into(address, family.WHO_AM_I, identity)
                except OSError:
                    continue
                name = family.identify(identity[0], named)
                if name:
                    return family, name, identity[0], address
                if identity[0] not in (0, 0xFF):  # as SPI reads with nothing on it
                    stranger = "the chip %s has ID 0x%02X" % (place, identity[0])
        bus.recover()  # a reset of ours may have left the chip holding SDA
        clock.sleep_ms(20)  # it needs 15 ms after power-on
    if stranger or not tried:
        raise SensorError(
            "%s, so it is no %s; check the part and its wires, and the board's description"
            % (stranger or "by its bus and address", named.upper() if named else "known sensor")
        )
    places = " or ".join(tried).replace("or at", "or")
    pins = wires(board)
    raise SensorError(
        "no sensor answers %s; check its power and wires%s" % (places, pins and ": " + pins)
    )
