"""The schedule of gains that a config asks for."""

from .. import config_error
from ..fixedpoint.buffers import i32_zeros
from ..fixedpoint.rational import five_digits, mantissa
from .gains import FALLING, LIST, PER_ROW, STEADY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan


def updates_a_second(plan: "Plan") -> "tuple[int, int]":
    """How often the scaler updates, as a fraction."""
    frames, seconds = plan.rate()
    return frames, seconds * (plan.hop if plan.config["scale"] == "features" else 1)


def _alpha(plan: "Plan") -> "tuple[int, int]":
    config = plan.config
    if "alpha" in config:
        return five_digits(config["alpha"])
    seconds, rate = five_digits(config["memory_s"]), updates_a_second(plan)
    top, bottom = seconds[1] * rate[1], seconds[0] * rate[0]
    if not 4 * top <= bottom <= 100000 * top:
        period = rate[1] / rate[0]
        allowed = "%g to %g seconds at this rate" % (4 * period, 100000 * period)
        raise config_error("memory_s", config["memory_s"], allowed)
    return top, bottom


def schedule(plan: "Plan", falling: int, steady: int) -> "array[int]":
    """One in which k falls for so many updates, and then holds at `steady`."""
    per_row = plan.config["scale"] == "features"
    gains = i32_zeros(LIST + 1 + min(falling, plan.most_rows if per_row else plan.block))
    gains[PER_ROW], gains[FALLING], gains[STEADY] = per_row, falling, steady
    return gains


def adaptive(plan: "Plan") -> "tuple[array[int], array[int]]":
    """The state and schedule that fall from 1 to alpha: to within 0.005% after 10/alpha updates."""
    top, bottom = _alpha(plan)
    m, shift = mantissa(top, bottom)
    return plan.state(plan.stream_state, 3), schedule(plan, 10 * bottom // top, m | shift << 16)
