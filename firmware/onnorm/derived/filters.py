"""Second-order Butterworth low-pass and high-pass filters, and the envelope made of them.

The state-variable form has the bilinear transform's response, and keeps its precision at low
cutoffs where a direct form does not. Above a quarter of the rate it runs mirrored, so that every
coefficient is at most 1.
"""

from .. import config_error
from .._viper import const, micropython, ptr16, ptr32
from ..engine.context import frame_count
from ..fixedpoint.arithmetic import absolute, int16
from ..fixedpoint.buffers import store
from ..fixedpoint.rational import mantissa
from ..fixedpoint.trig import BITS, phasor
from . import Formula, saturated

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan

# The words of `params`
_HIGH = const(0)  # 1 to output the high part
_MIRRORED = const(1)
_RECTIFY = const(2)  # 1 to take the input's absolute value
_DAMP = const(3)  # three coefficients, each as (mantissa, shift - 15)
_PUSH = const(5)
_GAIN = const(7)
# State
_BAND = const(0)  # the two integrators, in Q12, below 2**30, plus _BIAS
_LOW = const(1)
_STARTED = const(2)

_BIAS = const(0x3FFFFFFF)
_ROOT_2 = const(1448155)  # in 1024000ths
_ROOT_2_LESS_1 = const(13573)  # Q15


@micropython.viper
def _times(value: int, q15: int) -> int:
    """value * q15 / 2**15. The product is split at bit 15, to fit the word."""
    return (value >> 15) * q15 + ((value & 32767) * q15 >> 15)


@micropython.viper
def _scaled(params: ptr32, value: int, coefficient: int) -> int:
    return int(_times(value, params[coefficient])) >> params[coefficient + 1]


@micropython.viper
def _input(params: ptr32, word: int) -> int:
    return (int(absolute(int16(word))) if params[_RECTIFY] else int(int16(word))) << 12


@micropython.viper
def _keep(state: ptr32, integrator: int, slot: int):
    state[slot] = integrator + _BIAS


@micropython.viper
def _filter(
    ctx: ptr32,
    params: ptr32,
    state: ptr32,
    wide: ptr16,
    status: ptr32,
    width: int,
    source: int,
    target: int,
):
    """Whole counts, limited to int16; right to 1 count + 0.02% of the input's greatest swing."""
    band_state, low_state = state[_BAND] - _BIAS, state[_LOW] - _BIAS
    if not state[_STARTED]:  # as if the first sample had always stood
        x = int(_input(params, wide[source]))
        band_state, low_state = 0, x
        if params[_MIRRORED]:
            band_state, low_state = 0 - int(_scaled(params, x, _GAIN)), 0
    mirror, gain_shift = 1 - 2 * params[_MIRRORED], params[_GAIN + 1]
    for frame in range(int(frame_count(ctx))):
        x = int(_input(params, wide[frame * width + source]))
        band = (
            band_state
            - int(_scaled(params, band_state, _DAMP))
            + int(_scaled(params, x - low_state, _PUSH))
        )
        low = low_state + (int(_times(band, params[_GAIN])) + (1 << gain_shift >> 1) >> gain_shift)
        band_state = (band - band_state + band) * mirror
        low_state = (low - low_state + low) * mirror
        out = x - low - band - int(_times(band, _ROOT_2_LESS_1)) if params[_HIGH] else low
        wide[frame * width + target] = int(saturated(status, out + 2048 >> 12))
    _keep(state, band_state, _BAND)
    _keep(state, low_state, _LOW)
    store(state, _STARTED, 1)


def butterworth(
    plan: "Plan", text: str, hz: "tuple[int, int]", high: bool = False, rectify: bool = False
) -> "list[int]":
    """The `params` of a filter in the formula `text`."""
    top, bottom = plan.turns("derived", text, hz)
    if not bottom <= 10000 * top <= 4999 * bottom:
        allowed = "a cutoff from %g to %g Hz" % (plan.rate_hz / 10000, plan.rate_hz * 0.4999)
        raise config_error("derived", text, allowed)
    cos, sin = phasor(top, 2 * bottom)
    mirrored, one = sin > cos, 1 << BITS
    gain = (min(cos, sin) << BITS) // max(cos, sin)
    loop = gain * (gain + one * _ROOT_2 // 1024000) >> BITS
    params: list[int] = [high != mirrored, mirrored, rectify]
    for fraction in ((loop, one + loop), (gain, one + loop), (gain, one)):
        m, shift = mantissa(*fraction)
        params += [m, shift - 15]
    return params


def add_filter(
    plan: "Plan", params: "list[int]", frames: "array[int]", source: int, target: int
) -> None:
    """Filter one place of a block of `frames` into another, or into itself."""
    state, width = plan.state(plan.window_state, 3), len(frames) // plan.block
    plan.step(_filter, params, state, frames, plan.status, width, source, target)


class _Filter(Formula):
    usage, frequencies = "x, 0.5Hz", range(1, 2)
    high = False

    def build(self, plan: "Plan", wide: "array[int]") -> None:
        params = butterworth(plan, self.text, self.hertz[0], self.high)
        add_filter(plan, params, wide, self.inputs[0], self.output)


class HighPass(_Filter):
    high = True


class LowPass(_Filter):
    def never_negative(self, plan: "Plan") -> bool:
        return plan.names[self.inputs[0]] in plan.unsigned


class Envelope(HighPass):
    """High-pass, rectify, then low-pass at the second frequency, or half the first."""

    usage, frequencies = "x, 500Hz[, 200Hz]", range(1, 3)

    def build(self, plan: "Plan", wide: "array[int]") -> None:
        super().build(plan, wide)
        top, bottom = self.hertz[0]
        params = butterworth(plan, self.text, (self.hertz + [(top, 2 * bottom)])[1], rectify=True)
        add_filter(plan, params, wide, self.output, self.output)
