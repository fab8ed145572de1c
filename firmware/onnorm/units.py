"""What a count and a row's word are worth."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .pipeline import Pipeline

ACCEL = ("ax", "ay", "az")
GYRO = ("gx", "gy", "gz")


def unit(channel: "str | None") -> str:
    """The unit in which commands show a channel."""
    return "g" if channel in ACCEL else "dps" if channel in GYRO else "counts"


def per_count(settings: "dict[str, Any]", channel: "str | None") -> float:
    """One count of a channel, in `unit(channel)`."""
    if channel in ACCEL:
        return 0.0305e-3 * settings["accel_range_g"]
    return 0.035e-3 * settings["gyro_range_dps"] if channel in GYRO else 1.0


def scales(pipeline: "Pipeline", physical: bool = True) -> "list[tuple[float, int]]":
    """Each column's (scale, power) for `value`: in g and dps, or in counts if not `physical`."""
    found = []
    for shift, power, channel in pipeline.formats():
        count = per_count(pipeline.config, channel) if physical and channel else 1
        found.append((count / (1 << shift) if shift else count, power))
    return found


def column_units(pipeline: "Pipeline") -> "list[str]":
    """Each column's unit under the physical `scales`, such as "g" or "g^2"; "" if it has none."""
    own = ["", ""] + [feature.unit for _, feature, _ in pipeline._plan.columns()]
    if pipeline.config["scale"] == "features":
        own = []
    return [
        unit(channel) + ("^%d" % power if power != 1 else "") if channel else text
        for (_, power, channel), text in zip(pipeline.formats(), own + [""] * pipeline.width)
    ]


def value(word: "Any", scale: float, power: int) -> "Any":
    """The real value of a row's word, or of a NumPy array of them."""
    return word * scale if power == 1 else (word * scale) ** power
