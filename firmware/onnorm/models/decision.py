"""From each class's score to `prediction` and `confidence`, steadied over the last few rows."""

from .._viper import const, micropython, ptr32
from ..engine.context import row_count, row_width
from ..fixedpoint.arithmetic import least
from ..fixedpoint.buffers import store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan

SHARE_BITS = const(14)
FEATURES = const(2)  # where a row's features start
_READY = const(1)
# The words of `recent`
_FILLED = const(0)
_NEXT = const(1)  # the slot that the next row takes
_SHARES = const(2)  # from here, a slot for each row, of a word for each class


@micropython.viper
def _remember(recent: ptr32, scores: ptr32, first: int, classes: int, steady: int):
    """Keep each score's share of their sum, in Q14. Scores are under 2**16, and not all 0."""
    total = 0
    for label in range(classes):
        total += scores[first + label]
    slot = _SHARES + recent[_NEXT] * classes
    for label in range(classes):
        recent[slot + label] = (scores[first + label] << int(SHARE_BITS)) // total
    store(recent, _NEXT, recent[_NEXT] + 1 if recent[_NEXT] + 1 < steady else 0)
    store(recent, _FILLED, least(recent[_FILLED] + 1, steady))


@micropython.viper
def _support(recent: ptr32, label: int, classes: int) -> int:
    """The sum of a class's recent shares."""
    total = 0
    for slot in range(recent[_FILLED]):
        total += recent[_SHARES + slot * classes + label]
    return total


@micropython.viper
def _decide(
    ctx: ptr32, scores: ptr32, recent: ptr32, rows: ptr32, classes: int, steady: int, column: int
):
    """prediction = the first class with the greatest mean share; confidence = that mean."""
    for row in range(int(row_count(ctx))):
        start = row * int(row_width(ctx))
        if not rows[start + _READY]:
            continue
        _remember(recent, scores, row * classes, classes, steady)
        best = most = 0
        for label in range(classes):
            support = int(_support(recent, label, classes))
            if support > most:
                best, most = label, support
        rows[start + column] = best
        rows[start + column + 1] = most // recent[_FILLED]


def decide(plan: "Plan", scores: "array[int]", classes: int, steady: int, column: int) -> None:
    recent = plan.state(plan.window_state, _SHARES + steady * classes)
    plan.step(_decide, scores, recent, plan.rows, classes, steady, column)
