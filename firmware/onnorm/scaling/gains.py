"""The gain k = 1/W of each update, where W <- (1 - alpha) * W + 1.

A gain is one word, for k = mantissa / 2**shift with 2**14 <= mantissa <= 2**15. The word 0 stops
the updates. A schedule lists one for each of a call's updates while k still falls, and last the
steady one, which serves all the rest.
"""

from .._viper import const, micropython, ptr32
from ..engine.context import update_count
from ..fixedpoint.arithmetic import least
from ..fixedpoint.buffers import store

FIRST_GAIN = const(0xF8000)  # k = 1
# The words of a schedule
_LENGTH = const(0)
PER_ROW = const(1)  # 1 if it has a gain for each row, 0 if for each frame
FALLING = const(2)  # how many of the stream's updates have a falling gain
STEADY = const(3)
LIST = const(4)
# State
_DONE = const(0)
_WEIGHT = const(1)  # W is _WEIGHT * 2**(_EXPONENT - 29), with _WEIGHT in [2**29, 2**30)
_EXPONENT = const(2)


@micropython.viper
def gain_mantissa(gain: int) -> int:
    return gain & 65535


@micropython.viper
def gain_shift(gain: int) -> int:
    return gain >> 16


@micropython.viper
def gain_count(gains: ptr32) -> int:
    """From the last of so many updates on, the gain is steady."""
    return gains[_LENGTH]


@micropython.viper
def gain_of(gains: ptr32, update: int) -> int:
    return gains[LIST + int(least(update, gains[_LENGTH] - 1))]


@micropython.viper
def same_shift(gains: ptr32, begin: int, end: int) -> int:
    """The first update after `begin` whose gain has another shift, or else `end`."""
    for update in range(begin + 1, int(least(end, gains[_LENGTH]))):
        if int(gain_shift(gains[LIST + update])) != int(gain_shift(gains[LIST + begin])):
            return update
    return end


@micropython.viper
def schedule_gains(ctx: ptr32, state: ptr32, gains: ptr32):
    """Write the gains for this call. Each is right to 1 part in 10**4."""
    steady, updates = gains[STEADY], int(update_count(ctx, gains[PER_ROW]))
    count = int(least(updates, gains[FALLING] - state[_DONE]))
    weight, exponent = state[_WEIGHT], state[_EXPONENT]
    for update in range(count):
        if steady:
            lost = (weight >> 15) * int(gain_mantissa(steady)) >> int(gain_shift(steady)) - 16
            weight -= lost + 1 >> 1
        weight += 1 << 29 >> exponent
        if weight >> 30:
            weight >>= 1
            exponent += 1
        gains[LIST + update] = 0x3FFFFFFF // (weight >> 14) + 1 | exponent + 15 << 16
    gains[LIST + count], gains[_LENGTH] = steady, count + 1
    state[_DONE] += count
    store(state, _WEIGHT, weight)
    store(state, _EXPONENT, exponent)
