"""The firmware's chips, by name."""

from typing import Any

from onnorm.sensor.chips import FAMILIES, Setup

# Each chip's I2C addresses, with None if it has SPI
ADDRESSES = {name: addresses for load, _, addresses in FAMILIES for name, _ in load().CHIPS}


def set_up(chip: str, config: dict[str, Any]) -> Setup:
    """How `chip` would run `config`. Raises ValueError if it cannot."""
    family = next(load() for load, _, _ in FAMILIES if chip in dict(load().CHIPS))
    return family.set_up(chip, next(known for name, known in family.CHIPS if name == chip), config)
