"""Scores the columns of a table of words in place, under any method and policy.

The policies differ only in their gains: `adaptive` falls to alpha, `learn` falls as 1/n and stops,
and `frozen` never starts.
"""

from .._viper import const, micropython, ptr32
from ..engine.context import update_count
from ..engine.stages import Stage
from ..features import COUNTS, SPECTRAL
from ..fixedpoint.arithmetic import int30
from ..fixedpoint.buffers import i32_zeros
from .gains import gain_of, schedule_gains
from .running import (
    WORDS,
    deviation_of,
    move_mean,
    move_spread,
    packed,
    rescale,
    score_of,
)
from .schedules import adaptive

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan

# The words of `params`
_PER_ROW = const(0)  # 1 if the table's lines are rows, with `frame` and `ready` first; 0 if frames
_WIDTH = const(1)
_COLUMNS = const(2)
_SQUARED = const(3)  # 1 for `std`, 0 for `mad`
_LIFTS = const(4)  # and for each column its lift and its floor
_FLOORS = const(5)


@micropython.viper
def _standardize(
    ctx: ptr32,
    params: ptr32,
    state: ptr32,
    weight: ptr32,
    gains: ptr32,
    table: ptr32,
    deviations: ptr32,
):
    """Score each value by the statistics before it, then update them."""
    schedule_gains(ctx, weight, gains)
    count, squared = int(update_count(ctx, params[_PER_ROW])), params[_SQUARED]
    for column in range(params[_COLUMNS]):
        at, cell = column * int(WORDS), 2 * params[_PER_ROW] + column
        lift, floor = params[_LIFTS + 2 * column], params[_FLOORS + 2 * column]
        for update in range(count):
            gain = int(gain_of(gains, update))
            deviation = int(deviation_of(state, at, int30(table[cell]), lift, gain))
            table[cell], deviations[cell] = int(score_of(state, at, deviation)), deviation
            if gain:
                move_mean(state, at, deviation, gain)
                move_spread(state, at, deviation, gain, squared)
                rescale(state, at, floor, squared)
            cell += params[_WIDTH]


def build(
    plan: "Plan",
    table: "array[int]",
    width: int,
    names: "list[str]",
    kinds: "list[tuple[int, int, int]]",
) -> None:
    """Score the columns `names` of `table`, each of a kind (fraction bits, power, floor)."""
    squared = plan.config["method"] == "std"
    layout = [int(plan.config["scale"] == "features"), width, len(names)]
    params, points = layout + [int(squared)], []
    for bits, power, floor in kinds:
        lift = 0 if power == 2 else 4 if bits else 12
        points.append(30 + bits + lift if lift else 30)  # fraction bits of the 60
        millionths = 250000 if floor == SPECTRAL else 20000
        if floor == COUNTS:
            millionths = 288675 if squared else 250000
        params += [lift, packed((millionths << points[-1]) // 1000000)]

    baseline = None
    if plan.config["policy"] == "adaptive":
        state = plan.state(plan.stream_state, WORDS * len(names))
        weight, gains = adaptive(plan)
    else:
        from .baseline import Baseline

        baseline = plan.baseline = Baseline(plan, names, points, params[_FLOORS::2])
        state, weight, gains = baseline.constants, baseline.weight, baseline.gains
    deviations = i32_zeros(len(table))
    plan.step(_standardize, params, state, weight, gains, table, deviations)
    if baseline:
        baseline.watch(table, deviations, layout)
    plan.scaler = state, points


class RowScaler(Stage):
    """`scale: features`."""

    def build(self, plan: "Plan") -> None:
        names = [name for _, _, name in plan.columns()]
        kinds = [(feature.bits, feature.power, feature.floor) for _, feature, _ in plan.columns()]
        build(plan, plan.rows, plan.width, names, kinds)
