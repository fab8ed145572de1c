"""The families of chips, and finding one on a bus.

A family's module has `CHIPS`, pairs of a name and an ID, and the functions `identify`, `set_up` and
`open_chip`, which give a name, a Setup and a Chip. It is imported only once a chip answers at its
address. A board unloads it and this module when the sensor runs, so nothing that lasts may refer to
them.
"""

import sys
from collections import namedtuple

from .. import unload
from . import SensorError
from .bus import Bus

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from . import Sensor
    from .chip import Chip

_AXES = ("gx", "gy", "gz", "ax", "ay", "az")

# How a chip is to run. `axes` has each channel's place in _AXES; `gyro` and `accel` say which
# sensors are on. A frame is the mean of `oversampling` samples, which take `frame_bytes` of a FIFO
# that holds `depth` frames. `step_hz` is the one of `steps` that it runs at, and `bandwidth_hz`
# where the accelerometer's filter cuts off. `control` holds the family's register values.
Setup = namedtuple(
    "Setup",
    "chip identity axes gyro accel oversampling frame_bytes depth"
    " steps step_hz bandwidth_hz control",
)


def _lsm6ds() -> "Any":
    from .lsm6ds import family

    return family


def _mpu6050() -> "Any":
    from .mpu6050 import family

    return family


# Each family's module, the register of its ID, and its I2C addresses; with None if it has SPI.
FAMILIES = ((_lsm6ds, 0x0F, (0x6A, 0x6B, None)), (_mpu6050, 0x75, (0x68, 0x69)))


def axes_of(config: "dict[str, Any]") -> bytes:
    """Each channel's place in _AXES."""
    for name in config["channels"]:
        if name not in _AXES:
            raise ValueError("channels: the sensor has no %r; use ax ay az gx gy gz" % name)
    return bytes([_AXES.index(name) for name in config["channels"]])


def choose(chip: str, key: str, value: float, allowed: "tuple[float, ...]") -> int:
    """The place of a setting's value among those that the chip has."""
    if value not in allowed:
        from .faults import cannot_do

        raise cannot_do(chip, key, value, allowed)
    return allowed.index(value)


def choose_step(chip: str, rate_hz: float, steps: "tuple[float, ...]") -> int:
    """The place of the step nearest to `rate_hz`, which must be within 10% of it."""
    nearest = min(steps, key=lambda step: abs(step - rate_hz))
    close = abs(nearest - rate_hz) * 10 <= rate_hz
    return choose(chip, "rate_hz", nearest if close else rate_hz, steps)


def find(
    board: "dict[str, Any]",
    config: "dict[str, Any]",
    block: int,
    bus: "Any",
    clock: "Any",
    meanwhile: "Any",
) -> "Sensor":
    """The work of `open_sensor`."""
    if not isinstance(bus, Bus):
        bus = _open_bus(board, bus)
    loaded: list[Any] = []
    try:
        family, name, identity, address = _identify(board, bus, clock, loaded)
        setup = family.set_up(name, identity, config)
        bus.adopt(name, address)
        return _start(family.open_chip(bus, address, setup, clock), block, meanwhile)
    except BaseException as error:
        bus.release()
        if isinstance(error, OSError):
            raise SensorError("the sensor stopped answering while it was set up; check its wires")
        raise
    finally:
        for family in loaded:
            unload(family)


def _start(chip: "Chip", block: int, meanwhile: "Any") -> "Sensor":
    """What follows `configure` is done while the chip settles, as is the caller's own start."""
    clock, identity = chip.clock, chip.configure()
    began, rate = clock.ticks_ms(), chip.rate()
    from .fifo import FifoSensor

    if rate is None:
        from . import timing

        try:
            rate = timing.timed_rate(chip, began, meanwhile)
        finally:
            unload(timing)
    if not chip.configured():
        raise OSError("the settings did not hold")
    left_ms = chip.settle_ms - clock.ticks_diff(clock.ticks_ms(), began)
    return FifoSensor(chip, block, identity, rate, max(left_ms, 0))


def _open_bus(board: "dict[str, Any]", bus: "Any") -> Bus:
    """The board's pins, or the runtime's bus object that the user has opened."""
    kind: Any
    if sys.implementation.name != "circuitpython":
        if "cs" in board:
            from .spi import open_spi as kind
        else:
            from .bus import I2CBus as kind
    elif "cs" in board:
        from .circuitpython_spi import BusioSPI as kind
    else:
        from .circuitpython import AdafruitBus as kind
    try:
        return kind(board, bus)
    except (AttributeError, ValueError) as error:
        if bus is not None:
            raise
        from .faults import unusable_pins

        raise unusable_pins(board, error)


def _identify(
    board: "dict[str, Any]", bus: Bus, clock: "Any", loaded: "list[Any]"
) -> "tuple[Any, str, int, Any]":
    """The chip's family, name, ID and address. The families that it imports go into `loaded`."""
    named, fixed, identity = board.get("chip"), board.get("address"), bytearray(1)
    answers: dict[Any, int] = {}
    for _ in range(2):
        for load, register, addresses in FAMILIES:
            for address in addresses:
                if bus.addressed != bool(address) or (address and fixed and address != fixed):
                    continue
                answers[address] = 0
                try:
                    bus.readfrom_mem_into(address, register, identity)
                except OSError:
                    continue
                family, answers[address] = load(), identity[0]
                if family not in loaded:
                    loaded.append(family)
                name = family.identify(identity[0], named)
                if name:
                    return family, name, identity[0], address
        bus.recover()  # a reset of ours may have left the chip holding SDA
        clock.sleep_ms(20)  # it needs 15 ms after power-on
    from .faults import not_found

    raise not_found(board, answers)
