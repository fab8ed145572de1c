"""The last step of both transforms: a window's DFT values to its spectrum and what sums it up."""

from .._viper import const, micropython, ptr32
from ..fixedpoint.arithmetic import greatest, shifted
from ..fixedpoint.sqrt import root
from .amplitudes import amplitude
from .summaries import centroid_bin, integrate, peak_bin, size_bits

# The words of `params`
_FIRST = const(0)  # the lowest bin that is wanted
_COUNT = const(1)
_HANN = const(2)  # 1 if tapered, which takes one more bin at either end
_SPECTRUM = const(3)  # its column, or 0
_BANDS = const(4)
_HEAD = const(5)
# and then of each band
_COLUMN = const(0)
_LOWEST = const(1)
_HIGHEST = const(2)
_KIND = const(3)
_BAND_WORDS = const(4)
# The kinds: what is taken of a band
RMS = const(0)
VELOCITY = const(1)
PEAK = const(2)
CENTROID = const(3)


@micropython.viper
def first_bin(params: ptr32) -> int:
    """The lowest bin to transform."""
    return params[_FIRST] - params[_HANN]


@micropython.viper
def bin_count(params: ptr32) -> int:
    return params[_COUNT] + 2 * params[_HANN]


@micropython.viper
def _band(amplitudes: ptr32, begin: int, end: int, nyquist: int, hann: int) -> int:
    """sqrt(sum of A**2 / 2) in Q8. The bin at half the rate counts half, and a taper 2/3."""
    shift = int(greatest(int(size_bits(amplitudes, begin, end)) - 15, 0))
    high = low = square = 0  # the squares sum to high * 2**15 + low
    for at in range(begin, end):
        size = (amplitudes[at] << 1 >> shift) + 1 >> 1
        square = size * size
        high += square >> 15
        low += square & 32767
    if nyquist:
        high -= square >> 16
        low -= square >> 1 & 32767
    if high >> 13:
        total = (high << 3) + (low >> 12)
        shift += 6
    else:
        total = (high << 15) + low
    return int(root(total // 3 if hann else total >> 1, shift))


@micropython.viper
def _summary(params: ptr32, amplitudes: ptr32, scratch: ptr32, band: int, window: int) -> int:
    """A velocity is given as the RMS that has it at the band's lowest bin."""
    kind, hann = params[band + _KIND], params[_HANN]
    if kind == PEAK:
        return int(peak_bin(amplitudes, window, hann))
    if kind == CENTROID:
        return int(centroid_bin(amplitudes, scratch, window >> 1))
    lowest, highest = params[band + _LOWEST], params[band + _HIGHEST]
    begin, end = lowest - params[_FIRST], highest + 1 - params[_FIRST]
    nyquist = 1 if 2 * highest == window else 0
    if kind == RMS:
        return int(_band(amplitudes, begin, end, nyquist, hann))
    power = int(integrate(amplitudes, scratch, begin, end, lowest))
    return int(shifted(_band(scratch, begin, end, nyquist, hann), 0 - power))


@micropython.viper
def finish(
    params: ptr32,
    values: ptr32,
    amplitudes: ptr32,
    table: ptr32,
    to: int,
    twiddle: int,
    window: int,
):
    """Write a window's spectrum and bands into the table, from cell `to` on. Spoils `values`."""
    hann, spectrum = params[_HANN], params[_SPECTRUM]
    for index in range(params[_COUNT]):
        amplitudes[index] = int(amplitude(values, 2 * (index + hann), twiddle * hann))
        if spectrum:
            table[to + spectrum + index] = amplitudes[index]
    for band in range(_HEAD, _HEAD + params[_BANDS] * _BAND_WORDS, _BAND_WORDS):
        table[to + params[band + _COLUMN]] = int(_summary(params, amplitudes, values, band, window))
