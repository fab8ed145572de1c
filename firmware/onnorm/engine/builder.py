"""Turns a config into a plan. A board drops this code once it has run."""

import sys
from array import array

from .. import config_error, unload_since
from .._viper import const
from ..features import feature_named
from ..fixedpoint.buffers import i32_zeros, u16_zeros
from .context import CALL_WORDS
from .plan import Plan
from .stages import stages
from .window import Cursor, advance, blank

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..config.settings import Config
    from ..derived import Formula
    from ..pipeline import Pipeline

_MOST_WORDS = const(1 << 26)


def laid_out(config: "Config", block: int, rate_hz: float) -> "tuple[Plan, list[Formula]]":
    """The signals and columns of a resolved config, with no buffer or step yet."""
    plan = Plan()
    plan.config, plan.block, plan.rate_hz = config, block, rate_hz
    window, hop = plan.window, plan.hop = config["window"], config["hop"]
    plan.lookback = hop if 2 * hop < window else 0
    plan.most_rows = (block - 1) // hop + 1
    slack = max(block, 32, min(4 * block, 128), window // 2 - 32)  # frames between two rewinds
    plan.stride = plan.lookback + window - 1 + slack
    plan.signals = plan.names = list(config["channels"])
    plan.channels, plan.origins, plan.unsigned = len(plan.names), list(plan.names), []
    formulas = []
    if config["derived"]:
        from ..derived import declare

        formulas = [declare(text, plan) for text in config["derived"]]
    if "trigger" in config:
        from .trigger import Trigger

        plan.trigger = Trigger(plan)
    plan.features = [feature_named(name, plan) for name in config["features"]]
    plan.stages = [stage(plan) for stage in stages(config)]

    # Each signal's columns, then those over several signals, then the stages'.
    plan.span = 0
    for feature in plan.features:
        if not feature.inputs:
            feature.column, plan.span = 2 + plan.span, plan.span + feature.width
    computed = 2 + plan.span * len(plan.signals)
    for feature in plan.features:
        if feature.inputs:
            feature.column, computed = computed, computed + feature.width
    plan.width = picked = 2 + len(plan.kept) if plan.kept else computed
    for stage in plan.stages:
        stage.column, plan.width = plan.width, plan.width + len(stage.columns)
    if picked == computed:
        plan.kept, computed = (), plan.width
    plan.table_width = computed
    if plan.most_rows * computed > _MOST_WORDS:
        raise config_error("block", block, "a smaller one for rows of %d columns" % computed)
    return plan, formulas


def _add_steps(plan: Plan, formulas: "list[Formula]") -> int:
    """Returns how many of them run even if no row is due."""
    config = plan.config
    watched = [plan.trigger.place] if "trigger" in config else []
    if formulas or watched:
        from ..derived import build as derive

        derive(plan, formulas, plan.places() + watched)
    if config["scale"] != "samples":
        from .history import build
    elif config["method"] == "std" and config["policy"] == "adaptive":
        from ..scaling.score import build
    else:
        from ..scaling.samples import build
    build(plan)
    if watched:
        plan.trigger.build(plan)
    per_frame = len(plan.steps)
    # The order of the kinds is that of their saved state.
    for kind in sorted({type(feature) for feature in plan.features}, key=lambda x: x.__name__):
        kind.build(plan, [feature for feature in plan.features if type(feature) is kind])
    for stage in plan.stages:
        stage.build(plan)
    return per_frame


def _context(plan: Plan) -> "array[int]":
    signed = 0
    for index, name in enumerate(plan.signals):
        signed |= (plan.config["scale"] == "samples" or name not in plan.unsigned) << index
    words = [0] * CALL_WORDS + [len(plan.signals), signed, plan.stride, plan.window, plan.hop]
    words += [plan.lookback, plan.table_width, plan.span, plan.width, plan.channels, plan.block]
    window_bits = 0 if plan.window & plan.window - 1 else len(bin(plan.window)) - 3
    return array("i", words + [window_bits])


def _build(pipeline: "Pipeline") -> None:
    plan, formulas = laid_out(pipeline.config, pipeline.block, pipeline.rate_hz)
    plan.steps, plan.shared = [], {}
    plan.window_state, plan.stream_state, plan.other_state = [], [], []
    plan.cursor, plan.status = Cursor(plan.config["scale"] == "samples"), i32_zeros(3)
    plan.history = u16_zeros(plan.stride * len(plan.signals))
    plan.rows = i32_zeros(plan.most_rows * plan.width)
    plan.table = i32_zeros(plan.most_rows * plan.table_width) if plan.kept else plan.rows
    per_frame = _add_steps(plan, formulas)

    link, ctx = pipeline._link, _context(plan)
    steps, warm = [], []
    for step in plan.steps:
        linked = [x if x is None or isinstance(x, int) else link(x) for x in step]
        steps.append(linked + [None] * (10 - len(step)))
        if step[0] is not blank:
            warm.append(steps[-1])
    # The step that reads the frames holds the last buffer that was checked.
    intake = pipeline._intake = next(step for step in steps if step[1] is None)
    call = tuple(map(link, (advance, ctx, plan.cursor.words, plan.history, plan.rows)))
    pipeline._call = call + (steps[:per_frame], warm, intake, len)
    pipeline._plan, pipeline._steps = plan, steps
    # A linked buffer may be only an address, which the collector does not follow.
    buffers = {id(x): x for step in plan.steps for x in step[1:] if not isinstance(x, int)}
    pipeline._buffers = (ctx,) + tuple(buffers.values())
    del plan.steps, plan.shared
    if "trigger" in plan.config:
        plan.trigger.attach(pipeline)


def build(pipeline: "Pipeline", config: "Config | str", block: int, hz: "float | None") -> None:
    """Give a pipeline its checked arguments, its plan, and the steps as `feed` runs them.

    Those are `_link` of the kernel and of its arguments, filled up to nine with None.
    """
    loaded = list(sys.modules)
    from ..config.settings import rate, resolve, whole

    try:
        config = pipeline.config = resolve(config)
        pipeline.block = whole("block", block, 1, 65536)
        pipeline.rate_hz = rate("rate", config["rate_hz"] if hz is None else hz)
    finally:
        unload_since(loaded)
    if pipeline.config["keep"] == ["*"]:
        return _build(pipeline)
    from .heap import compactly  # it names every column, and keeps few

    compactly(_build, pipeline)
