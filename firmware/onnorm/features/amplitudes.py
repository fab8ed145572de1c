"""Complex DFT values to amplitudes, with or without the Hann taper. Tones and spectra end here."""

from .._viper import const, micropython, ptr32
from ..roots import hypot

_BIAS = const(0x8000000)


@micropython.viper
def amplitudes(
    re: int, im: int, values: ptr32, at: int, step: int, count: int, out: ptr32, to: int, turn: int
):
    """Write `count` amplitudes in Q8 from out[to] on.

    `values` holds (re, im) of 2*DFT/window in Q8, each plus 2**27; the pairs are `step` words
    apart. A `turn` of 0 means no taper. Otherwise each pair has the DFT one bin lower before it and
    one bin higher after it, and the taper is their weighted sum. Their phases count from the start
    of the stream; `turn` is how far one bin has turned by the start of the window, as
    (cos + 2**13) << 15 | sin + 2**13, in Q13.
    """
    cos = (turn >> 15) - 8192
    sin = (turn & 32767) - 8192
    while count:
        re = values[at] - _BIAS
        im = values[at + 1] - _BIAS
        if turn:
            both = values[at - 2] + values[at + 2] - 2 * _BIAS
            apart = values[at + 3] - values[at - 1]
            re -= (both >> 14) * cos - (apart >> 14) * sin
            re -= (both & 16383) * cos - (apart & 16383) * sin + 8192 >> 14
            both = values[at - 1] + values[at + 3] - 2 * _BIAS
            apart = values[at + 2] - values[at - 2]
            im -= (both >> 14) * cos + (apart >> 14) * sin
            im -= (both & 16383) * cos + (apart & 16383) * sin + 8192 >> 14
        out[to] = int(hypot(re, im))
        at += step
        to += 1
        count -= 1
