"""Keeps the place in the stream: where frames go, which rows are due, and their first two words.

The clock's words are: 0 where the kept history starts, 1 frames since the next window's start,
2 that start's frame number, 3 whether a row was made since the last gap, 4 warm-up left, counted
from that start. Frame numbers are modulo 2**30, which a board holds without allocating.
"""

from .._viper import const, micropython, ptr16, ptr32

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
def advance(left: int, size: int, now_, clock_, history, out: ptr32) -> int:
    """Take `left` samples of a buffer of `size`: fill in `now`, and begin the rows that are due.

    Returns how many those are; or -1, with nothing changed, unless it is 1 to `block` whole frames.
    """
    now = ptr32(now_)
    clock = ptr32(clock_)
    count = left // now[15]
    if (count - 1 | now[16] - count | size - left | count * now[15] - left) >> 31:
        return -1
    pending = clock[1] + count
    if clock[0] + now[8] + pending > now[5]:
        rewind(0, 0, now_, clock_, history)
    start = clock[0] + now[8]
    at = 0  # MicroPython 1.25 miscompiles stores at other constant indices on Xtensa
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
        clock[0] = clock[0] + count if pending | now[8] else 0
        clock[at + 2] = clock[2] + count & _FRAME_MASK
        clock[at + 3] = 1
        left = now[14]
        size = 0
        count = rows * now[17]
        while size - count:
            out[size + 0] = left
            out[size + 1] = 1
            left = left + now[7] & _FRAME_MASK
            size += now[17]
    clock[at + 1] = pending
    now[at + 18] = now[18] & 2 | (0 - rows >> 31 & 1)
    return rows


@micropython.viper
def blank(left: int, end: int, now: ptr32, clock: ptr32, rows: ptr32, updates: int):
    """Zero the rows that warm-up touches, but for `frame`. Each stands for so many `updates`."""
    cold = 4
    end = 0
    while clock[4] and end < now[2] * now[17]:
        end += now[17]
        left = now[17] - 1
        while left:
            rows[end - left] = 0
            left -= 1
        clock[cold] = clock[4] - updates if clock[4] > updates else 0


@micropython.viper
def next_frame(clock: ptr32, skip: int) -> int:
    """The number of the frame `skip` after the next one."""
    return (clock[2] + clock[1] & _FRAME_MASK) + skip & _FRAME_MASK
