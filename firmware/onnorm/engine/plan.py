"""What features, scalers and stages build on: the pipeline's signals, buffers and steps.

A step is a call `kernel(ctx, ...)` with two to nine more arguments, each an int or a buffer. A
kernel's state is all zeros at a fresh start. 64-bit viper loads words unsigned, so a kernel stores
what it will load again with a bias, or loads it through `int30`.
"""

from array import array

from .. import config_error
from .._viper import const
from ..fixedpoint.buffers import i32_zeros

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator
    from typing import Any, TypeVar

    from ..anomaly.detector import Detector
    from ..anomaly.limits import Limits
    from ..config.settings import Config
    from ..features import Feature
    from ..scaling.baseline import Baseline
    from .stages import Stage
    from .trigger import Trigger
    from .window import Cursor

    Shared = TypeVar("Shared")

SCORE_BITS = const(10)


class Plan:
    """builder.py fills it in."""

    config: "Config"
    block: int
    rate_hz: float
    window: int
    hop: int
    lookback: int  # samples kept before a window
    most_rows: int  # in one call
    stride: int  # from one signal's run of the history to the next
    channels: int
    names: "list[str]"  # of every signal, derived ones last
    origins: "list[str]"  # the channel in whose counts each one is
    unsigned: "list[str]"  # those that are never negative
    signals: "list[str]"  # those that have columns
    features: "list[Feature]"
    stages: "list[Stage]"
    kept: "Collection[str]" = ()  # the columns that `keep` picks
    span: int  # of one signal's columns
    table_width: int
    width: int
    uses_rate = False

    frames: "array[int] | None" = None  # those that the scaler reads; None stands for the caller's
    history: "array[int]"
    table: "array[int]"  # where the features write
    rows: "array[int]"  # the finished rows: the same buffer, unless `keep` picks from it
    status: "array[int]"
    cursor: "Cursor"
    trigger: "Trigger"  # if the config has one
    window_state: "list[array[int]]"  # cleared by a gap
    stream_state: "list[array[int]]"  # cleared by a reset
    other_state: "list[array[int]]"  # saved; its owner knows when it is void
    steps: "list[tuple[Any, ...]]"
    shared: "dict[object, Any]"
    baseline: "Baseline | Detector | None" = None
    limits: "Limits | None" = None
    scaler: "tuple[array[int], list[int]] | None" = None  # its state; a table's fraction bits

    def step(self, kernel: "Callable[..., object]", *arguments: "Any") -> None:
        """Add a call of `kernel(ctx, *arguments)`. A list becomes an array of words."""
        given = [array("i", item) if isinstance(item, list) else item for item in arguments]
        self.steps.append((kernel,) + tuple(given))

    def state(self, scope: "list[array[int]]", count: int) -> "array[int]":
        """`count` words of state, entered in one of the three lists."""
        scope.append(i32_zeros(count))
        return scope[-1]

    def per_window(self) -> "array[int]":
        """A word for each window of a call, by `window_index`."""
        return i32_zeros(self.most_rows * len(self.signals))

    def need(self, make: "Callable[[Plan], Shared]") -> "Shared":
        """What `make(plan)` returns. It adds its steps once, however many features ask."""
        if make not in self.shared:
            self.shared[make] = make(self)
        return self.shared[make]

    def places(self) -> "list[int]":
        """Where each signal lies in one of `frames`."""
        return [self.names.index(name) for name in self.signals]

    def zeros(self) -> "list[int]":
        """What stands for 0 in each signal's samples, once they are offset binary."""
        return [0 if name in self.unsigned else 32768 for name in self.signals]

    def rate(self) -> "tuple[int, int]":
        """Frames a second, as a fraction."""
        from ..fixedpoint.rational import five_digits

        self.uses_rate = True
        return five_digits(self.rate_hz)

    def turns(self, key: str, text: str, hz: "tuple[int, int]") -> "tuple[int, int]":
        """A frequency as the fraction of a turn that it makes in one frame."""
        rate = self.rate()
        top, bottom = hz[0] * rate[1], hz[1] * rate[0]
        if 2 * top > bottom:
            raise config_error(key, text, "frequencies up to half the rate of %g Hz" % self.rate_hz)
        return top, bottom

    def every_column(self) -> "Iterator[tuple[str, Feature, str]]":
        """(signal, feature, name) of each column of the table, kept or not."""
        pairs = [(s, s, f) for s in self.signals for f in self.features if not f.inputs]
        pairs += [(f.inputs[0], "_".join(f.inputs), f) for f in self.features if f.inputs]
        for signal, prefix, feature in pairs:
            for index in range(feature.width):
                yield signal, feature, prefix + "_" + feature.label(index)

    def columns(self) -> "Iterator[tuple[str, Feature, str]]":
        """(signal, feature, name) of each feature's column in a finished row."""
        for column in self.every_column():
            if not self.kept or column[2] in self.kept:
                yield column
