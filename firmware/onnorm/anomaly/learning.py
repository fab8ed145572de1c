"""Finds the operating states in one pass over the rows.

A row counts only while the level is steady, so starts and stops neither become states nor widen
them. It joins the nearest state, or begins one if that is too far. A state is kept if it once
lasted, or if it holds a twentieth of the rows. States that were known before never move.
"""

from .._viper import const, micropython, ptr32
from ..engine.context import LEFT_TO_LEARN, row_count
from ..fixedpoint.arithmetic import absolute, excess_bits, greatest, least
from ..fixedpoint.buffers import clear, store
from ..fixedpoint.sqrt import root
from .states import FLOOR, SLOTS, add_square, level_of, nearest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

# params
_COLUMNS = const(0)
_KNOWN = const(1)  # the distance within which a known state has nothing to learn from a row
_JOIN = const(2)  # the distance within which a row joins a state
_TWINS = const(3)  # the distance within which two states merge
_LASTING = const(4)  # rows in a stay that makes a state
_FAST_SPAN = const(5)  # rows in the two averages of the level
_SLOW_SPAN = const(6)

# learner
_TAKEN = const(0)  # rows that the states hold or explain
_LEVEL = const(1)  # of the last row, in Q12
_JITTER = const(2)  # the mean step of the level, in Q20
_FAST = const(3)  # averages of the level, in Q20
_SLOW = const(4)
_ROWS = const(5)  # for each state; 0 if it was known before
_STAY = const(17)  # for each state: rows in it less rows elsewhere, until it has lasted
WORDS = const(29)  # and then two for each column:
_LOG = const(0)  # of the last row
_NOISE = const(1)  # half the mean squared step from row to row, in Q24

_JUMP = const(629146)  # 0.6 octave, in Q20: a knock, or a switch to another state
_TREND = const(62915)  # 0.06 octave between the averages: a start or a stop
_FIRST_NOISE = const(671089)  # (0.2 octave)**2, in Q24
_WIDEST = const(1 << 28)  # variance: (4 octaves)**2
_NEVER = const(0x3FFFFFFF)


@micropython.viper
def _limited(deviation: int) -> int:
    """To 4 octaves, in Q12, so that a square fits."""
    return int(greatest(least(deviation, 16384), -16384))


@micropython.viper
def _toward(average: int, value: int, span: int) -> int:
    """average + (value - average) / span, rounded."""
    return average + (value - average + (span >> 1)) // span


@micropython.viper
def _steady(params: ptr32, learner: ptr32, level: int) -> int:
    """Follow the level. 1 if it neither jumps nor trends by more than its jitter explains."""
    step = int(absolute(level - learner[_LEVEL])) << 8
    step = int(least(step, 4 * learner[_JITTER] + _TREND))
    jitter = int(_toward(learner[_JITTER], step, 32))
    store(learner, _JITTER, jitter)
    store(learner, _LEVEL, level)
    fast = slow = level << 8
    steady = 0
    if int(absolute(fast - learner[_FAST])) <= int(greatest(_JUMP, 3 * jitter)):
        fast = int(_toward(learner[_FAST], fast, params[_FAST_SPAN]))
        slow = int(_toward(learner[_SLOW], slow, params[_SLOW_SPAN]))
        steady = 1 if int(absolute(fast - slow)) <= int(greatest(_TREND, jitter)) else 0
    store(learner, _FAST, fast)
    store(learner, _SLOW, slow)
    return steady


@micropython.viper
def _follow_noise(learner: ptr32, logs: ptr32, at: int, count: int, steady: int):
    """Each column's noise, which a new state takes for its variance. A knock hardly moves it."""
    for column in range(count):
        mine = WORDS + 2 * column
        noise = learner[mine + _NOISE] if learner[_TAKEN] else _FIRST_NOISE
        if steady and learner[mine + _LOG]:
            step = int(_limited(logs[at + column] - learner[mine + _LOG]))
            noise = int(
                _toward(noise, least(step * step >> 1, 4 * noise + (_FIRST_NOISE >> 2)), 16)
            )
        learner[mine + _NOISE] = noise
        learner[mine + _LOG] = logs[at + column]


