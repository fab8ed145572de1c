"""Keeps the place in the stream: where frames go, which rows are due, and their first two words.

The clock's words are: 0 where the kept history starts, 1 frames since the next window's start,
2 that start's frame number, 3 whether a row was made since the last gap, 4 warm-up left, counted
from that start. Frame numbers are modulo 2**30, which a board holds without allocating.
"""

from ._viper import const, micropython, ptr16, ptr32

_FRAME_MASK = const(0x3FFFFFFF)


@micropython.viper
def rewind(left: int, to: int, now: ptr32, clock: ptr32, history: ptr16):
    """Move what windows still need to the front of the history."""
    kept = now[8] + clock[1]
    to = kept
    signals = now[4]
    while signals:
        origin = to + clock[0]
        left = kept
        while left:
            history[to - left] = history[origin - left]
            left -= 1
        to += now[5]
        signals -= 1
    clock[0] = 0


@micropython.viper
def advance(now: ptr32, clock: ptr32, count: int, at: int) -> int:
    """Take `count` frames: fill in `now` and return the rows due, or -1 to ask for a rewind.

    `at` is 0. Stores go by way of it since MicroPython 1.25 miscompiles constant indices on Xtensa.
    """
    start = clock[0] + now[8]
    pending = clock[1] + count
    if start + pending > now[5]:
        return -1
    now[0] = count
    now[at + 1] = start + clock[1]
    now[at + 13] = clock[2] + clock[1] & _FRAME_MASK
    rows = 0
    if pending >= now[6]:
        rows = 1
        if pending - now[6] >= now[7]:
            rows += (pending - now[6]) // now[7]
        now[at + 2] = rows
        now[at + 3] = start
        now[at + 12] = clock[3]
        now[at + 14] = clock[2] + now[6] - 1 & _FRAME_MASK
        count = rows * now[7]
        pending -= count
        clock[0] += count
        clock[at + 2] = clock[2] + count & _FRAME_MASK
        clock[at + 3] = 1
    clock[at + 1] = pending
    return rows


@micropython.viper
def stamp(left: int, frame: int, now: ptr32, setup: ptr32, clock: ptr32, _, rows: ptr32, __):
    """Write `frame` and `ready`, and blank the rows that warm-up touches."""
    width = setup[0]
    frame = now[14]
    at = 0
    cold = 4
    left = now[2]
    while left:
        rows[at] = frame
        rows[at + 1] = 1
        if clock[4]:
            word = at + width
            while word > at + 1:
                word -= 1
                rows[word] = 0
            word = clock[4] - setup[1]
            clock[cold] = word if word > 0 else 0
        at += width
        frame = frame + now[7] & _FRAME_MASK
        left -= 1


@micropython.viper
def next_frame(clock: ptr32, skip: int) -> int:
    """The number of the frame `skip` after the next one."""
    return (clock[2] + clock[1] & _FRAME_MASK) + skip & _FRAME_MASK
