"""The `keep` setting: which columns a row holds. What none of them needs is not computed."""

from .. import config_error
from .._viper import micropython, ptr32
from ..fixedpoint.buffers import i32_zeros

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .plan import Plan


@micropython.viper
def _gather(left: int, at: int, now: ptr32, picks: ptr32, _, table: ptr32, rows: ptr32, __):
    """Copy the picked words of each row. `picks` is their number, then their places."""
    stop = picks[0] + 1
    at = row = 0
    while row < now[2]:
        at += picks[0] + 2
        base = row * now[9]
        left = picks[0]
        while left:
            rows[at - left] = table[base + picks[stop - left]]
            left -= 1
        row += 1


def _matches(pattern: str, name: str) -> bool:
    parts = pattern.split("*")
    if len(parts) == 1:
        return pattern == name
    at = len(parts[0])
    for part in parts[1:-1]:
        at = name.find(part, at)
        if at < 0:
            return False
        at += len(part)
    return name.startswith(parts[0]) and name[at:].endswith(parts[-1])


def choose(plan: "Plan") -> "set[str]":
    """The kept columns' names. Drops the signals and features that have none."""
    kept, signals, features = set(), set(), set()
    for pattern in plan.config["keep"]:
        found = [column for column in plan.every_column() if _matches(pattern, column[2])]
        if not found:
            names = [name for _, _, name in plan.every_column()]
            allowed = "names of columns such as %s, with * for any text" % names[0]
            raise config_error("keep", pattern, allowed, names)
        for signal, feature, name in found:
            signals.add(signal)
            features.add(feature.name)
            kept.add(name)
    plan.signals = [signal for signal in plan.signals if signal in signals]
    plan.features = [feature for feature in plan.features if feature.name in features]
    return kept


def build(plan: "Plan") -> None:
    kept = plan.kept or ()
    picks = [2 + at for at, column in enumerate(plan.every_column()) if column[2] in kept]
    if 2 + len(picks) < plan.width:
        table = plan.rows
        plan.width = 2 + len(picks)
        plan.rows = i32_zeros(plan.most_rows * plan.width)
        plan.step(_gather, [len(picks)] + picks, None, table, plan.rows)
