"""The drift monitor: slow averages of frozen scores, against limits from the healthy data."""

from .._viper import const, micropython, ptr32
from ..engine.context import ALARM_CHANGES, LEFT_TO_LEARN, update_count, update_frame
from ..fixedpoint.arithmetic import bit_length, int30, least
from ..fixedpoint.buffers import store
from .limits import (
    DOWN,
    LIMITS,
    NOISIER,
    STUCK,
    UP,
    allow,
    begin,
    beyond,
    judge,
    level,
    note,
    over_half,
    set_limits,
)

KINDS = ("back to normal", "quieter", "noisier", "shifted down", "shifted up", "stuck")
TRAINING = const(0x3FFFFFFF)  # updates of training that never run out

# The words of `params`
_PER_ROW = const(0)
_WIDTH = const(1)
_COLUMNS = const(2)
_MEMORY = const(3)  # the averages span 2**this updates
_LOOK = const(4)  # and are looked at every 2**this
_LEAST_SHIFT = const(5)
_LEAST_RATIO = const(6)
# A column's state. After the last column come the updates since a look.
_MEAN = const(0)  # Q26, modulo 2**30
_VARIANCE = const(1)  # Q24, less its healthy level, modulo 2**30
_LAST = const(2)  # the last score plus 16, and the tally of gross values << 16
_STOOD = const(3)  # updates for which that score has stood
_WORDS = const(4)
# `training`
_LEFT = const(0)
_DONE = const(1)
# A column's alarm
_KIND = const(0)
_SINCE = const(1)

_MASK = const(0x3FFFFFFF)
_LIMIT = const(16384)  # a score of 16
_GROSS = const(32)  # one gross value adds this to the tally, and every look takes 1 away


@micropython.viper
def _average(
    state: ptr32,
    limits: ptr32,
    scores: ptr32,
    column: int,
    cell: int,
    width: int,
    count: int,
    shift: int,
) -> int:
    """Follow the mean and variance of scores limited to +-4. Returns the score before the last."""
    at, healthy = column * _WORDS, int(level(limits, column * int(LIMITS)))
    mean, variance = int(int30(state[at + _MEAN])), int(int30(state[at + _VARIANCE])) + healthy
    last, stood, before = (state[at + _LAST] & 65535) - _LIMIT, state[at + _STOOD], 0
    for _ in range(count):
        before, last = last, (scores[cell] + _LIMIT & 65535) - _LIMIT
        stood = stood + 1 if last == before else 0
        z = 4096 if last > 4096 else -4096 if last < -4096 else last
        mean += (z << 16) - mean >> shift
        variance += ((z - (mean >> 16)) * (z - (mean >> 16)) << 4) - variance >> shift
        cell += width
    state[at + _MEAN], state[at + _VARIANCE] = mean & _MASK, variance - healthy & _MASK
    state[at + _LAST] = state[at + _LAST] >> 16 << 16 | last + _LIMIT
    state[at + _STOOD] = int(least(stood, 65536))
    return before


@micropython.viper
def _tally(state: ptr32, at: int) -> int:
    return state[at + _LAST] >> 16


@micropython.viper
def _set_tally(state: ptr32, at: int, tally: int):
    state[at + _LAST] = tally << 16 | state[at + _LAST] & 65535


@micropython.viper
def _fade(state: ptr32, at: int):
    if int(_tally(state, at)):
        _set_tally(state, at, int(_tally(state, at)) - 1)


@micropython.viper
def _full_tally(params: ptr32) -> int:
    """That of gross values for a quarter of the memory."""
    return _GROSS << params[_MEMORY] - params[_LOOK] - 2


@micropython.viper
def _train_deviation(params: ptr32, state: ptr32, limits: ptr32, column: int, deviation: int):
    """Where deviations stay over half of max_deviation, raise it."""
    at, own = column * _WORDS, column * int(LIMITS)
    tally = int(_tally(state, at)) + _GROSS * int(over_half(limits, own, deviation))
    if 2 * tally >= int(_full_tally(params)):
        allow(limits, own, deviation)
        tally = 0
    _set_tally(state, at, tally)


@micropython.viper
def _train(params: ptr32, state: ptr32, limits: ptr32, column: int, span: int, left: int):
    """Set a column's limits by its averages after about 2**span updates."""
    at, own = column * _WORDS, column * int(LIMITS)
    variance = int(int30(state[at + _VARIANCE])) + int(level(limits, own))
    if span < params[_MEMORY]:
        begin(limits, own, variance)
    else:
        note(limits, own, int30(state[at + _MEAN]), variance, span - params[_LOOK])
    set_limits(limits, own, params[_LEAST_SHIFT], params[_LEAST_RATIO])
    state[at + _VARIANCE] = variance - int(level(limits, own)) & _MASK
    if not left:  # watch as a pipeline that was given these constants would
        state[at + _MEAN] = state[at + _VARIANCE] = 0
        _set_tally(state, at, 0)


