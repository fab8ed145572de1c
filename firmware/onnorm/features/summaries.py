"""What `velocity`, `peak_hz` and `centroid_hz` take from a window's amplitudes."""

from .._viper import const, micropython, ptr32
from ..fixedpoint.arithmetic import bit_length, excess_bits, greatest, least, quotient, shifted

_HALF_BIN = const(2048)


@micropython.viper
def size_bits(amplitudes: ptr32, begin: int, end: int) -> int:
    """How many bits the largest takes."""
    every_bit = 0
    for at in range(begin, end):
        every_bit |= amplitudes[at]
    return int(bit_length(every_bit))


@micropython.viper
def integrate(amplitudes: ptr32, velocities: ptr32, begin: int, end: int, lowest: int) -> int:
    """A * lowest / k for each bin k from `lowest` on, times 2 to the power that is returned."""
    power = 29 - int(bit_length(lowest)) - int(size_bits(amplitudes, begin, end))
    for at in range(begin, end):
        velocities[at] = int(shifted(amplitudes[at], power)) * lowest // (lowest + at - begin)
    return power


@micropython.viper
def _towards(peak: int, neighbour: int, hann: int) -> int:
    """How far a tone lies from its largest bin towards a neighbour, in Q12."""
    return ((2 * neighbour - peak if hann else neighbour) << 12) // (peak + neighbour)


@micropython.viper
def peak_bin(amplitudes: ptr32, window: int, hann: int) -> int:
    """The place of the largest bin in Q12, refined by Grandke's ratios for a lone tone.

    The mean leaks into the first bin, and a tone's mirror image into the last, so near either end
    only the inner neighbour counts.
    """
    count, at = window >> 1, 0
    for other in range(count):
        if amplitudes[other] > amplitudes[at]:
            at = other
    if not amplitudes[at]:
        return 0
    shift = int(excess_bits(amplitudes[at], 16))
    peak = amplitudes[at] >> shift
    below = amplitudes[at - 1] >> shift if at else 0
    above = amplitudes[at + 1] >> shift if at + 1 < count else 0
    if hann and 2 <= at < count - 2:
        offset = (above - below << 13) // (below + 2 * peak + above)
    elif (hann and at < 2 and at + 1 < count) or (not hann and above > below):
        offset = int(_towards(peak, above, hann))
    else:
        offset = 0 - int(_towards(peak, below, hann))
    offset = int(greatest(least(offset, _HALF_BIN), 0 - _HALF_BIN))
    return int(least((at + 1 << 12) + offset, window * _HALF_BIN))


@micropython.viper
def centroid_bin(amplitudes: ptr32, powers: ptr32, count: int) -> int:
    """sum(k * A**2) / sum(A**2) in Q12. The top is the sum, over k, of the power from bin k on."""
    lift, drop = 15 - int(size_bits(amplitudes, 0, count)), int(bit_length(count - 1))
    total = 0
    for at in range(count):
        size = int(shifted(amplitudes[at], lift))
        powers[at] = size * size + (1 << drop >> 1) >> drop
        total += powers[at]
    shift, left, moment = int(excess_bits(total, 18)), total, 0
    for at in range(count):
        moment += left >> shift
        left -= powers[at]
    return int(quotient(moment, 12, total >> shift)) if total else 0
