"""A standing alarm as one line, in the commands' units."""

from ..engine.readout import formats
from ..units import per_count, unit, value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from ..engine.plan import Plan
    from .detector import Detector
    from .limits import Limits

_SHOWN = 3  # columns


def _number(real: float) -> str:
    return ("%.0f" if abs(real) >= 1000 else "%.3g") % real


def _amount(plan: "Plan", column: int, word: float) -> "tuple[str, str]":
    """A word of one of the features' columns, as a number and what follows it."""
    shift, power, channel = formats(plan)[2 + column]
    real = value(word, per_count(plan.config, channel) / (1 << shift), power)
    return _number(real), (" " + unit(channel) + "^2" * (power == 2) if channel else "")


def _passed(plan: "Plan", limits: "Limits") -> "Iterator[str]":
    from .hold import UP
    from .limits import KIND, WORD, WORDS

    names = [name for _, _, name in plan.columns()]
    for index, name in enumerate(limits.limited):
        kind, limit = limits.state[index * WORDS + KIND], plan.config["limits"][name]
        if kind:
            number, after = _amount(plan, names.index(name), limits.state[index * WORDS + WORD])
            limit = limit[kind == UP] if isinstance(limit, list) else limit
            side = "above" if kind == UP else "below"
            yield "%s is %s%s, %s its limit of %g" % (name, number, after, side, limit)


def _moved(plan: "Plan", detector: "Detector") -> str:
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
        knee = 1 << detector.knees[column]
        words = [
            (2 ** (abs(x - ZERO) / 4096) - 1) * (knee if x > ZERO else -knee) for x in (was, now)
        ]
        verb, start = "rose" if now > was else "fell", _amount(plan, column, words[0])[0]
        end = "".join(_amount(plan, column, words[1]))
        parts.append("%s %s from %s to %s" % (detector.names[column], verb, start, end))
    if len(moved) > _SHOWN:
        parts.append("and %d more" % (len(moved) - _SHOWN))
    return ", ".join(parts) + " (state %d, anomaly %.1f)" % (episode[STATE], episode[SCORE] / 1024)


def explain(plan: "Plan") -> str:
    """As `Pipeline.explain`."""
    parts = list(_passed(plan, plan.limits)) if plan.limits else []
    baseline: Any = plan.baseline
    kinds = [baseline.alarms[at] for at in range(0, len(baseline.alarms), 2)] if baseline else []
    if any(kinds) and "anomaly" in plan.config:
        parts.append(_moved(plan, baseline))
    elif any(kinds):
        from ..scaling.monitor import KINDS

        parts.append(", ".join("%s %s" % (n, KINDS[k]) for n, k in zip(baseline.names, kinds) if k))
    return "; ".join(parts)
