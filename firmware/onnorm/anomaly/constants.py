"""The states as a config's `constants`. Means and spreads are logs, in 4,096ths of an octave."""

from .. import config_error
from ..fixedpoint.sqrt import root
from .logs import ZERO
from .states import FLOOR, SLOTS
from .watching import ARMED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..config.settings import Config
    from .detector import Detector


def export(detector: "Detector") -> "Config":
    count, states = len(detector.names), []
    for first in range(0, SLOTS * count, count):
        if detector.variances[first]:
            words = range(first, first + count)
            mean = [(detector.means[word] >> 8) - ZERO for word in words]
            states.append({"mean": mean, "spread": [root(detector.variances[w], 0) for w in words]})
    found: Config = {"columns": list(detector.names), "states": states}
    if not detector.params[ARMED]:
        found["alarm"] = "off"
    return found


def _holds(state: "Any", key: str, count: int, least: int, most: int) -> bool:
    values = state.get(key) if isinstance(state, dict) else None
    if not isinstance(values, list) or len(values) != count:
        return False
    return all(isinstance(value, int) and least <= value <= most for value in values)


def load(detector: "Detector", constants: "Any") -> None:
    count, states = len(detector.names), None
    if isinstance(constants, dict) and constants.get("columns") == list(detector.names):
        states = constants.get("states")
    if not (
        isinstance(states, list)
        and 1 <= len(states) <= SLOTS
        and all(_holds(state, "mean", count, 1 - ZERO, ZERO - 1) for state in states)
        and all(_holds(state, "spread", count, root(FLOOR, 0), 1 << 14) for state in states)
    ):
        raise config_error("constants", constants, "those that `onnorm fit` writes for this config")
    for index, state in enumerate(states):
        for column in range(count):
            detector.means[index * count + column] = state["mean"][column] + ZERO << 8
            detector.variances[index * count + column] = state["spread"][column] ** 2
    detector.params[ARMED] = constants.get("alarm") != "off"
