"""The table from which the score takes 1 / sqrt(variance).

It is no viper, since it is loaded for each pipeline and an ESP32 never frees machine code.
"""

from ..fixedpoint.buffers import u16_zeros

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array


def table() -> "array[int]":
    """Entry i is 2**25 / sqrt(v / 192) at the middle of v = (256 + i) * 2**20."""
    inverses, inverse = u16_zeros(1024), 28400
    for index in range(1024):
        middle = 513 + 2 * index
        square = (0x30000000 // middle << 9) + (0x30000000 % middle << 9) // middle
        inverse -= (inverse * (inverse - 1) - square) // (2 * inverse)  # Newton, from above
        while inverse * (inverse - 1) > square:
            inverse -= 1
        inverses[index] = inverse
    return inverses
