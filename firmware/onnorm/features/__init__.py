"""The features that a config can name, and the module that computes each.

To add one, give it a line in `NAMED` and write its module's `build(plan, features)`.
"""

from .. import config_error, load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# What floors a column's scale: the quantisation noise of counts, 0.25, or 0.02.
COUNTS, SPECTRAL, FINE = 0, 1, 2

# name: (module, fraction bits, power of the signal's unit, floor)
NAMED = {
    "sample": ("sample", 0, 1, COUNTS),
    "min": ("extrema", 0, 1, COUNTS),
    "max": ("extrema", 0, 1, COUNTS),
    "mean": ("sums", 8, 1, FINE),
    "var": ("sums", 8, 2, FINE),
    "std": ("sums", 8, 1, FINE),
    "rms": ("sums", 8, 1, FINE),
    "mad": ("about_mean", 8, 1, FINE),
    "crossings": ("about_mean", 0, 0, COUNTS),
    "skew": ("shape", 12, 0, FINE),
    "kurtosis": ("shape", 12, 0, FINE),
    "crest": ("crest", 12, 0, FINE),
    "iqr": ("quantiles", 8, 1, COUNTS),
    "spectrum": ("spectrum", 8, 1, SPECTRAL),
}


class Feature:
    """One entry of a config's `features`."""

    def __init__(self, name: str, window: int) -> None:
        known: Any = (NAMED[name], ()) if name in NAMED else None
        known = known or load("features.numbered", "recognise")(name)
        if not known:
            raise load("config.spelling", "unknown_feature")(name, sorted(NAMED))
        self.name = name
        (self.module, self.bits, self.power, self.floor), self.numbers = known
        self.width = window // 2 if name == "spectrum" else 1
        self.column = 0  # where the first signal's value lies in a row
        if not self.width:
            raise config_error("features", name, "it with a window of 2 or more")

    def label(self, index: int) -> str:
        """What follows the signal's name in the name of this feature's `index`th column."""
        return "bin%d" % (index + 1) if self.name == "spectrum" else self.name


def columns_of(features: "list[Feature]", *names: str) -> "list[int]":
    """Where each named feature lies in a row, or 0 if it is not wanted."""
    found = {feature.name: feature.column for feature in features}
    return [found.get(name, 0) for name in names]
