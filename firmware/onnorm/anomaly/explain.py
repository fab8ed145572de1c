"""A standing alarm as one line, in the commands' units."""

from ..units import column_units, scales, value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from ..pipeline import Pipeline
    from .detector import Detector
    from .limits import Limits

_SHOWN = 3  # columns


def _amount(pipeline: "Pipeline", name: str, word: float) -> "tuple[str, str]":
    """A column's word as a number, and as that with its unit."""
    column = pipeline.columns.index(name)
    real = value(word, *scales(pipeline)[column])
    number = ("%.0f" if abs(real) >= 1000 else "%.3g") % real
    return number, (number + " " + column_units(pipeline)[column]).strip()


def _word_of(log: int, knee: int) -> float:
    size = (2 ** (abs(log) / 4096) - 1) * (1 << knee)
    return size if log >= 0 else -size


def _passed(pipeline: "Pipeline", limits: "Limits") -> "Iterator[str]":
    from .hold import UP
    from .limits import KIND, WORD, WORDS

    for index, name in enumerate(limits.limited):
        kind, limit = limits.state[index * WORDS + KIND], pipeline.config["limits"][name]
        if kind:
            _, amount = _amount(pipeline, name, limits.state[index * WORDS + WORD])
            limit = limit[kind == UP] if isinstance(limit, list) else limit
            side = "above" if kind == UP else "below"
            yield "%s is %s, %s its limit of %g" % (name, amount, side, limit)


def _moved(pipeline: "Pipeline", detector: "Detector") -> str:
    from .logs import ZERO
    from .watching import LOGS, SCORE, STATE

    episode, count, moved = detector.episode, len(detector.names), []
    for column in range(count):
        if detector.alarms[2 * column]:
            word = episode[STATE] * count + column
            was, now = detector.means[word] >> 8, episode[LOGS + column]
            moved.append((-((now - was) ** 2 << 16) // detector.variances[word], column, was, now))
    parts = []
    for _, column, was, now in sorted(moved)[:_SHOWN]:
        name, knee = detector.names[column], detector.knees[column]
        start, _ = _amount(pipeline, name, _word_of(was - ZERO, knee))
        _, end = _amount(pipeline, name, _word_of(now - ZERO, knee))
        parts.append("%s %s from %s to %s" % (name, "rose" if now > was else "fell", start, end))
    if len(moved) > _SHOWN:
        parts.append("and %d more" % (len(moved) - _SHOWN))
    return ", ".join(parts) + " (state %d, anomaly %.1f)" % (episode[STATE], episode[SCORE] / 1024)


def explain(pipeline: "Pipeline") -> str:
    """As `Pipeline.explain`."""
    plan = pipeline._plan
    parts = list(_passed(pipeline, plan.limits)) if plan.limits else []
    baseline: Any = plan.baseline
    kinds = [baseline.alarms[at] for at in range(0, len(baseline.alarms), 2)] if baseline else []
    if any(kinds) and "anomaly" in pipeline.config:
        parts.append(_moved(pipeline, baseline))
    elif any(kinds):
        from ..scaling.monitor import KINDS

        parts.append(", ".join("%s %s" % (n, KINDS[k]) for n, k in zip(baseline.names, kinds) if k))
    return "; ".join(parts)