@micropython.viper
def _name_gross(mean: int, z: int, per_row: int) -> int:
    """Gross rows are a shift to their side. Gross samples are one if the mean has moved by 1/4."""
    if not per_row and -1 << 24 <= mean <= 1 << 24:
        return int(NOISIER)
    return int(UP) if (z if per_row else mean) > 0 else int(DOWN)


@micropython.viper
def _look(
    params: ptr32, state: ptr32, limits: ptr32, column: int, before: int, deviation: int, kind: int
) -> int:
    """The kind of alarm after `kind`. An alarm may grow graver, change sides or end."""
    at, own, full = column * _WORDS, column * int(LIMITS), int(_full_tally(params))
    z, mean = (state[at + _LAST] & 65535) - _LIMIT, int(int30(state[at + _MEAN]))
    variance = int(int30(state[at + _VARIANCE])) + int(level(limits, own))
    side = 1 if z > 1024 and before > 0 else -1 if z < -1024 and before < 0 else 0
    found = int(judge(limits, own, mean, variance, side, kind))
    if not -_LIMIT < z < _LIMIT and int(beyond(limits, own, deviation)) >= 0:
        _set_tally(state, at, least(int(_tally(state, at)) + _GROSS, full))
        if int(_tally(state, at)) == full and kind < int(NOISIER) and found < int(DOWN):
            found = int(_name_gross(mean, z, params[_PER_ROW]))
    if not found and 2 * int(_tally(state, at)) > full:
        found = kind
    if not found:
        return 0
    if -_LIMIT < z < _LIMIT and state[at + _STOOD] >> params[_MEMORY] - 3:  # at 16 it only seems so
        return int(STUCK)
    return found if found > kind or found + kind == int(DOWN) + int(UP) else kind


@micropython.viper
def _count_down(training: ptr32, status: ptr32) -> int:
    """One update of training. Returns log2 of how many there have been."""
    if training[_LEFT] != TRAINING:
        training[_LEFT] -= 1
    store(training, _DONE, least(training[_DONE] + 1, 1 << 20))
    store(status, LEFT_TO_LEARN, training[_LEFT] if training[_LEFT] < TRAINING else 0)
    return int(bit_length(training[_DONE])) - 1


@micropython.viper
def _announce(alarms: ptr32, status: ptr32, column: int, kind: int, frame: int):
    if kind != alarms[2 * column + _KIND]:
        alarms[2 * column + _KIND], alarms[2 * column + _SINCE] = kind, frame
        store(status, ALARM_CHANGES, status[int(ALARM_CHANGES)] + 1 & _MASK)


@micropython.viper
def monitor(
    ctx: ptr32,
    params: ptr32,
    state: ptr32,
    limits: ptr32,
    training: ptr32,
    alarms: ptr32,
    scores: ptr32,
    deviations: ptr32,
    status: ptr32,
):
    """Takes the updates from one look to the next at once; in training, one by one."""
    per_row, width, period = params[_PER_ROW], params[_WIDTH], 1 << params[_LOOK]
    count, since, update = int(update_count(ctx, per_row)), params[_COLUMNS] * _WORDS, 0
    while update < count:
        learning, span = training[_LEFT], params[_MEMORY]
        run = 1 if learning else int(least(period - state[since], count - update))
        if learning:  # until their memory is full, the averages are close to plain ones
            span = int(_count_down(training, status))
        state[since] = state[since] + run & period - 1
        shift, last = int(least(span, params[_MEMORY])), update + run - 1
        for column in range(params[_COLUMNS]):
            first = 2 * per_row + column
            cell = update * width + first
            before = int(_average(state, limits, scores, column, cell, width, run, shift))
            if not state[since]:
                _fade(state, column * _WORDS)
                deviation, kind = deviations[last * width + first], alarms[2 * column + _KIND]
                if learning:
                    _train_deviation(params, state, limits, column, deviation)
                else:
                    found = int(_look(params, state, limits, column, before, deviation, kind))
                    _announce(alarms, status, column, found, update_frame(ctx, per_row, last))
            if learning and not (state[since] and training[_LEFT] and span >= params[_LOOK]):
                _train(params, state, limits, column, span, training[_LEFT])
        update += run