@micropython.viper
def _join(
    learner: ptr32, means: ptr32, variances: ptr32, state: int, logs: ptr32, at: int, count: int
):
    """Welford's update, in which the first variance weighs as 5 rows.

    Beyond 2**12 rows, every 2**k-th stands for 2**k, so that rounding never stalls a mean.
    """
    learner[_ROWS + state] += 1
    rows = learner[_ROWS + state]
    skipped = int(excess_bits(rows, 12))
    if rows & (1 << skipped) - 1:
        return
    rows >>= skipped
    for column in range(count):
        word, log = state * count + column, logs[at + column]
        before = int(_limited(log - (means[word] >> 8)))
        means[word] = int(_toward(means[word], log << 8, rows))
        square = before * int(_limited(log - (means[word] >> 8))) + int(FLOOR)
        variances[word] = int(_toward(variances[word], square, rows + 4))


@micropython.viper
def _separation(means: ptr32, variances: ptr32, one: int, other: int, count: int) -> int:
    """The distance between two states, by the narrower in each column."""
    total = 0
    for column in range(count):
        first, second = one * count + column, other * count + column
        narrower = int(least(variances[first], variances[second]))
        total = int(add_square(total, means[first] - means[second] >> 8, narrower))
    return total


@micropython.viper
def _merge(learner: ptr32, means: ptr32, variances: ptr32, kept: int, gone: int, count: int):
    """Pool two states by their rows, or equally if one was known before. Frees `gone`."""
    rows = 0
    share = 32  # of `gone`, in Q6
    if learner[_ROWS + kept] and learner[_ROWS + gone]:
        rows = learner[_ROWS + kept] + learner[_ROWS + gone]
        share = (learner[_ROWS + gone] << 7) // rows + 1 >> 1
    for column in range(count):
        first, second = kept * count + column, gone * count + column
        apart = means[second] - means[first] >> 6
        means[first] += apart * share
        apart = int(_limited(apart >> 2))
        pooled = variances[first] + (variances[second] - variances[first] + 32 >> 6) * share
        pooled += (apart * apart >> 12) * share * (64 - share)
        variances[first] = int(greatest(least(pooled, _WIDEST), FLOOR))
    learner[_ROWS + kept] = rows
    learner[_STAY + kept] += learner[_STAY + gone]
    variances[gone * count] = 0


@micropython.viper
def _passing(params: ptr32, learner: ptr32, state: int) -> int:
    """1 if a state is new, and has not lasted yet."""
    return 1 if learner[_ROWS + state] and learner[_STAY + state] < params[_LASTING] else 0


@micropython.viper
def _free_slot(params: ptr32, learner: ptr32, means: ptr32, variances: ptr32) -> int:
    """A free slot; else that of the smallest of several passing states; else merge the closest."""
    count, passing, smallest = params[_COLUMNS], 0, 0
    for state in range(int(SLOTS)):
        if not variances[state * count]:
            return state
        if int(_passing(params, learner, state)):
            if not passing or learner[_ROWS + state] < learner[_ROWS + smallest]:
                smallest = state
            passing += 1
    if passing > 1:
        store(learner, _TAKEN, learner[_TAKEN] - learner[_ROWS + smallest])
        return smallest
    closest = _NEVER
    kept = gone = 0
    for other in range(int(SLOTS)):
        for one in range(other):
            if not int(_passing(params, learner, one)) | int(_passing(params, learner, other)):
                apart = int(_separation(means, variances, one, other, count))
                if apart < closest:
                    closest, kept, gone = apart, one, other
    _merge(learner, means, variances, kept, gone, count)
    return gone


@micropython.viper
def _begin(learner: ptr32, means: ptr32, variances: ptr32, state: int, count: int):
    """A state of the last row alone."""
    learner[_ROWS + state] = 1
    learner[_STAY + state] = 0
    for column in range(count):
        means[state * count + column] = learner[WORDS + 2 * column + _LOG] << 8
        variances[state * count + column] = learner[WORDS + 2 * column + _NOISE] + int(FLOOR)


