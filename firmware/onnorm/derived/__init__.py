"""Derived signals: formulas such as "amag = magnitude(ax, ay, az)".

Each is one more 16-bit column of a wider frame, so it stands wherever a channel can. One that is
never negative is stored less 32768, to reach 65535. To add a kind, write its class and give it a
line below.
"""

from array import array

from .. import config_error
from .._viper import micropython, ptr16, ptr32
from ..config.settings import check_name
from ..engine.context import SATURATED, channel_count, frame_count
from ..features.names import frequency
from ..fixedpoint.buffers import store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..engine.plan import Plan


class Formula:
    """One entry of `derived`. `inputs` and `output` are places in the wide frame."""

    usage = "x"  # its arguments, for messages
    signals = range(1, 2)  # how many of each it takes
    frequencies = range(1)

    def __init__(
        self, text: str, inputs: "list[int]", hertz: "list[tuple[int, int]]", output: int
    ) -> None:
        self.text, self.inputs, self.hertz, self.output = text, inputs, hertz, output

    def never_negative(self, plan: "Plan") -> bool:
        return False

    def build(self, plan: "Plan", wide: "array[int]") -> None:
        """Add its steps."""
        raise NotImplementedError


def _kind_of(named: "Callable[[str], object]") -> "type[Formula] | None":
    # fmt: off
    if named("magnitude"): from .magnitude import Magnitude; return Magnitude
    if named("jerk"): from .jerk import Jerk; return Jerk
    if named("lowpass"): from .filters import LowPass; return LowPass
    if named("highpass"): from .filters import HighPass; return HighPass
    if named("envelope"): from .filters import Envelope; return Envelope
    if named("vertical"): from .gravity import Vertical; return Vertical
    if named("horizontal"): from .gravity import Horizontal; return Horizontal
    # fmt: on
    return None


def declare(text: str, plan: "Plan") -> Formula:
    """Read a formula, and add its signal to the plan's names."""
    name, _, call = (part.strip() for part in text.partition("="))
    function, _, rest = (part.strip() for part in call.partition("("))
    if not rest.endswith(")"):
        raise config_error("derived", text, 'a formula such as "amag = magnitude(ax, ay, az)"')
    check_name("derived", name)
    if name in plan.names:
        raise config_error("derived", text, "a name that no other signal has")
    kind = _kind_of(lambda known: known == function)
    if not kind:
        known: list[str] = []
        _kind_of(lambda other: known.append(other))
        raise config_error("derived", function, "one of " + ", ".join(sorted(known)), known)
    usage = "%s(%s), of channels or earlier signals" % (function, kind.usage)
    inputs, hertz = [], []
    for argument in (part.strip() for part in rest[:-1].split(",")):
        hz = frequency(argument)
        if hz:
            hertz.append(hz)
        elif argument in plan.names:
            inputs.append(plan.names.index(argument))
        else:
            raise config_error("derived", argument, usage, plan.names)
    if len(inputs) not in kind.signals or len(hertz) not in kind.frequencies:
        raise config_error("derived", text, usage)
    formula = kind(text, inputs, hertz, len(plan.names))
    if formula.never_negative(plan):
        plan.unsigned.append(name)
    plan.names.append(name)
    plan.origins.append(plan.origins[inputs[0]])
    return formula


@micropython.viper
def saturated(status: ptr32, value: int) -> int:
    """`value`, or else the nearest int16, which is counted."""
    if -32768 <= value <= 32767:
        return value
    store(status, SATURATED, status[int(SATURATED)] + 1 & 0x3FFFFFFF)
    return 32767 if value > 0 else -32768


@micropython.viper
def _spread(ctx: ptr32, frames: ptr16, places: ptr32, wide: ptr16, count: int, width: int):
    """Copy the channels at `places` into the wide frames, whose words are int16 too."""
    channels, length = int(channel_count(ctx)), int(frame_count(ctx))
    for index in range(count):
        place = places[index]
        for frame in range(length):
            wide[frame * width + place] = frames[frame * channels + place]


def build(plan: "Plan", formulas: "list[Formula]", places: "list[int]") -> None:
    """Add the steps that the signals at `places` need, and make their frames the plan's."""
    needed = set(places)
    for formula in reversed(formulas):
        if formula.output in needed:
            needed.update(formula.inputs)
    wide = plan.frames = array("h", bytes(2 * plan.block * len(plan.names)))
    channels = [place for place in range(plan.channels) if place in needed]
    plan.step(_spread, None, channels, wide, len(channels), len(plan.names))
    for formula in formulas:
        if formula.output in needed:
            formula.build(plan, wide)
