"""The drift monitor: slow averages of frozen scores, against limits from the healthy data."""

from .._viper import const, micropython, ptr32

KINDS = ("back to normal", "quieter", "noisier", "shifted down", "shifted up", "stuck")
LIMITS = 8  # words for each column: level, shift, low, high; and what training keeps
TRAINING = const(0x3FFFFFFF)  # updates of training that never run out

_LOW = const(0x3FFFFFFF)
_HALF = const(0x20000000)


@micropython.viper
def _limits(limits: ptr32, at: int, least_shift: int, least_ratio: int):
    """Set a column's limits from what training saw. All are Q10, as is `least_shift`.

    The mean may go twice as far as it did, but only halfway on to 4, which it could never pass;
    the variance, the square of the ratio that it did, or `least_ratio`.
    """
    level = limits[at + 4] + 8192 >> 14
    limits[at + 0] = level
    limit = limits[at + 5]
    limit = 2 * limit if 3 * limit < 4096 else limit + 4096 >> 1
    limits[at + 1] = limit if limit > least_shift else least_shift
    lowest = 65536 - limits[at + 6]
    lowest = lowest * lowest // (level + 1) if lowest < level else level
    limit = level // least_ratio
    limits[at + 2] = 0 if level < 32 else lowest if lowest < limit else limit
    highest = (limits[at + 7] >> 1) * limits[at + 7] // (level + 1)
    highest = 2 * highest if highest < 16384 else 32767
    limit = level * least_ratio if level > 512 else 512 * least_ratio
    limits[at + 3] = highest if highest > limit else limit if limit < 32767 else 32767


@micropython.viper
def monitor(
    z: int, var: int, now: ptr32, setup: ptr32, state: ptr32, scores: ptr32, status: ptr32, more
):
    """Follow the mean (Q26) and variance (Q24) of each column's scores, limited to +-4.

    `setup` is which of `now` counts the rows, their width, the first column, frames to a row,
    the averages' memory as a shift, and the least limits. State for each column: the mean, the
    variance less its healthy level (both modulo 2**30), the last score and how long it has stood.
    `training` is how many updates of it are left, and how many are done.
    """
    limits = ptr32(more[0])
    alarms = ptr32(more[1])
    training = ptr32(more[2])
    width = setup[1]
    count = now[setup[0]]
    memory = setup[4]
    span = 0
    column = setup[2]
    at = 0
    left = done = 0
    while column < width:
        given = 2 * at
        alarm = at >> 1
        mean = (state[at] ^ _HALF) - _HALF
        var = (state[at + 1] ^ _HALF) - _HALF + (limits[given] << 14)
        last = state[at + 2]
        stood = state[at + 3]
        left = training[0]
        done = training[1]
        reach = limits[given + 1] << 16
        low = limits[given + 2] << 14
        high = limits[given + 3] << 14
        kind = alarms[alarm]
        shift = memory
        cell = column
        end = count * width + column
        while cell - end:
            z = scores[cell] + 16384 & 65535
            cell += width
            if z - last:
                last = z
                stood = 0
            elif stood < 65536:
                stood += 1
            z -= 16384
            if z + 4096 >> 13:
                z = 4096 if z > 0 else -4096
            if left:
                done += 1 if done < 0x100000 else 0
                span = 0  # until their memory is full, the averages are close to plain ones
                while done >> span + 1:
                    span += 1
                shift = span if span < memory else memory
            mean += (z << 16) - mean >> shift
            z -= mean >> 16
            var += (z * z << 4) - var >> shift

            if left:
                left -= 1 if left < TRAINING else 0
                if span < memory:
                    limits[given + 4] = var
                else:
                    limits[given + 4] += (var - limits[given + 4] >> span - 1) + 1 >> 1
                    z = (mean ^ mean >> 31) >> 16
                    if z > limits[given + 5]:
                        limits[given + 5] = z
                    z = var >> 14
                    if 65536 - z > limits[given + 6]:
                        limits[given + 6] = 65536 - z
                    if z > limits[given + 7]:
                        limits[given + 7] = z
                if not left or cell == end:
                    _limits(more[0], given, setup[5], setup[6])
                    reach = limits[given + 1] << 16
                    low = limits[given + 2] << 14
                    high = limits[given + 3] << 14
                    shift = memory
                if not left:  # watch as a pipeline that was given these constants would
                    mean = 0
                    var = limits[given] << 14
            elif kind or (reach - mean | reach + mean | var - low | high - var) >> 31:
                found = kind
                z = mean ^ mean >> 31
                if z > reach or var < low or var > high:
                    # A step also widens the variance, so half the mean's limit names it a shift.
                    found = 2 if var > high else 1
                    if z > reach or (found == 2 and z > reach >> 1 and not kind):
                        found = 4 if mean > 0 else 3
                    if stood >> memory - 3 and last & 32767:
                        found = 5
                elif z < reach - (reach >> 2) and var >= low + (low >> 2):
                    if var < high - (high >> 2):
                        found = 0
                if found != kind and (found > kind or not found or found + kind == 7):
                    kind = found
                    alarms[alarm] = kind
                    z = ((cell - column) // width - 1) * setup[3]
                    alarms[alarm + 1] = now[13 + (setup[0] >> 1)] + z & _LOW
                    status[0] = status[0] + 1 & _LOW
        state[at] = mean & _LOW
        state[at + 1] = var - (limits[given] << 14) & _LOW
        state[at + 2] = last
        state[at + 3] = stood
        at += 4
        column += 1
    if training[0]:
        at = 1
        training[0] = left
        training[at] = done
        status[at] = left if left < TRAINING else 0
