"""`peak_hz` and `centroid_hz`: where in the spectrum a signal lies."""

from ..fixedpoint.rational import five_digits
from .bins import CENTROID, PEAK
from .converted import Converted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan


class Frequency(Converted):
    unit = "Hz"

    def __init__(self, name: str, numbers: "list[tuple[int, int]]", plan: "Plan") -> None:
        super().__init__(name, numbers, plan)
        self.kind = PEAK if name == "peak_hz" else CENTROID
        self.fit(*five_digits(plan.config["rate_hz"]))

    def gain(self, plan: "Plan") -> "tuple[int, int, int]":
        frames, seconds = plan.rate()
        return frames, seconds * plan.window << 12, plan.window << 11
