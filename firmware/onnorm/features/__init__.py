"""The features that a config can name. To add one, write its class and list it in catalog.py."""

from .._viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..engine.plan import Plan

# What floors a column's scale: the quantisation noise of counts, 0.25, or 0.02.
COUNTS = const(0)
SPECTRAL = const(1)
FINE = const(2)


class Feature:
    """One entry of a config's `features`. `numbers` are those in its name, as fractions."""

    bits = 8  # fraction bits of its words
    power = 1  # of the signal's unit; 0 for a pure number, or one with a `unit` of its own
    unit = ""
    floor = FINE
    width = 1  # columns for each signal
    inputs: "Sequence[str]" = ()  # if it has its columns once, over these signals
    column = 0  # where its first word lies, from a `cell`

    def __init__(self, name: str, numbers: "list[tuple[int, int]]", plan: "Plan") -> None:
        self.name, self.numbers = name, numbers

    def label(self, index: int) -> str:
        """What follows the signal's name in the name of its `index`th column."""
        return self.name

    @staticmethod
    def build(plan: "Plan", features: "list[Feature]") -> None:
        """Add the steps for all features of this class."""
        raise NotImplementedError


def feature_named(name: str, plan: "Plan") -> Feature:
    """The default features need no look into the catalog, which saves a board its names."""
    # fmt: off
    if name == "sample": from .sample import Sample; return Sample(name, [], plan)
    if name in ("min", "max"): from .extrema import Extrema; return Extrema(name, [], plan)
    # fmt: on
    from .catalog import look_up

    return look_up(name, plan)
