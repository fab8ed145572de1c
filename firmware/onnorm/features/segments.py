"""`segments4`: the means of so many parts of the window, which keep the shape of a movement."""

from .. import config_error
from .._viper import micropython, ptr16, ptr32
from ..engine.context import cell, row_count, signal_count, window_length, window_start, zero_level
from . import Feature
from .names import whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan


@micropython.viper
def _mean(history: ptr16, begin: int, length: int) -> int:
    """Rounded to Q8, from a sum below 2**27."""
    total = 0
    for at in range(begin, begin + length):
        total += history[at]
    count = total // length
    return (count << 8) + ((total - count * length << 8) + (length >> 1)) // length


@micropython.viper
def _segments(ctx: ptr32, history: ptr16, table: ptr32, column: int, parts: int):
    """Where the parts cannot be equal, the first ones are a sample longer."""
    shortest = int(window_length(ctx)) // parts
    longer = int(window_length(ctx)) - shortest * parts
    for row in range(int(row_count(ctx))):
        for signal in range(int(signal_count(ctx))):
            begin, to = int(window_start(ctx, row, signal)), int(cell(ctx, row, signal)) + column
            zero = int(zero_level(ctx, signal)) << 8
            for part in range(parts):
                length = shortest + 1 if part < longer else shortest
                table[to + part] = int(_mean(history, begin, length)) - zero
                begin += length


class Segments(Feature):
    def __init__(self, name: str, numbers: "list[tuple[int, int]]", plan: "Plan") -> None:
        super().__init__(name, numbers, plan)
        allowed = "segments2 to segments16, and no more than the window's %d frames" % plan.window
        self.width = whole(name, numbers[0], 2, min(16, plan.window), allowed)
        if sum(other.startswith("segments") for other in plan.config["features"]) > 1:
            raise config_error("features", name, "only one number of segments")

    def label(self, index: int) -> str:
        return "segment%d" % (index + 1)

    @staticmethod
    def build(plan: "Plan", features: "list[Feature]") -> None:
        plan.step(_segments, plan.history, plan.table, features[0].column, features[0].width)
