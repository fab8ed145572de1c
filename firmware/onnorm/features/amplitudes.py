"""Complex DFT values to amplitudes, with or without the Hann taper. Tones and spectra end here."""

from .._viper import const, micropython, ptr32

_BIAS = const(0x8000000)


@micropython.viper
def amplitudes(
    re: int, im: int, values: ptr32, at: int, step: int, count: int,
    out: ptr32, to: int, stride: int, turn: int,
):  # fmt: skip
    """Write `count` amplitudes in Q8 from out[to] on, `stride` apart; right to 1 part in 4000.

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
        re = (re ^ re >> 31) - (re >> 31)
        im = (im ^ im >> 31) - (im >> 31)
        if re - im >> 31:
            re, im = im, re
        shift = 0
        while re >> 15:
            re >>= 2
            im >>= 2
            shift += 2
        if re:
            # The greater of two tangent lines is within 1.3%, and one Newton step squares that.
            guess = re + (im * 5 >> 5) if im * 5 - re * 2 >> 31 else re * 108 + im * 71 >> 7
            re = (guess + (re * re + im * im) // guess + 1 << shift) >> 1
        out[to] = re
        at += step
        to += stride
        count -= 1
