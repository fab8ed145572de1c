"""The nearest valid spelling, for error messages. Loaded only when there is an error."""

from .. import config_error
from ..features.catalog import kind_of
from ..features.names import parse

_SYNONYMS = {"median": "p50", "average": "mean", "avg": "mean", "fft": "spectrum", "sd": "std"}
_SYNONYMS.update(corr="corr(ax,ay)", correlation="corr(ax,ay)", autocorrelation="acf4")
_EXAMPLES = ["segments4", "acf4", "corr(ax,ay)", "velocity2-500Hz"]


def _distance(a: str, b: str) -> int:
    row = list(range(len(b) + 1))
    for i, x in enumerate(a):
        diagonal, row[0] = row[0], i + 1
        for j, y in enumerate(b):
            diagonal, row[j + 1] = row[j + 1], min(row[j] + 1, row[j + 1] + 1, diagonal + (x != y))
    return row[-1]


def hint(word: object, choices: "list[str]") -> str:
    """A question that names the choice nearest to `word`, or nothing if none is near."""
    text = str(word).lower()[:64]
    distance, _, best = min(  # of equals, one with the same letters in another order is nearest
        (_distance(text, choice.lower()), sorted(text) != sorted(choice), choice)
        for choice in choices
    )
    if distance <= max(1, len(text) // 2) or text.startswith(best) or best.startswith(text):
        return " (did you mean %r?)" % best
    return ""


def spellings() -> "list[str]":
    """Those of every feature, with # for a number."""
    found = ["sample", "min", "max"]
    kind_of(lambda *names: found.extend(names))
    return found


def unknown_feature(name: str) -> ValueError:
    """The error for a name that is no feature."""
    if name.lower() in _SYNONYMS:
        return config_error("features", name, repr(_SYNONYMS[name.lower()]))
    known = spellings()
    named = sorted(spelling for spelling in known if spelling.replace("_", "").isalpha())
    allowed = ", ".join(named + _EXAMPLES)
    allowed += ", p0 to p100, a tone as 2.5Hz or 1480rpm, or a band as 20-40Hz"
    numbers = "".join(c for c in name.replace(",", ".") if c in "0123456789.-")
    near = named + _EXAMPLES + ["p50"]
    for spelling in known:
        guess = spelling.replace("#-#", "#").replace("#", numbers)
        if "#" in spelling and "k" not in name.lower() and parse(guess)[0] == spelling:
            near.append(guess)
    return config_error("features", name, allowed, near)
