"""Complex DFT values to amplitudes, with or without the Hann taper. Tones and spectra end here.

A value is (re, im) of 2 * DFT / window in Q8, each plus BIAS. A twiddle is a point on the unit
circle in Q13, as (cos + 2**13) << 15 | sin + 2**13.
"""

from .._viper import const, micropython, ptr32
from ..fixedpoint.sqrt import hypot

BIAS = const(0x8000000)
NO_TURN = const(0x20002000)  # the twiddle where phases count from the window's start
_RE = const(0)
_IM = const(1)


@micropython.viper
def cosine(twiddle: int) -> int:
    return (twiddle >> 15) - 8192


@micropython.viper
def sine(twiddle: int) -> int:
    return (twiddle & 32767) - 8192


@micropython.viper
def _half_dot(a: int, b: int, cos: int, sin: int) -> int:
    """(a * cos + b * sin) / 2, rounded. Each product is split at bit 14, to fit the word."""
    return (a >> 14) * cos + (b >> 14) * sin + ((a & 16383) * cos + (b & 16383) * sin + 8192 >> 14)


@micropython.viper
def amplitude(values: ptr32, at: int, twiddle: int) -> int:
    """The amplitude of the value at `at`, in Q8; right to 1 part in 4000.

    A twiddle of 0 means no taper. Otherwise the values before and after are the DFT one bin lower
    and higher, and hann = X[k] - (X[k - 1] / w + X[k + 1] * w) / 2. Phases count from the start of
    the stream, and the twiddle w is how far one bin has turned by the start of the window.
    """
    re, im = values[at + _RE] - BIAS, values[at + _IM] - BIAS
    if twiddle:
        lower_re, lower_im = values[at - 2 + _RE] - BIAS, values[at - 2 + _IM] - BIAS
        upper_re, upper_im = values[at + 2 + _RE] - BIAS, values[at + 2 + _IM] - BIAS
        cos, sin = int(cosine(twiddle)), int(sine(twiddle))
        re -= int(_half_dot(upper_re + lower_re, upper_im - lower_im, cos, 0 - sin))
        im -= int(_half_dot(upper_im + lower_im, upper_re - lower_re, cos, sin))
    return int(hypot(re, im))
