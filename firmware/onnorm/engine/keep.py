"""The `keep` setting: which columns a row holds. What none of them needs is not computed."""

from .. import config_error
from .._viper import micropython, ptr32
from .context import cell, row_count, row_width
from .stages import Stage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .plan import Plan


@micropython.viper
def _gather(ctx: ptr32, picks: ptr32, table: ptr32, rows: ptr32, count: int):
    """Copy `count` picked words from each row of the table."""
    for row in range(int(row_count(ctx))):
        source, first = int(cell(ctx, row, 0)), row * int(row_width(ctx)) + 2
        for pick in range(count):
            rows[first + pick] = table[source + picks[pick]]


def _matches(parts: "list[str]", name: str) -> bool:
    """Whether `name` is `parts` with any text between them."""
    at = len(parts[0])
    for part in parts[1:-1]:
        at = name.find(part, at)
        if at < 0:
            return False
        at += len(part)
    return name.startswith(parts[0]) and name[at:].endswith(parts[-1])


class Keep(Stage):
    def __init__(self, plan: "Plan") -> None:
        """Drops the plan's signals and features that no kept column needs."""
        patterns = plan.config["keep"]
        wild = [(pattern, pattern.split("*")) for pattern in patterns if "*" in pattern]
        exact, unused = dict(zip(patterns, patterns)), set(patterns)
        signals: set[str] = set()
        kept, features = set(), set()
        for signal, feature, name in plan.every_column():
            found = [pattern for pattern, parts in wild if _matches(parts, name)]
            if found or name in exact:
                unused.difference_update(found, (name,))
                signals.update(feature.inputs or (signal,))
                features.add(feature.name)
                kept.add(exact.get(name, name))  # a board then holds each name once
        for pattern in patterns:
            if pattern in unused:
                names = [name for _, _, name in plan.every_column()]
                allowed = "names of columns such as %s, with * for any text" % names[0]
                raise config_error("keep", pattern, allowed, names)
        plan.kept = kept
        plan.signals = [signal for signal in plan.signals if signal in signals]
        plan.features = [feature for feature in plan.features if feature.name in features]

    def build(self, plan: "Plan") -> None:
        if plan.kept:
            columns = enumerate(plan.every_column())
            picks = [2 + at for at, (_, _, name) in columns if name in plan.kept]
            plan.step(_gather, picks, plan.table, plan.rows, len(picks))
