"""`mean`, `var`, `std` and `rms`, in Q8. The word of `var` is its square root."""

from .._viper import micropython, ptr32
from ..engine.context import cell, row_count, signal_count, window_index, zero_level
from ..fixedpoint.arithmetic import excess_bits
from ..fixedpoint.sqrt import root
from . import Feature
from .averages import averages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan


@micropython.viper
def _q8(ctx: ptr32, values: ptr32, row: int, signal: int, offset_binary: int) -> int:
    """A window's Q14 value in Q8."""
    zero = int(zero_level(ctx, signal)) if offset_binary else 0
    return (values[int(window_index(ctx, row, signal))] + 32 >> 6) - (zero << 8)


@micropython.viper
def _write(ctx: ptr32, values: ptr32, table: ptr32, column: int, offset_binary: int):
    for row in range(int(row_count(ctx))):
        for signal in range(int(signal_count(ctx))):
            value = int(_q8(ctx, values, row, signal, offset_binary))
            table[int(cell(ctx, row, signal)) + column] = value


@micropython.viper
def _rms(ctx: ptr32, means: ptr32, stds: ptr32, table: ptr32, column: int):
    """rms = sqrt(mean**2 + std**2), from the top 14 bits of each."""
    for row in range(int(row_count(ctx))):
        for signal in range(int(signal_count(ctx))):
            mean, std = int(_q8(ctx, means, row, signal, 1)), int(_q8(ctx, stds, row, signal, 0))
            shift = int(excess_bits(mean ^ mean >> 31 | std, 14))
            squares = (mean >> shift) * (mean >> shift) + (std >> shift) * (std >> shift)
            table[int(cell(ctx, row, signal)) + column] = int(root(squares, shift))


class Sums(Feature):
    def __init__(self, name: str, numbers: "list[tuple[int, int]]", plan: "Plan") -> None:
        super().__init__(name, numbers, plan)
        self.power = 2 if name == "var" else 1

    @staticmethod
    def build(plan: "Plan", features: "list[Feature]") -> None:
        _, means = plan.need(averages)
        for feature in features:
            if feature.name == "mean":
                plan.step(_write, means, plan.table, feature.column, 1)
                continue
            from .deviations import deviations

            if feature.name == "rms":
                plan.step(_rms, means, plan.need(deviations), plan.table, feature.column)
            else:
                plan.step(_write, plan.need(deviations), plan.table, feature.column, 0)
