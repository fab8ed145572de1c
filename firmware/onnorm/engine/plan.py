"""Turns a config into buffers and a list of kernel calls.

Every step is called as `kernel(0, 0, now, setup, state, source, target, extra)`. The two zeros
are scratch: viper keeps only a function's first two locals in registers, so each kernel names
its hottest variables there. `setup` holds the step's constants and `state` what it remembers;
state of all zeros is a fresh start. `now` is shared, and says what to work on:

     0 frames in this call          1 where they go in the history
     2 rows that they complete      3 where the first such row's window starts
     4 signals                      5 samples from one signal's history to the next
     6 window                       7 hop
     8 lookback: `hop` if features slide, by dropping that many samples before the window, else 0
     9 words in a row              10 words from one signal's columns to the next
    11 bit s is set if signal s is signed
    12 1 if a row came before these with no gap between, else 0
    13 number of the first frame   14 number of the first row's frame, both modulo 2**30
    15 channels in a frame         16 the most frames in a call
    17 words in a row once `keep` has picked from it
    18 which steps run: 1 if rows are due, plus 2 once the gain has settled

The history holds 16-bit offset binary. Desktop viper loads words unsigned, so kernels store
only non-negative values that they will load again, or else mask them.
"""

from array import array

from .. import config_error, load
from ..features import Feature
from ..fixedpoint.buffers import i32_zeros, u16_zeros
from ..fixedpoint.rational import five_digits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    from ..config.settings import Config

SCORE_BITS = 10
_MOST_WORDS = 1 << 26


class Plan:
    """What the modules of features and scalers build on."""

    def __init__(self, config: "Config", block: int, rate_hz: float) -> None:
        self.config, self.block, self.rate_hz = config, block, rate_hz
        self.rate = five_digits(rate_hz)
        window, hop = self.window, self.hop = config["window"], config["hop"]
        self.lookback = hop if 2 * hop < window else 0
        self.most_rows = (block - 1) // hop + 1
        self.stride = self.lookback + window - 1 + max(block, 128, window // 2)

        self.names: list[str] = list(config["channels"])  # every signal, derived ones last
        self.origins = list(self.names)  # the channel in whose counts each one is
        self.unsigned: list[str] = []
        self.formulas = load("derived", "declare")(self) if config["derived"] else ()
        self.signals = self.names  # those that have columns
        self.features = [Feature(name, window) for name in config["features"]]
        self.kept = load("engine.keep", "choose")(self) if config["keep"] != ["*"] else None
        self.span = 0
        for feature in self.features:
            feature.column = 2 + self.span
            self.span += feature.width
        self.width = 2 + self.span * len(self.signals)
        if self.most_rows * self.width > _MOST_WORDS:
            raise config_error("block", block, "a smaller one for rows of %d columns" % self.width)

        self.steps: list[tuple[Any, ...]] = []
        self.window_state: list[array[int]] = []  # cleared by a gap
        self.stream_state: list[array[int]] = []  # cleared by a reset
        self.other_state: list[array[int]] = []  # saved; its owner knows when it is void
        self._shared: dict[object, Any] = {}
        self.spare = i32_zeros(1)  # for an argument that a kernel does not use
        self.status = i32_zeros(3)
        self.history = u16_zeros(self.stride * len(self.signals))
        self.rows = i32_zeros(self.most_rows * self.width)
        self.baseline: Any = None
        self.settling: Any = None  # the kernel that has no work once the gain has settled

    def build(self) -> "tuple[array[int], list[list[Any]]]":
        """Returns `now`, and the list of steps for each value of now[18]."""
        scale, signals = self.config["scale"], self.signals
        signed = 0
        for index, name in enumerate(signals):
            signed |= (scale == "samples" or name not in self.unsigned) << index
        now = [0, 0, 0, 0, len(signals), self.stride, self.window, self.hop, self.lookback]
        now += [self.width, self.span, signed, 0, 0, 0, len(self.config["channels"]), self.block]

        frames, width = None, len(self.config["channels"])  # None stands for the caller's frames
        if self.formulas:
            frames, width = load("derived", "build")(self), len(self.names)
        layout = [width] + [self.names.index(name) for name in signals]
        if scale != "samples":
            load("engine.history", "build")(self, frames, layout)
        elif self.config["method"] == "std" and self.config["policy"] == "adaptive":
            load("scaling.score", "build")(self, frames, layout)
        else:
            load("scaling.samples", "build")(self, frames, layout)
        per_frame = len(self.steps)

        for module in sorted({feature.module for feature in self.features}):
            mine = [feature for feature in self.features if feature.module == module]
            load("features." + module, "build")(self, mine)
        if self.kept:
            load("engine.keep", "build")(self)
        if scale == "features":
            load("scaling.table", "scale_rows")(self)
        lists = [self.steps[:per_frame], self.steps]
        lists += [[step for step in steps if step[0] is not self.settling] for steps in lists]
        return array("i", now + [self.width, 0]), lists

    def step(
        self,
        kernel: "Callable[..., object]",
        setup: "Iterable[int]",
        state: "array[int] | None",
        source: "array[int] | None",
        target: "array[int]",
        extra: object = None,
    ) -> None:
        """Add a call of `kernel`. A source of None is the caller's frames."""
        setup = setup if isinstance(setup, array) else array("i", setup)
        spare = self.spare
        self.steps.append((kernel, setup, state or spare, source, target, extra or spare))

    def state(self, scope: "list[array[int]]", count: int) -> "array[int]":
        """`count` words of state, entered in one of the three lists."""
        scope.append(i32_zeros(count))
        return scope[-1]

    def shared(self, make: "Callable[[Plan], Any]") -> "Any":
        """What `make(plan)` returns. It runs once, however many features ask."""
        if make not in self._shared:
            self._shared[make] = make(self)
        return self._shared[make]

    def turns(self, key: str, text: str, hz: "tuple[int, int]") -> "tuple[int, int]":
        """A frequency as the fraction of a turn that it makes in one frame."""
        top, bottom = hz[0] * self.rate[1], hz[1] * self.rate[0]
        if 2 * top > bottom:
            raise config_error(key, text, "frequencies up to half the rate of %g Hz" % self.rate_hz)
        return top, bottom

    def every_column(self) -> "Iterator[tuple[str, Feature, str]]":
        """(signal, feature, name) of all that is computed, kept or not."""
        for signal in self.signals:
            for feature in self.features:
                for index in range(feature.width):
                    yield signal, feature, signal + "_" + feature.label(index)

    def columns(self) -> "Iterator[tuple[str, Feature, str]]":
        """(signal, feature, name) of each column after `frame` and `ready`."""
        for column in self.every_column():
            if not self.kept or column[2] in self.kept:
                yield column
