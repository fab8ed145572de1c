"""Scores each row against the states, and raises the alarm."""

from .._viper import const, micropython, ptr32
from ..engine.context import row_count, row_width, update_frame
from ..fixedpoint.arithmetic import absolute, greatest, least
from ..fixedpoint.buffers import store
from ..fixedpoint.sqrt import root
from .hold import DOWN, UP, announce, tally
from .states import SLOTS, add_square, level_of, nearest

# params
_COLUMNS = const(0)
_OUT = const(1)  # the row's word for `state`
_LIMIT = const(2)  # the root of the distance that scores 1, in Q7
_LEEWAY = const(3)  # the common gain that is forgiven
_FULL = const(4)  # the tally that raises the alarm
_SPAN = const(5)  # rows in an episode's averages
ARMED = const(6)  # 0 if the states are too uncertain for an alarm
_LOUDEST = const(7)  # the level of that state, which `score` notes for `judge`

# An episode is a run of rows over the limit. All but its tally stops when the alarm begins.
_TALLY = const(0)
_STANDING = const(1)
STATE = const(2)  # the nearest
SCORE = const(3)  # averages
_LEVEL = const(4)
_NEAR = const(5)  # the last score that was a new low
_HIGH = const(6)  # the last levels that were a new high and a new low
_LOW = const(7)
_FALLS = const(8)  # rows in which the level dropped at once
LOGS = const(9)  # each column's average

_STATE_WORD = const(0)  # of the three in a row
_SCORE_WORD = const(1)
_ALARM_WORD = const(2)
_ONE = const(1024)  # as a score
_ONE_OCTAVE = const(4096)
_MOVE = const(410)  # 0.1 octave of the level
_JUMP = const(3 * _MOVE)
_NAMED = const(9 << 6)  # a column has moved if it scores 3


@micropython.viper
def _loudest(means: ptr32, variances: ptr32, strengths: ptr32, count: int) -> int:
    level = 0
    for state in range(int(SLOTS)):
        if variances[state * count]:
            level = int(greatest(level, level_of(means, state * count, strengths, count)))
    return level


@micropython.viper
def score(
    ctx: ptr32,
    params: ptr32,
    means: ptr32,
    variances: ptr32,
    strengths: ptr32,
    logs: ptr32,
    levels: ptr32,
    rows: ptr32,
):
    """score = sqrt(distance / limit) from the nearest state, in Q10; 0 for a row just learned."""
    count = params[_COLUMNS]
    for row in range(int(row_count(ctx))):
        found = levels[row]
        if found >= int(SLOTS):
            found = int(
                nearest(logs, row * count, means, variances, strengths, count, params[_LEEWAY])
            )
        out = row * int(row_width(ctx)) + params[_OUT]
        rows[out + _STATE_WORD] = found & 15
        rows[out + _SCORE_WORD] = (int(root(found & -16, 4)) << 10) // params[_LIMIT]
        if rows[out + _SCORE_WORD] > _ONE:
            store(params, _LOUDEST, _loudest(means, variances, strengths, count))


@micropython.viper
def _average(episode: ptr32, slot: int, value: int, span: int, jump: int) -> int:
    """Move an average toward `value`; all the way at an episode's start, or if that is a `jump`."""
    step = value - episode[slot + 0]
    if episode[_TALLY] and int(absolute(step)) < jump:
        step = (step + (span >> 1)) // span
    episode[slot + 0] += step
    return episode[slot + 0]


@micropython.viper
def _in_passage(episode: ptr32, level: int, score: int, loudest: int) -> int:
    """1 while the machine is on its way: to a new high or low, or a fifth nearer to a state.

    No way leads up from the loudest state, so a fault that grows beyond it is no passage.
    """
    moved = 0
    if not episode[_TALLY] or (level > episode[_HIGH] + _MOVE and level < loudest + _MOVE):
        store(episode, _HIGH, level)
        moved = 1
    if not episode[_TALLY] or level < episode[_LOW] - _MOVE:
        store(episode, _LOW, level)
        moved = 1
    if not episode[_TALLY] or 5 * score < 4 * episode[_NEAR]:
        store(episode, _NEAR, score)
        moved = 1
    return moved


@micropython.viper
def _knocked(episode: ptr32, level: int, span: int, loudest: int) -> int:
    """1 as a knock dies away in a passage, whose high it has spoilt. Erratic faults use this up."""
    if not episode[_TALLY]:
        store(episode, _FALLS, 0)
    elif (
        level <= episode[_LEVEL] - _JUMP and episode[_LOW] < loudest and episode[_FALLS] < 2 * span
    ):
        store(episode, _FALLS, episode[_FALLS] + 1)
        store(episode, _HIGH, level)
        return 1
    return 0


@micropython.viper
def _name(episode: ptr32, means: ptr32, variances: ptr32, count: int, alarms: ptr32, frame: int):
    """Mark the columns that score 3 over the episode, or else the one that scores most."""
    first, farthest = episode[STATE] * count, 0
    for column in range(count):
        deviation = episode[LOGS + column] - (means[first + column] >> 8)
        farthest = int(greatest(farthest, add_square(0, deviation, variances[first + column])))
    for column in range(count):
        deviation = episode[LOGS + column] - (means[first + column] >> 8)
        if int(add_square(0, deviation, variances[first + column])) >= int(least(farthest, _NAMED)):
            alarms[2 * column] = int(UP) if deviation > 0 else int(DOWN)
            alarms[2 * column + 1] = frame


@micropython.viper
def _end(alarms: ptr32, count: int, frame: int):
    for column in range(count):
        if alarms[2 * column]:
            alarms[2 * column] = 0
            alarms[2 * column + 1] = frame


@micropython.viper
def judge(
    ctx: ptr32,
    params: ptr32,
    episode: ptr32,
    means: ptr32,
    variances: ptr32,
    logs: ptr32,
    levels: ptr32,
    alarms: ptr32,
    status: ptr32,
    rows: ptr32,
):
    """The alarm begins when the tally is full, and ends at 0.

    A passage takes five spans of rows off the tally, which at the usual hold time is all of it.
    """
    count, span = params[_COLUMNS], params[_SPAN]
    for row in range(int(row_count(ctx))):
        out = row * int(row_width(ctx)) + params[_OUT]
        frame, score = int(update_frame(ctx, 1, row)), rows[out + _SCORE_WORD]
        bad = 1 if score > _ONE and params[ARMED] else 0
        if bad and not episode[_STANDING]:
            for column in range(count):
                _average(episode, LOGS + column, logs[row * count + column], span, _ONE_OCTAVE)
            knocked = int(_knocked(episode, levels[row], span, params[_LOUDEST]))
            level = int(_average(episode, _LEVEL, levels[row], span, _JUMP))
            score = int(_average(episode, SCORE, score, span, score >> 1))
            if int(_in_passage(episode, level, score, params[_LOUDEST])) | knocked:
                store(episode, _TALLY, greatest(episode[_TALLY] - 10 * span, 0))
        store(episode, _TALLY, tally(episode[_TALLY], bad, params[_FULL]))
        if episode[_TALLY] == (0 if episode[_STANDING] else params[_FULL]):
            store(episode, _STANDING, bad)
            if bad:
                store(episode, STATE, rows[out + _STATE_WORD])
                _name(episode, means, variances, count, alarms, frame)
            else:
                _end(alarms, count, frame)
            announce(status)
        rows[out + _ALARM_WORD] = episode[_STANDING]
