"""The drift monitor: slow averages of frozen scores, against limits from the healthy data."""

from .._viper import const, micropython, ptr32

KINDS = ("back to normal", "quieter", "noisier", "shifted down", "shifted up", "stuck")
LIMITS = 8  # words for each column: level, shift, low, high; and what training keeps
TRAINING = const(0x3FFFFFFF)  # updates of training that never run out

_LOW = const(0x3FFFFFFF)
_HALF = const(0x20000000)


@micropython.viper
def _train(mean: int, var: int, limits: ptr32, at: int, span: int, setup: ptr32):
    """Note the averages after about 2**span updates, and set the column's limits, all in Q10.

    The mean may go twice as far as it did, but only halfway on to 4, which it could never pass.
    The variance may go to the square of the ratio that it did.
    """
    if span < setup[4]:
        limits[at + 4] = var
    else:
        limits[at + 4] += (var - limits[at + 4] >> span - setup[7] - 1) + 1 >> 1
        mean = (mean ^ mean >> 31) >> 16
        if mean > limits[at + 5]:
            limits[at + 5] = mean
        var >>= 14
        if 65536 - var > limits[at + 6]:
            limits[at + 6] = 65536 - var
        if var > limits[at + 7]:
            limits[at + 7] = var
    level = limits[at + 4] + 8192 >> 14
    limits[at] = level
    limit = limits[at + 5]
    limit = 2 * limit if 3 * limit < 4096 else limit + 4096 >> 1
    limits[at + 1] = limit if limit > setup[5] else setup[5]
    lowest = 65536 - limits[at + 6]
    lowest = lowest * lowest // (level + 1) if lowest < level else level
    limit = level // setup[6]
    limits[at + 2] = 0 if level < 32 else lowest if lowest < limit else limit
    highest = (limits[at + 7] >> 1) * limits[at + 7] // (level + 1)
    highest = 2 * highest if highest < 16384 else 32767
    limit = (level if level > 512 else 512) * setup[6]
    limits[at + 3] = highest if highest > limit else limit if limit < 32767 else 32767


@micropython.viper
def _judge(mean: int, var: int, limits: ptr32, at: int, stuck: int, kind: int) -> int:
    """The place in KINDS that follows `kind`. An alarm may grow graver, change sides or end."""
    reach = limits[at + 1] << 16
    low = limits[at + 2] << 14
    high = limits[at + 3] << 14
    far = mean ^ mean >> 31
    if far <= reach and var >= low and var <= high:
        if far < reach - (reach >> 2) and var >= low + (low >> 2) and var < high - (high >> 2):
            return 0
        return kind
    found = 2 if var > high else 1
    # A step also widens the variance, so half the mean's limit names it a shift.
    if far > reach or (found == 2 and far > reach >> 1 and not kind):
        found = 4 if mean > 0 else 3
    if stuck:
        return 5
    return found if found > kind or found + kind == 7 else kind


@micropython.viper
def monitor(z: int, var: int, now: ptr32, setup_, state: ptr32, scores: ptr32, status: ptr32, more):
    """Follow the mean (Q26) and variance (Q24) of each column's scores, limited to +-4.

    `setup` is which of `now` counts the rows, their width, the first column, frames to a row,
    the averages' memory as a shift, the least limits, and the updates between two looks at the
    averages, as a shift. State for each column: the mean, the variance less its healthy level
    (both modulo 2**30), the last score and how long it has stood; and last, updates since a look.
    `training` is how many updates of it are left, and how many are done.
    """
    setup = ptr32(setup_)
    limits = ptr32(more[0])
    alarms = ptr32(more[1])
    training = ptr32(more[2])
    width = setup[1]
    memory = setup[4]
    period = (1 << setup[7]) - 1
    column = setup[2]
    ticks = 4 * (width - column)
    at = left = done = tick = span = 0
    while at - ticks:
        mean = (state[at] ^ _HALF) - _HALF
        var = (state[at + 1] ^ _HALF) - _HALF + (limits[2 * at] << 14)
        last = state[at + 2]
        stood = state[at + 3]
        tick = state[ticks]
        left = training[0]
        done = training[1]
        shift = memory
        cell = column
        end = now[setup[0]] * width + column
        span = 0
        while cell - end:
            z = scores[cell] + 16384 & 65535
            if z - last:
                last = z
                stood = 0
            else:
                stood += 1 - (stood >> 16)
            z -= 16384
            if z + 4096 >> 13:
                z = (4096 ^ z >> 31) - (z >> 31)
            if left:  # until their memory is full, the averages are close to plain ones
                done += 1 - (done >> 20)
                while done >> span + 1:
                    span += 1
                shift = span if span < memory else memory
            mean += (z << 16) - mean >> shift
            z -= mean >> 16
            var += (z * z << 4) - var >> shift

            tick = tick + 1 & period
            if left:
                left -= 1 if left - TRAINING else 0
                if not (tick and left and done >> setup[7]):
                    _train(mean, var, more[0], 2 * at, span, setup_)
                if not left:  # watch as a pipeline that was given these constants would
                    mean = 0
                    var = limits[2 * at] << 14
                    shift = memory
            elif not tick:
                z = stood >> memory - 3 if last & 32767 else 0  # a score at +-16 only seems stuck
                z = int(_judge(mean, var, more[0], 2 * at, z, alarms[at >> 1]))
                if z - alarms[at >> 1]:
                    alarms[at >> 1] = z
                    z = now[13 + (setup[0] >> 1)] + (cell - column) // width * setup[3]
                    alarms[(at >> 1) + 1] = z & _LOW
                    status[0] = status[0] + 1 & _LOW
            cell += width
        state[at] = mean & _LOW
        state[at + 1] = var - (limits[2 * at] << 14) & _LOW
        state[at + 2] = last
        state[at + 3] = stood
        at += 4
        column += 1
    state[ticks] = tick
    if training[0]:
        at = 1
        training[0] = left
        training[at] = done
        status[at] = left if left < TRAINING else 0
