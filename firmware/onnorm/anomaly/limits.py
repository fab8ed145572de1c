"""The stage of `limits`: fixed bounds on columns, under the detector's hold time."""

from array import array

from .. import config_error
from .._viper import const, micropython, ptr32
from ..engine.context import row_count, row_width, update_frame
from ..engine.readout import formats
from ..engine.stages import Stage
from ..fixedpoint.arithmetic import int30
from ..fixedpoint.buffers import i32_zeros
from ..fixedpoint.rational import five_digits
from ..units import per_count
from .hold import DOWN, UP, announce, tally

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan

# bounds, for each limit
_COLUMN = const(0)
_LEAST = const(1)  # word
_MOST = const(2)
_PLACE = const(3)  # in `pipeline.watched`
_BOUND_WORDS = const(4)

# state, for each limit
_TALLY = const(0)
KIND = const(1)
_FRAME = const(2)  # of the last change
WORD = const(3)  # that raised the alarm
WORDS = const(4)

_READY = const(1)
_REACH = const(0x1FFFFFFF)  # of a word


@micropython.viper
def _check(
    ctx: ptr32,
    bounds: ptr32,
    state: ptr32,
    count: int,
    full: int,
    rows: ptr32,
    out: int,
    keep: int,
    status: ptr32,
):
    """Tally each limit, and set the row's word `out` if one stands; else mask it by `keep`."""
    for row in range(int(row_count(ctx))):
        first = row * int(row_width(ctx))
        rows[first + out] &= keep
        for limit in range(count if rows[first + _READY] else 0):
            bound, mine = limit * _BOUND_WORDS, limit * WORDS
            word = int(int30(rows[first + bounds[bound + _COLUMN]]))
            kind = int(UP) if word > int(int30(bounds[bound + _MOST])) else 0
            if word < int(int30(bounds[bound + _LEAST])):
                kind = int(DOWN)
            state[mine + _TALLY] = int(tally(state[mine + _TALLY], kind, full))
            if kind != state[mine + KIND] and state[mine + _TALLY] == (full if kind else 0):
                state[mine + KIND] = kind
                state[mine + _FRAME] = int(update_frame(ctx, 1, row))
                state[mine + WORD] = word
                announce(status)
            if state[mine + KIND]:
                rows[first + out] = 1


@micropython.viper
def _show(
    _: ptr32, bounds: ptr32, state: ptr32, count: int, others: ptr32, words: int, alarms: ptr32
):
    """Lay the limits over the first `words` of the detector's or the drift monitor's alarms."""
    for index in range(words):
        alarms[index] = others[index]
    for limit in range(count):
        place, mine = 2 * bounds[limit * _BOUND_WORDS + _PLACE], limit * WORDS
        if state[mine + KIND] or place >= words or not others[place]:
            alarms[place] = state[mine + KIND]
            if state[mine + KIND] or place >= words or state[mine + _FRAME] > others[place + 1]:
                alarms[place + 1] = state[mine + _FRAME]


def _greatest_word(value: float, scale: "tuple[int, int]", power: int) -> int:
    """The greatest word that is worth no more than `value`, by bisection in integers."""
    top, bottom = five_digits(abs(value))
    top = (-top if value < 0 else top) * scale[1] ** power
    low, high = -_REACH, _REACH + 1
    while high - low > 1:
        word = (low + high) // 2
        worth = word * abs(word) ** (power - 1) * scale[0] ** power * bottom
        low, high = (word, high) if worth <= top else (low, word)
    return low


class Limits(Stage):
    def __init__(self, plan: "Plan") -> None:
        self.columns = () if "anomaly" in plan.config else (("alarm", 0),)

    def build(self, plan: "Plan") -> None:
        from .timing import full_tally

        config, names = plan.config, [name for _, _, name in plan.columns()]
        other, bounds, shapes = plan.baseline, array("i"), formats(plan)
        self.limited, watched = sorted(config["limits"]), list(other.names) if other else []
        for name in self.limited:
            if name not in names:
                raise config_error("limits", name, "names of columns such as %s" % names[0], names)
            if name not in watched:
                watched.append(name)
            column = 2 + names.index(name)
            shift, power, channel = shapes[column]
            top, bottom = five_digits(per_count(config, channel))
            limit = config["limits"][name]
            low, high = limit if isinstance(limit, list) else (None, limit)
            least = -_REACH if low is None else -_greatest_word(-low, (top, bottom << shift), power)
            most = _REACH if high is None else _greatest_word(high, (top, bottom << shift), power)
            bounds.extend(array("i", [column, least, most, watched.index(name)]))
        count = len(self.limited)
        self.state = plan.state(plan.stream_state, WORDS * count)
        self.names, self.alarms = tuple(watched), plan.state(plan.stream_state, 2 * len(watched))
        keep = 0 if self.columns else 1
        plan.step(
            _check,
            bounds,
            self.state,
            count,
            full_tally(plan),
            plan.rows,
            plan.width - 1,
            keep,
            plan.status,
        )
        others = other.alarms if other else i32_zeros(1)
        self._shown = bounds, self.state, count, others, len(others) & -2, self.alarms
        plan.step(_show, *self._shown)
        plan.limits = self

    def show(self) -> None:
        """Bring `pipeline.alarms` up to date between two rows."""
        _show(i32_zeros(1), *self._shown)
