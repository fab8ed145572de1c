"""`velocity`: an acceleration's RMS velocity over a band, in mm/s."""

from .. import config_error
from ..fixedpoint.rational import five_digits
from ..fixedpoint.trig import BITS, TWO_PI
from ..units import ACCEL, per_count
from .bins import VELOCITY
from .converted import Converted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan

_G = (980665, 100)  # in mm/s**2
_ISO_20816_HZ = (10, 1000)


def _mm_s(plan: "Plan", hz: "tuple[int, int]") -> "tuple[int, int]":
    """The velocity of one count at a frequency, as a fraction."""
    top, bottom = five_digits(per_count(plan.config, "ax"))
    return top * _G[0] * hz[1] << BITS, bottom * _G[1] * hz[0] * TWO_PI


class Velocity(Converted):
    unit, kind = "mm/s", VELOCITY

    def __init__(self, name: str, numbers: "list[tuple[int, int]]", plan: "Plan") -> None:
        if plan.config["scale"] == "samples":
            raise config_error("features", name, 'it with scale "none" or "features"')
        low, high = _ISO_20816_HZ
        if not numbers:
            frames, seconds = plan.rate()
            half_rate = frames, 2 * seconds
            numbers = [(low, 1), (high, 1) if frames > 2 * high * seconds else half_rate]
        super().__init__(name, numbers, plan)
        # A count is the most velocity at the band's start, or else at the first bin.
        start, (frames, seconds) = numbers[0], five_digits(plan.config["rate_hz"])
        if start[0] * seconds * plan.window < frames * start[1]:
            start = frames, seconds * plan.window
        top, bottom = _mm_s(plan, start)
        self.fit(top << 15, bottom)

    def gain(self, plan: "Plan") -> "tuple[int, int, int]":
        for signal, feature, column in plan.columns():
            if feature is self and plan.origins[plan.names.index(signal)] not in ACCEL:
                allowed = "velocity of ax, ay and az only: drop the rest from channels or keep"
                raise config_error("features", column, allowed)
        (frames, seconds), (first, _) = plan.rate(), self.span(plan)
        top, bottom = _mm_s(plan, (first * frames, plan.window * seconds))
        return top, bottom << 8, 32768 << 8
