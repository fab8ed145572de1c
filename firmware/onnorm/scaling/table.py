"""Scores the columns of a table of words in place, under any method and policy.

Features span far more than 16 bits (a variance runs from 2**-16 to 2**30), so the mean here has
60 bits and the spread is a float. The policies differ only in their gains: `adaptive` falls to
alpha, `learn` falls as 1/n and stops, and `frozen` never starts.
"""

from array import array

from .. import load
from .._viper import const, micropython, ptr32
from ..features import COUNTS, SPECTRAL
from ..fixedpoint.sqrt import root
from .gains import adaptive

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan

_FIRST = const(0xF8000)  # the gain word for k = 1
_LOW = const(0x3FFFFFFF)
_HALF = const(0x20000000)
WORDS = 6  # of state for each column


@micropython.viper
def _deviate(
    size: int, low: int, now: ptr32, setup: ptr32, state: ptr32, gains: ptr32, table: ptr32, _
):
    """Replace each value by its deviation from the mean before it, and update the mean.

    +-size * 2**power, with a 15-bit size, is stored as size | negative << 15 | power << 16.
    `setup` is which of `now` counts the rows, their width, the first column and 1 for `std`;
    then for each column how to lift a word to 60 bits (a shift, or 0 to square it) and its floor.
    State: the mean (high word plus 2**29, low 30 bits), and then what `_score` keeps.
    """
    width = setup[1]
    column = setup[2]
    given = 4
    at = gain = 0
    while column < width:
        lift = setup[given]
        mean = state[at] - _HALF
        mean_low = state[at + 1]
        waiting = gains[0]
        cell = column
        end = now[setup[0]] * width + column
        while cell - end:
            if waiting:
                waiting -= 1
                gain = gains[gains[0] - waiting]
            size = (table[cell] + _HALF & _LOW) - _HALF
            if lift:
                size <<= lift
                low = 0
            else:
                part = size & 255
                low = (size >> 8) * part * 2 + (part * part >> 8)
                size = (size >> 8) * (size >> 8) + (low >> 8)
                low = (low & 255) << 22 | (part * part & 255) << 14
            if not gain - _FIRST:
                mean = size
                mean_low = low

            low -= mean_low
            size += (low >> 30) - mean
            sign = size >> 31 | 1
            if size >> 31:
                low = 0 - (low & _LOW)
                size = (low >> 30) - size
            low &= _LOW
            power = 30
            while not size >> 15 and power:
                power -= 15
                size = size << 15 | low >> power & 32767
            if size >> 22:
                size >>= 8
                power += 8
            if size >> 18:
                size >>= 4
                power += 4
            while size >> 15:
                size >>= 1
                power += 1
            table[cell] = size | sign & 32768 | power << 16
            cell += width

            if gain:
                size *= gain & 65535
                low = power - (gain >> 16)
                if not low >> 31:
                    mean += sign * (size >> 30 - low)
                    mean_low += sign * ((size & _LOW >> low) << low)
                elif not low + 31 >> 31:
                    mean_low += sign * ((size >> -1 - low) + 1 >> 1)
                mean += mean_low >> 30
                mean_low &= _LOW
        state[at] = mean + _HALF
        state[at + 1] = mean_low
        at += 6
        given += 2
        column += 1


