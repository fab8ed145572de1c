"""The firmware's chips, by name."""

from typing import Any

from onnorm.sensor.chips import Setup, families

FAMILIES = {name: family for family in families() for name, _ in family.CHIPS}


def set_up(chip: str, config: dict[str, Any]) -> Setup:
    """How `chip` would run `config`. Raises ValueError if it cannot."""
    family = FAMILIES[chip]
    return family.set_up(chip, next(known for name, known in family.CHIPS if name == chip), config)
