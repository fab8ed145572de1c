"""Derived signals: formulas such as "amag = magnitude(ax, ay, az)".

Each is one more 16-bit column of a wider frame, so it stands wherever a channel can. One that is
never negative is stored less 32768, to reach 65535. To add a kind, give it a line in `_KINDS` and
a function in its module that adds its steps.
"""

from array import array

from .. import config_error, load
from .._viper import micropython, ptr16, ptr32
from ..config.settings import check_name
from ..features.numbered import frequency

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..engine.plan import Plan

# kind: (module, its arguments, least and most signals, least and most frequencies, never negative)
_KINDS: "dict[str, Any]" = {
    "magnitude": ("magnitude", "x, y, z", (1, 3), (0, 0), True),
    "jerk": ("jerk", "x", (1, 1), (0, 0), False),
    "lowpass": ("filters", "x, 0.5Hz", (1, 1), (1, 1), None),  # None: as its input
    "highpass": ("filters", "x, 0.5Hz", (1, 1), (1, 1), False),
    "envelope": ("filters", "x, 500Hz[, 200Hz]", (1, 1), (1, 2), False),
}


class Formula:
    """One entry of `derived`. `inputs` and `output` are places in the wide frame."""

    def __init__(self, text: str, plan: "Plan") -> None:
        name, _, call = (part.strip() for part in text.partition("="))
        kind, _, rest = (part.strip() for part in call.partition("("))
        if not rest.endswith(")"):
            raise config_error("derived", text, 'a formula such as "amag = magnitude(ax, ay, az)"')
        check_name("derived", name)
        if name in plan.names:
            raise config_error("derived", text, "a name that no other signal has")
        if kind not in _KINDS:
            raise config_error(
                "derived", kind, "one of " + ", ".join(sorted(_KINDS)), sorted(_KINDS)
            )
        self.module, usage, signals, rates, unsigned = _KINDS[kind]
        self.text, self.kind, self.output = text, kind, len(plan.names)
        self.inputs: list[int] = []
        self.hertz: list[tuple[int, int]] = []
        usage = "%s(%s), of channels or earlier signals" % (kind, usage)
        for argument in (part.strip() for part in rest[:-1].split(",")):
            hz = frequency(argument)
            if hz:
                self.hertz.append(hz)
            elif argument in plan.names:
                self.inputs.append(plan.names.index(argument))
            else:
                raise config_error("derived", argument, usage, plan.names)
        if not (
            signals[0] <= len(self.inputs) <= signals[1] and rates[0] <= len(self.hertz) <= rates[1]
        ):
            raise config_error("derived", text, usage)
        if unsigned or (unsigned is None and plan.names[self.inputs[0]] in plan.unsigned):
            plan.unsigned.append(name)
        plan.names.append(name)
        plan.origins.append(plan.origins[self.inputs[0]])


@micropython.viper
def _spread(left: int, source: int, now: ptr32, setup: ptr32, _, frames: ptr16, wide: ptr16, __):
    """Copy the channels into the wide frames, whose words are int16 too."""
    channels = setup[0]
    end = channels
    source = 0
    while source - now[0] * channels:
        left = channels
        source += channels
        while left:
            wide[end - left] = frames[source - left]
            left -= 1
        end += setup[1]


def declare(plan: "Plan") -> "list[Formula]":
    """Read the formulas, and add their signals to the plan's names."""
    return [Formula(text, plan) for text in plan.config["derived"]]


def build(plan: "Plan") -> "array[int]":
    """Add the steps of the formulas that some column needs. Returns the wide frames."""
    wide = array("h", bytes(2 * plan.block * len(plan.names)))
    plan.step(_spread, (len(plan.config["channels"]), len(plan.names)), None, None, wide)
    needed = {plan.names.index(name) for name in plan.signals}
    for formula in reversed(plan.formulas):
        if formula.output in needed:
            needed.update(formula.inputs)
    for formula in plan.formulas:
        if formula.output in needed:
            load("derived." + formula.module, formula.kind)(plan, formula, wide)
    return wide