@micropython.viper
def _score(
    size: int, part: int, now: ptr32, setup: ptr32, state: ptr32, gains: ptr32, table: ptr32, _
):
    """Replace each deviation by its score in Q10, limited to +-16 and right to 0.001 + 0.05%.

    State after the mean: the variance or MAD (mantissa, exponent plus 64), the scale and its
    inverse. A scale is (exponent << 14) + a mantissa in [2**14, 2**15), so that it compares as an
    int. Every product is of two 15-bit mantissas.
    """
    width = setup[1]
    column = setup[2]
    given = 5
    at = 2
    gain = 0
    while column < width:
        spread = state[at]
        exponent = state[at + 1]
        scale = state[at + 2]
        inverse = state[at + 3]
        waiting = gains[0]
        cell = column
        end = now[setup[0]] * width + column
        while cell - end:
            if waiting:
                waiting -= 1
                gain = gains[gains[0] - waiting]
            part = table[cell]
            size = part & 32767
            power = part >> 16
            sign = 1 - (part >> 14 & 2)
            part = (scale >> 14) + 17 - power  # size * inverse >> part is twice the score
            z = 0
            if size and inverse and part - 31 >> 31:
                z = 16384
                if not part >> 31 and not size * inverse >> part >> 15:
                    z = (size * inverse >> part) + 1 >> 1
            table[cell] = sign * z
            cell += width
            if not gain:
                continue

            # spread <- (1 - k) * spread + k * (1 - k) * |deviation| ** (2 or 1)
            k = gain & 65535
            shift = gain >> 16
            part = size * (k - (k * k >> shift))
            power += 64 - shift
            if setup[3]:
                part = (part + 16384 >> 15) * size
                power = 2 * power + shift - 49
            size = spread - ((spread >> 15) * k + (1 << shift - 15 >> 1) >> shift - 15)
            if part:
                if exponent - power >> 31:
                    size, part = part, size
                    power, exponent = exponent, power
                power = exponent - power
                if power - 31 >> 31:
                    size += (part >> power - 1) + 1 >> 1 if power else part
            if size >> 30:
                size >>= 1
                exponent += 1
            while not size >> 29 and exponent:
                size <<= 1
                exponent -= 1
            spread = size

            if setup[3]:
                part = (exponent + 1 >> 1) - 32 << 14
                part += int(root(size >> (exponent & 1), 0))
            else:
                part = (exponent - 49 << 14) + (size >> 15)
            scale = setup[given] if part - setup[given] >> 31 else part
            inverse = _HALF // (scale & 16383 | 16384)
        state[at] = spread
        state[at + 1] = exponent
        state[at + 2] = scale
        state[at + 3] = inverse
        at += 6
        given += 2
        column += 1


def packed(scale: int) -> int:
    """A scale of 2**14 units or more, in the kernel's float format."""
    exponent = len(bin(scale)) - 17
    return (exponent << 14) + ((scale << 1 >> exponent) + 1 >> 1)


def unpacked(scale: int) -> int:
    return (scale & 16383 | 16384) << (scale >> 14) - 1


def build(
    plan: "Plan", table: "array[int]", names: "list[str]", kinds: "list[tuple[int, int, int]]"
) -> None:
    """Score `table`, whose last columns are `names`, each of (fraction bits, power, floor)."""
    per_row = plan.config["scale"] == "features"
    std = plan.config["method"] == "std"
    layout = [2 * per_row, len(names) + 2 * per_row, 2 * per_row]
    setup, points = layout + [std], []
    for bits, power, floor in kinds:
        lift = 0 if power == 2 else 4 if bits else 12
        points.append(30 + bits + lift if lift else 30)  # fraction bits of the 60
        millionths = 250000 if floor == SPECTRAL else 20000
        if floor == COUNTS:
            millionths = 288675 if std else 250000
        setup += [lift, packed((millionths << points[-1]) // 1000000)]

    if plan.config["policy"] == "adaptive":
        state, gains = plan.state(plan.stream_state, WORDS * len(names)), adaptive(plan)
    else:
        plan.baseline = load("scaling.baseline", "Baseline")(plan, names, points, setup[5::2])
        state, gains = plan.baseline.constants, plan.baseline.gains
    shared = array("i", setup)
    plan.step(_deviate, shared, state, gains, table)
    if plan.baseline:
        plan.baseline.note(table, layout)
    plan.step(_score, shared, state, gains, table)
    if plan.baseline:
        plan.baseline.watch(table, layout)


def scale_rows(plan: "Plan") -> None:
    """`scale: features`."""
    names = [name for _, _, name in plan.columns()]
    kinds = [(feature.bits, feature.power, feature.floor) for _, feature, _ in plan.columns()]
    build(plan, plan.rows, names, kinds)
