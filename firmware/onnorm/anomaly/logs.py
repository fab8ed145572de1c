"""Each column as a logarithm, so that a change counts as a ratio.

A log is in octaves, in Q12, plus `ZERO`: it lies between 0 and 2**18.
"""

from .._viper import const, micropython, ptr32
from ..engine.context import row_count, row_width
from ..fixedpoint.arithmetic import absolute, bit_length, int30, shifted

ZERO = const(32 << 12)


@micropython.viper
def _log2_q12(value: int) -> int:
    """log2(value) for 1 <= value < 2**30, by a cubic in the mantissa; right to 0.002."""
    whole = int(bit_length(value)) - 1
    fraction = int(shifted(value, 14 - whole)) - (1 << 14)
    slope = 23312 - (fraction * (9537 - (fraction * 2609 >> 14)) >> 14)
    return (whole << 12) + (fraction * slope + (1 << 15) >> 16)


@micropython.viper
def take_logs(
    ctx: ptr32, rows: ptr32, count: int, knees: ptr32, strengths: ptr32, logs: ptr32, levels: ptr32
):
    """log = sign(word) * log2(1 + |word| / 2**knee), for the first `count` columns of features.

    A row's level is the mean log of the columns that `strengths` marks.
    """
    for row in range(int(row_count(ctx))):
        total = marked = 0
        for column in range(count):
            word = int(int30(rows[row * int(row_width(ctx)) + 2 + column]))
            knee = knees[column]
            size = int(_log2_q12(int(absolute(word)) + (1 << knee))) - (knee << 12)
            log = ZERO + size if word > 0 else ZERO - size
            logs[row * count + column] = log
            if strengths[column]:
                total += log
                marked += 1
        levels[row] = total // marked if marked else ZERO
