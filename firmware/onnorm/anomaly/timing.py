"""Seconds as rows."""

from .. import config_error
from ..fixedpoint.rational import five_digits, nearest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan

_MOST_ROWS = 1 << 23


def rows(plan: "Plan", seconds: float) -> int:
    """The nearest number of rows."""
    time, rate = five_digits(seconds), plan.rate()
    return nearest(time[0] * rate[0], time[1] * rate[1] * plan.hop)


def rows_in(plan: "Plan", key: str, seconds: float) -> int:
    """The rows of a time of learning, which `key` names in the error."""
    count = rows(plan, seconds) if isinstance(seconds, (int, float)) and 0 < seconds < 1e9 else 0
    if not 2 <= count <= _MOST_ROWS:
        period = plan.hop / plan.rate_hz
        raise config_error(
            key, seconds, "%g to %g seconds at this rate" % (2 * period, _MOST_ROWS * period)
        )
    return count


def full_tally(plan: "Plan") -> int:
    """The tally of `hold_s`. It outlasts the rows that one knock can touch."""
    knock = -(-2 * plan.window // plan.hop)
    return 2 * max(min(rows(plan, plan.config["hold_s"]), _MOST_ROWS), knock + 1)
