"""Features that sum up a spectrum in a unit of their own, and the step from bins to that unit."""

from .. import config_error
from .._viper import const, micropython, ptr32
from ..engine.context import cell, row_count, signal_count, window_index
from ..fixedpoint.arithmetic import shifted
from . import FINE
from .deviations import deviations
from .spectrum import Spectrum, transform

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan
    from . import Feature

_WORD_BITS = const(24)  # the most that a scaler of features takes


@micropython.viper
def _product(one: int, other: int) -> int:
    """one * other / 2**18, for two values below 2**24. Each is split at bit 12."""
    middle = (one >> 12) * (other & 4095) + (one & 4095) * (other >> 12)
    return ((one >> 12) * (other >> 12) << 6) + (
        middle + ((one & 4095) * (other & 4095) >> 12) >> 6
    )


@micropython.viper
def _convert(ctx: ptr32, stds: ptr32, table: ptr32, column: int, gain: int, power: int):
    """word * gain * 2**(power - 18); 0 for a constant, whose bins hold only rounding."""
    for row in range(int(row_count(ctx))):
        for signal in range(int(signal_count(ctx))):
            to = int(cell(ctx, row, signal)) + column
            word = table[to] if stds[int(window_index(ctx, row, signal))] else 0
            table[to] = int(shifted(_product(word, gain), power))


def _bit_length(value: int) -> int:
    return len(bin(value)) - 2


class Converted(Spectrum):
    """Its fraction bits follow from the config alone, so that constants hold at any true rate."""

    power, floor = 0, FINE

    def fit(self, top: int, bottom: int) -> None:
        """Take as many fraction bits as leave a value of top / bottom room to double."""
        self.bits = min(_WORD_BITS - 1 - _bit_length(top // bottom), _WORD_BITS)
        if self.bits < 1:
            raise config_error("features", self.name, "a band that starts at a higher frequency")

    def gain(self, plan: "Plan") -> "tuple[int, int, int]":
        """What 1 is worth in the word that `finish` writes, as a fraction, and its full scale."""
        raise NotImplementedError

    @staticmethod
    def build(plan: "Plan", features: "list[Feature]") -> None:
        plan.need(transform)
        for feature in features:
            assert isinstance(feature, Converted)
            top, bottom, full_scale = feature.gain(plan)
            top <<= feature.bits
            if full_scale * top >> _WORD_BITS >= bottom:
                allowed = "it with a rate_hz near the true rate of %g Hz" % plan.rate_hz
                raise config_error("features", feature.name, allowed)
            shift = min(_WORD_BITS - 1 + _bit_length(bottom) - _bit_length(top), 48)
            gain = (top << shift) // bottom
            plan.step(_convert, plan.need(deviations), plan.table, feature.column, gain, 18 - shift)