@micropython.viper
def _settle(params: ptr32, learner: ptr32, means: ptr32, variances: ptr32, state: int):
    """Count a row's stay in `state`. Every eighth row, take in a state that has become its twin."""
    count = params[_COLUMNS]
    for other in range(int(SLOTS)):
        stay = learner[_STAY + other]
        if stay < params[_LASTING]:
            learner[_STAY + other] = stay + 1 if other == state else int(greatest(stay - 1, 0))
    if not learner[_ROWS + state] & 7:
        for other in range(int(SLOTS)):
            if other != state and variances[other * count] and learner[_ROWS + other]:
                if int(_separation(means, variances, state, other, count)) < params[_TWINS]:
                    _merge(learner, means, variances, state, other, count)


@micropython.viper
def _rank(
    params: ptr32, learner: ptr32, means: ptr32, variances: ptr32, strengths: ptr32, state: int
) -> int:
    """Known states come first, as they were; then those to keep, the quietest first."""
    count = params[_COLUMNS]
    if not variances[state * count]:
        return _NEVER
    return int(level_of(means, state * count, strengths, count)) if learner[_ROWS + state] else 0


@micropython.viper
def _exchange(words: ptr32, one: int, other: int, count: int):
    for index in range(count):
        word = words[one + index]
        words[one + index] = words[other + index]
        words[other + index] = word


@micropython.viper
def _finish(params: ptr32, learner: ptr32, means: ptr32, variances: ptr32, strengths: ptr32):
    """Drop what only passed, round the rest to what a baseline holds, and number them from 0.

    A state of few rows is widened, since its statistics are themselves uncertain.
    """
    count = params[_COLUMNS]
    for state in range(int(SLOTS)):
        first, rows = state * count, learner[_ROWS + state]
        if int(_passing(params, learner, state)) and 20 * rows < learner[_TAKEN]:
            variances[first] = 0
        for word in range(first, first + count if variances[first] else first):
            widened = variances[word] + (4 * (variances[word] // (rows + 3)) if rows else 0)
            spread = int(root(least(widened, _WIDEST), 0))
            variances[word] = spread * spread
            means[word] = means[word] + 128 & -256
    for end in range(int(SLOTS) - 1, 0, -1):  # a bubble sort, which keeps equals in order
        highest = 0
        for state in range(end + 1):
            rank = int(_rank(params, learner, means, variances, strengths, state))
            if rank >= highest:
                highest = rank
            else:
                _exchange(means, state * count - count, state * count, count)
                _exchange(variances, state * count - count, state * count, count)
                _exchange(learner, _ROWS + state - 1, _ROWS + state, 1)
    clear(learner, WORDS + 2 * count)


@micropython.viper
def learn(
    ctx: ptr32,
    params: ptr32,
    learner: ptr32,
    means: ptr32,
    variances: ptr32,
    strengths: ptr32,
    logs: ptr32,
    levels: ptr32,
    status: ptr32,
):
    """Learn from rows while `status` has some left. Each leaves its state's number as its level."""
    count = params[_COLUMNS]
    for row in range(int(least(row_count(ctx), status[int(LEFT_TO_LEARN)]))):
        at, left = row * count, status[int(LEFT_TO_LEARN)] - 1
        found = int(nearest(logs, at, means, variances, strengths, count, 0))
        state = found & 15
        steady = int(_steady(params, learner, levels[row]))
        _follow_noise(learner, logs, at, count, steady)
        if steady or not left | learner[_TAKEN]:
            store(learner, _TAKEN, learner[_TAKEN] + 1)
            if found > (params[_JOIN] if learner[_ROWS + state] else params[_KNOWN]):
                state = int(_free_slot(params, learner, means, variances))
                _begin(learner, means, variances, state, count)
            elif learner[_ROWS + state]:
                _join(learner, means, variances, state, logs, at, count)
            if learner[_ROWS + state]:
                _settle(params, learner, means, variances, state)
        levels[row] = state
        store(status, LEFT_TO_LEARN, left)
        if not left:
            _finish(params, learner, means, variances, strengths)


def abandon(learner: "array[int]", variances: "array[int]") -> None:
    """Drop the states that are not finished."""
    for state in range(SLOTS):
        if learner[_ROWS + state]:
            variances[state * len(variances) // SLOTS] = 0
    clear(learner, len(learner))
