"""The detector's buffers and steps. A board drops this code once it has run."""

from array import array

from .. import config_error, unload
from ..engine.context import LEFT_TO_LEARN
from ..fixedpoint.buffers import i32_zeros
from ..fixedpoint.rational import five_digits, nearest
from ..fixedpoint.sqrt import root
from .logs import take_logs
from .states import SLOTS
from .watching import LOGS, judge, score

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan
    from ..features import Feature
    from .detector import Detector

_MOST_COLUMNS = 4096
_LEEWAY = 819  # 0.2 octave: a machine may run 15% stronger or weaker as it warms


def _is_offset(feature: "Feature") -> bool:
    """Whether it holds the signal's own value, with gravity and the sensor's drifting zero."""
    return feature.name.rstrip("0123456789.") in ("sample", "min", "max", "mean", "p", "segments")


def _is_strength(feature: "Feature") -> bool:
    """Whether it grows in step with the vibration."""
    return feature.unit == "mm/s" or bool(feature.power and not _is_offset(feature))


def _knee(feature: "Feature") -> int:
    """Words below 2**knee count by their difference: half a unit, or 512 counts for an offset."""
    if feature.unit == "mm/s":  # 1/64 mm/s: about half a count at the low end of its band
        return max(feature.bits - 6, 0)
    return feature.bits + 9 if _is_offset(feature) else max(feature.bits - 1, 0)


def build(detector: "Detector", plan: "Plan") -> None:
    from . import timing

    try:
        _build(detector, plan)
    finally:
        unload(timing)


def _build(detector: "Detector", plan: "Plan") -> None:
    from .timing import full_tally, rows, rows_in

    config, features = plan.config, [feature for _, feature, _ in plan.columns()]
    count = len(features)
    if count > _MOST_COLUMNS:
        allowed = "it with up to %d columns, not %d; pick them with keep" % (_MOST_COLUMNS, count)
        raise config_error("anomaly", True, allowed)
    detector.plan, detector.names = plan, tuple(name for _, _, name in plan.columns())
    plan.baseline = detector
    knees = detector.knees = array("i", [_knee(feature) for feature in features])
    strengths = array("i", [_is_strength(f) for f in features])
    means = detector.means = plan.state(plan.other_state, SLOTS * count)
    variances = detector.variances = plan.state(plan.other_state, SLOTS * count)
    episode = detector.episode = plan.state(plan.stream_state, LOGS + count)
    alarms = detector.alarms = plan.state(plan.stream_state, 2 * count)
    logs, levels = i32_zeros(plan.most_rows * count), i32_zeros(plan.most_rows)
    plan.step(take_logs, plan.rows, count, knees, strengths, logs, levels)

    # A healthy distance is about `count`, give or take sqrt(2 * count).
    healthy, margin = count << 6, 3 * root(count, 6) + (7 << 6)
    if config["policy"] == "learn":
        from .learning import WORDS, learn

        detector.to_learn = rows_in(plan, "learn_s", config["learn_s"])
        detector.learner = plan.state(plan.other_state, WORDS + 2 * count)
        spans = [max(rows(plan, 3), 2), max(rows(plan, 0.6), 1), max(rows(plan, 2.4), 2)]
        # A state's second row lies about 2 * count from its first, but a twin's mean near 0.
        near = 3 * (healthy + margin) // 2
        rules = [
            count,
            healthy + margin,
            max(near, 5 * healthy // 2),
            min(near, 3 * margin),
        ] + spans
        plan.step(
            learn, rules, detector.learner, means, variances, strengths, logs, levels, plan.status
        )

    top, bottom = five_digits(config["sensitivity"])
    limit = root(healthy + nearest(margin * bottom * bottom, top * top), 4)
    leeway = min(nearest(_LEEWAY * bottom, top), 2 * _LEEWAY)
    tuning = [count, detector.column, limit, leeway, full_tally(plan), max(rows(plan, 1), 1)]
    params = detector.params = array("i", tuning + [1, 0])
    plan.step(score, params, means, variances, strengths, logs, levels, plan.rows)
    plan.step(
        judge, params, episode, means, variances, logs, levels, alarms, plan.status, plan.rows
    )

    if "constants" in config:
        from . import constants

        constants.load(detector, config["constants"])
        unload(constants)
    elif config["policy"] == "learn":
        plan.status[LEFT_TO_LEARN] = detector.to_learn
    else:
        raise config_error("policy", "frozen", "it with the constants that `onnorm fit` writes")
