"""`mean`, `var`, `std` and `rms`, from exact running sums; and the moments that others share."""

from .._viper import const, micropython, ptr16, ptr32
from ..fixedpoint.buffers import i32_zeros
from ..fixedpoint.sqrt import root
from . import columns_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan
    from . import Feature

_LOW = const(0x3FFFFFFF)
_NEED_STD = ("var", "std", "rms", "skew", "kurtosis", "crest")


@micropython.viper
def _deviation(high: int, low: int, rest: int, window: int) -> int:
    """The standard deviation in Q14, right to 1 part in 2**13.

    The squared deviations from the rounded mean sum to high * 2**15 + low, with 0 <= low < 2**15,
    and the deviations themselves to `rest`.
    """
    rest *= rest
    whole = rest // window
    low -= whole
    high += low >> 15
    low &= 32767
    if high >> 3:
        shift = 15
        while shift and not high >> 29:
            shift -= 1
            high = high << 1 | low >> shift & 1
    else:
        high = ((high << 15 | low) << 12) - (rest - whole * window << 12) // window
        shift = -12
    while high and not high >> 26:
        high <<= 4
        shift -= 4
    if shift & 1:
        high >>= 1
        shift += 1
    return int(root(high // window, 14 + (shift >> 1)))


@micropython.viper
def _sums(
    left: int,
    total: int,
    now: ptr32,
    setup: ptr32,
    state: ptr32,
    history: ptr16,
    rows: ptr32,
    moments: ptr32,
):
    """Add the samples that entered, take away those that left, and finish each row.

    State for each signal: the sum in offset binary, below 2**28, and the sum of signed squares,
    below 2**43, as two words of base 2**30. Both are exact, so nothing drifts.
    """
    window = now[6]
    row = 0
    while row < now[2]:
        signal = 0
        while signal < now[4]:
            at = signal * 3
            stop = now[5] * signal + now[3] + row * now[7] + window
            length = window
            sum_ = high = low = 0
            if now[8] and row | now[12]:
                length = now[8]
                sum_ = state[at]
                high = state[at + 1]
                low = state[at + 2]
            sign = 1
            while True:
                left = length
                total = 0
                if setup[4]:
                    squares = 0
                    while left:
                        value = history[stop - left] - 32768
                        total += value
                        squares += value * value
                        if squares >> 30:
                            squares &= _LOW
                            high += sign
                        left -= 1
                    total += length << 15
                    low += sign * squares
                    high += low >> 30
                    low &= _LOW
                else:
                    while left:
                        total += history[stop - left]
                        left -= 1
                sum_ += sign * total
                if sign < 0 or length == window:
                    break
                sign = -1
                stop -= window
            state[at] = sum_
            state[at + 1] = high
            state[at + 2] = low

            mean = (sum_ + (window >> 1)) // window
            rest = sum_ - mean * window
            fine = (mean << 14) + ((rest << 14) + (window >> 1)) // window
            std = 0
            if setup[4]:
                mean -= 32768
                total = mean * window + 2 * rest  # squares about m: less m * (2 * sum - m * window)
                high = (high << 15) + (low >> 15) - mean * (total >> 15)
                low = (low & 32767) - mean * (total & 32767)
                std = int(_deviation(high + (low >> 15), low & 32767, rest, window))
            at = 3 * (row * now[4] + signal)
            moments[at] = sum_
            moments[at + 1] = fine
            moments[at + 2] = std

            at = row * now[9] + signal * now[10]
            mean = (fine + 32 >> 6) - ((now[11] >> signal & 1) << 23)
            std = std + 32 >> 6
            if setup[0]:
                rows[at + setup[0]] = mean
            if setup[1]:
                rows[at + setup[1]] = std  # var, whose word is its square root
            if setup[2]:
                rows[at + setup[2]] = std
            if setup[3]:
                left = 0
                while (mean ^ mean >> 31 | std) >> 14:
                    mean >>= 1
                    std >>= 1
                    left += 1
                rows[at + setup[3]] = int(root(mean * mean + std * std, left))
            signal += 1
        row += 1


def moments(plan: "Plan") -> "array[int]":
    """Shared: each row's and signal's sum, Q14 mean (both offset binary) and Q14 std.

    The std is 0 unless a feature needs it.
    """
    signals = len(plan.signals)
    found = i32_zeros(3 * signals * plan.most_rows)
    setup = columns_of(plan.features, "mean", "var", "std", "rms")
    setup.append(any(columns_of(plan.features, *_NEED_STD)))
    state = plan.state(plan.window_state, 3 * signals)
    plan.step(_sums, setup, state, plan.history, plan.rows, found)
    return found


def build(plan: "Plan", features: "list[Feature]") -> None:
    plan.shared(moments)
