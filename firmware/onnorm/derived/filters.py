"""Second-order Butterworth low-pass and high-pass filters, and the envelope made of them.

The state-variable form has the bilinear transform's response, and keeps its precision at low
cutoffs where a direct form does not. Above a quarter of the rate it runs mirrored, so that every
coefficient is at most 1.
"""

from .. import config_error
from .._viper import const, micropython, ptr16, ptr32
from ..fixedpoint.rational import mantissa
from ..fixedpoint.trig import BITS, phasor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan
    from . import Formula

_BIAS = const(0x3FFFFFFF)
_ROOT_2 = const(1448155)  # in 1024000ths


@micropython.viper
def _filter(
    band: int, low: int, now: ptr32, setup: ptr32, state: ptr32, _, wide: ptr16, status: ptr32
):
    """Whole counts, limited to int16; right to 1 count + 0.02% of the input's greatest swing.

    States are Q12, below 2**30, and start as if the first sample had always stood. Each product
    is split at bit 15, to fit the word. `setup` is the frame's width, the input's and output's
    place, 1 to output the high part, 0 if mirrored or else 2, 1 to rectify the input, and three
    coefficients as (mantissa, shift - 15).
    """
    width = setup[0]
    mirror = setup[4] - 1
    rectify = setup[5]
    damp = setup[6]
    damp_shift = setup[7]
    push = setup[8]
    push_shift = setup[9]
    gain = setup[10]
    gain_shift = setup[11]
    saturated = 2
    first = state[0] - _BIAS
    second = state[1] - _BIAS
    fresh = 1 - state[2]
    at = 0
    end = now[0] * width
    while at - end:
        x = (wide[at + setup[1]] + 32768 & 65535) - 32768
        if rectify and x < 0:
            x = 0 - x
        x <<= 12
        if fresh:
            fresh = 0
            first = second = 0
            if mirror > 0:
                second = x
            else:
                first = 0 - ((x >> 15) * gain + ((x & 32767) * gain >> 15) >> gain_shift)
        low = x - second
        band = (low >> 15) * push + ((low & 32767) * push >> 15) >> push_shift
        band += first - ((first >> 15) * damp + ((first & 32767) * damp >> 15) >> damp_shift)
        low = (band >> 15) * gain + ((band & 32767) * gain >> 15) + (1 << gain_shift >> 1)
        low = (low >> gain_shift) + second
        first = (band - first + band) * mirror
        second = (low - second + low) * mirror
        if setup[3]:
            low = x - low - band - ((band >> 15) * 13573 + ((band & 32767) * 13573 >> 15))
        low = low + 2048 >> 12
        if low + 32768 >> 16:
            low = 32767 ^ low >> 31
            status[saturated] = status[saturated] + 1 & 0x3FFFFFFF
        wide[at + setup[2]] = low
        at += width
    at = 0
    state[at] = first + _BIAS
    state[at + 1] = second + _BIAS
    state[at + 2] = 1


def _add(
    plan: "Plan", formula: "Formula", wide: "array[int]", hz: "tuple[int, int]", high: bool
) -> None:
    """Add a filter. An envelope's low-pass rectifies the high-pass's output, in place."""
    top, bottom = plan.turns("derived", formula.text, hz)
    if not bottom <= 10000 * top <= 4999 * bottom:
        allowed = "a cutoff from %g to %g Hz" % (plan.rate_hz / 10000, plan.rate_hz * 0.4999)
        raise config_error("derived", formula.text, allowed)
    cos, sin = phasor(top, 2 * bottom)
    mirrored, one = sin > cos, 1 << BITS
    gain = (min(cos, sin) << BITS) // max(cos, sin)
    loop = gain * (gain + one * _ROOT_2 // 1024000) >> BITS
    rectify = formula.kind == "envelope" and not high
    source = formula.output if rectify else formula.inputs[0]
    setup = [len(plan.names), source, formula.output, high != mirrored, 2 - 2 * mirrored, rectify]
    for fraction in ((loop, one + loop), (gain, one + loop), (gain, one)):
        m, shift = mantissa(*fraction)
        setup += [m, shift - 15]
    plan.step(_filter, setup, plan.state(plan.window_state, 3), plan.spare, wide, plan.status)


def lowpass(plan: "Plan", formula: "Formula", wide: "array[int]") -> None:
    _add(plan, formula, wide, formula.hertz[0], False)


def highpass(plan: "Plan", formula: "Formula", wide: "array[int]") -> None:
    _add(plan, formula, wide, formula.hertz[0], True)


def envelope(plan: "Plan", formula: "Formula", wide: "array[int]") -> None:
    """High-pass, rectify, then low-pass at the second frequency, or half the first."""
    top, bottom = formula.hertz[0]
    highpass(plan, formula, wide)
    _add(plan, formula, wide, (formula.hertz + [(top, 2 * bottom)])[1], False)
