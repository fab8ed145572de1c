"""`peak_hz`, and the unit of any feature that is a place in the spectrum."""

from ..fixedpoint.rational import five_digits
from .bins import PEAK
from .converted import Converted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan


class Frequency(Converted):
    unit, kind = "Hz", PEAK

    def __init__(self, name: str, numbers: "list[tuple[int, int]]", plan: "Plan") -> None:
        super().__init__(name, numbers, plan)
        self.fit(*five_digits(plan.config["rate_hz"]))

    def gain(self, plan: "Plan") -> "tuple[int, int, int]":
        frames, seconds = plan.rate()
        return frames, seconds * plan.window << 12, plan.window << 11
