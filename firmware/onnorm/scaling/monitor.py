"""The drift monitor: slow averages of frozen scores, against limits from the healthy data.

The averages see scores limited to +-4, so wide limits are out of their reach. A second test
therefore counts gross values: those that score +-16 and deviate by more than `max_deviation`.
Such deviations are compared as sizes: (exponent << 4) + the top 5 bits of the mantissa, so that
16 more is twice as far.
"""

from .._viper import const, micropython, ptr32

KINDS = ("back to normal", "quieter", "noisier", "shifted down", "shifted up", "stuck")
LIMITS = 8  # words for each column: level, shift, low, high; and what training keeps
TRAINING = const(0x3FFFFFFF)  # updates of training that never run out

_LOW = const(0x3FFFFFFF)
_HALF = const(0x20000000)
_QUIETER = const(1)
_NOISIER = const(2)
_DOWN = const(3)
_UP = const(4)
_STUCK = const(5)
FARTHEST = const(5)  # of LIMITS: the farthest mean in training, plus max_deviation's size << 16
_DOUBLE = const(16)  # in sizes
_GROSS = const(32)  # one gross value adds this to the tally, and every look takes 1 away


@micropython.viper
def note_sizes(_: int, __: int, now: ptr32, setup: ptr32, ___, table: ptr32, sizes: ptr32, ____):
    """Keep the size of each deviation in `table`, before its score takes its place."""
    for cell in range(now[setup[0]] * setup[1]):
        sizes[cell] = ((table[cell] >> 16 & 63) << 4) + (table[cell] >> 10 & 31)


@micropython.viper
def _train_deviation(tally: int, full: int, size: int, limits: ptr32, at: int) -> int:
    """The next tally. Where deviations stay over half of max_deviation, it becomes 3 times them."""
    if size + _DOUBLE > limits[at + FARTHEST] >> 16:
        tally += _GROSS
    if 2 * tally < full:
        return tally
    limits[at + FARTHEST] = limits[at + FARTHEST] & 65535 | size + 3 * _DOUBLE // 2 << 16
    return 0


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
        if mean > limits[at + FARTHEST] & 65535:
            limits[at + FARTHEST] = limits[at + FARTHEST] >> 16 << 16 | mean
        var >>= 14
        if 65536 - var > limits[at + 6]:
            limits[at + 6] = 65536 - var
        if var > limits[at + 7]:
            limits[at + 7] = var
    level = limits[at + 4] + 8192 >> 14
    limits[at] = level
    limit = limits[at + FARTHEST] & 65535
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
def _judge(mean: int, var: int, limits: ptr32, at: int, side: int, kind: int) -> int:
    """The place in KINDS that the averages call for; `kind` while they are between two.

    `side` is 1 or -1 while scores stay well above or below 0.
    """
    reach = limits[at + 1] << 16
    low = limits[at + 2] << 14
    high = limits[at + 3] << 14
    far = mean ^ mean >> 31
    shifted = _UP if mean > 0 else _DOWN
    if far > reach:
        return shifted
    if var > high:
        # A step widens the variance before it has moved the mean, so wait while it may be one.
        if not side:
            return _NOISIER
        return shifted if side * mean > reach >> 1 and not kind else kind
    if var < low:
        return _QUIETER
    if far < reach - (reach >> 2) and var >= low + (low >> 2) and var < high - (high >> 2):
        return 0
    return kind


@micropython.viper
def _name_gross(mean: int, z: int, per_row: int) -> int:
    """Gross rows are a shift to their side. Gross samples are one if the mean has moved by 1/4."""
    if per_row:
        return _UP if z > 0 else _DOWN
    return _UP if mean > 1 << 24 else _DOWN if 0 - mean > 1 << 24 else _NOISIER


@micropython.viper
def _follow(kind: int, found: int, stuck: int) -> int:
    """The kind after `kind`. An alarm may grow graver, change sides or end."""
    if not found:
        return 0
    if stuck:
        return _STUCK
    return found if found > kind or found + kind == _DOWN + _UP else kind


@micropython.viper
def monitor(z: int, var: int, now: ptr32, setup_, state: ptr32, scores: ptr32, status: ptr32, more):
    """Follow the mean (Q26) and variance (Q24) of each column's scores, limited to +-4.

    `setup` is which of `now` counts the rows, their width, the first column, frames to a row,
    the averages' memory as a shift, the least limits, and the updates between two looks at the
    averages, as a shift. State for each column: the mean, the variance less its healthy level
    (both modulo 2**30), the last score plus the tally of gross values << 16, and how long that
    score has stood; and last, updates since a look.
    `training` is how many updates of it are left, and how many are done.
    """
    setup = ptr32(setup_)
    limits = ptr32(more[0])
    alarms = ptr32(more[1])
    training = ptr32(more[2])
    sizes = ptr32(more[3])
    width = setup[1]
    memory = setup[4]
    period = (1 << setup[7]) - 1
    full = _GROSS << memory - setup[7] - 2  # gross values for a quarter of the memory
    column = setup[2]
    ticks = 4 * (width - column)
    at = left = done = tick = span = 0
    while at - ticks:
        mean = (state[at] ^ _HALF) - _HALF
        var = (state[at + 1] ^ _HALF) - _HALF + (limits[2 * at] << 14)
        last = state[at + 2] & 65535
        tally = state[at + 2] >> 16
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
            before = last - 16384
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
            if tally and not tick:
                tally -= 1
            if left:
                if not tick:
                    tally = int(_train_deviation(tally, full, sizes[cell], more[0], 2 * at))
                left -= 1 if left - TRAINING else 0
                if not (tick and left and done >> setup[7]):
                    _train(mean, var, more[0], 2 * at, span, setup_)
                if not left:  # watch as a pipeline that was given these constants would
                    mean = tally = 0
                    var = limits[2 * at] << 14
                    shift = memory
            elif not tick:
                at_limit = 0 if last & 32767 else 1
                z = last - 16384
                side = 1 if z > 1024 and before > 0 else -1 if z < -1024 and before < 0 else 0
                kind = alarms[at >> 1]
                found = int(_judge(mean, var, more[0], 2 * at, side, kind))
                if at_limit and sizes[cell] >= limits[2 * at + FARTHEST] >> 16:
                    tally += _GROSS
                    if tally >= full:
                        tally = full
                        if kind < _NOISIER and found < _DOWN:
                            found = int(_name_gross(mean, z, setup[0]))
                if not found and 2 * tally > full:
                    found = kind
                # A score at +-16 only seems stuck.
                z = int(_follow(kind, found, 0 if at_limit else stood >> memory - 3))
                if z - alarms[at >> 1]:
                    alarms[at >> 1] = z
                    z = now[13 + (setup[0] >> 1)] + (cell - column) // width * setup[3]
                    alarms[(at >> 1) + 1] = z & _LOW
                    status[0] = status[0] + 1 & _LOW
            cell += width
        state[at] = mean & _LOW
        state[at + 1] = var - (limits[2 * at] << 14) & _LOW
        state[at + 2] = tally << 16 | last
        state[at + 3] = stood
        at += 4
        column += 1
    state[ticks] = tick
    if training[0]:
        at = 1
        training[0] = left
        training[at] = done
        status[at] = left if left < TRAINING else 0
