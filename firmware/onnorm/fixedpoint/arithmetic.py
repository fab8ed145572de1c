"""Integer steps that many kernels take. The build writes them into their callers."""

from .._viper import micropython


@micropython.viper
def int16(word: int) -> int:
    """The signed value of the low 16 bits. Viper's loads from a ptr16 are unsigned."""
    return (word + 32768 & 65535) - 32768


@micropython.viper
def int30(word: int) -> int:
    """The signed value of the low 30 bits. On 64-bit viper, loads from a ptr32 are unsigned too."""
    return ((word & 0x3FFFFFFF) ^ 0x20000000) - 0x20000000


@micropython.viper
def absolute(value: int) -> int:
    return 0 - value if value < 0 else value


@micropython.viper
def least(one: int, other: int) -> int:
    return one if one < other else other


@micropython.viper
def greatest(one: int, other: int) -> int:
    return one if one > other else other


@micropython.viper
def bit_length(value: int) -> int:
    """How many bits a value of 0 or more takes, by bisection."""
    bits = 0
    if value >> 16:
        bits = 16
    if value >> bits + 8:
        bits += 8
    if value >> bits + 4:
        bits += 4
    if value >> bits + 2:
        bits += 2
    return bits + 2 if value >> bits + 1 else bits + (value >> bits)


@micropython.viper
def excess_bits(value: int, bits: int) -> int:
    """How far right a value of 0 or more must be shifted to fit in `bits`."""
    return int(bit_length(value >> bits)) if value >> bits else 0


@micropython.viper
def shifted(value: int, power: int) -> int:
    """value * 2**power, rounded down."""
    return value << power if power > 0 else value >> 0 - power


@micropython.viper
def rounded_shift(value: int, bits: int) -> int:
    """value / 2**bits, rounded to the nearest; halves go up."""
    return (value >> bits - 1) + 1 >> 1 if bits else value


@micropython.viper
def quotient(top: int, bits: int, bottom: int) -> int:
    """top * 2**bits / bottom, rounded down. Only the result and bottom << bits need fit."""
    if -1 <= top >> 30 - bits <= 0:
        return (top << bits) // bottom
    whole = top // bottom
    return (whole << bits) + (top - whole * bottom << bits) // bottom
