"""Keeps the place in the stream: where frames go in the history, and which rows are due."""

from .._viper import const, micropython, ptr16, ptr32
from ..fixedpoint.arithmetic import greatest
from ..fixedpoint.buffers import i32_zeros, store
from .context import (
    FRAME_MASK,
    begin_frames,
    begin_rows,
    block_length,
    channel_count,
    hop_length,
    lookback,
    row_count,
    row_width,
    run_length,
    signal_count,
    window_length,
)

# The cursor's words
ORIGIN = const(0)  # where what is kept of the history starts
PENDING = const(1)  # frames since the next window's start
START_FRAME = const(2)  # that start's number
UNBROKEN = const(3)  # 1 if a row was made since the last gap
COLD = const(4)  # updates of warm-up that are left, counted from that start
# A row's first words
FRAME = const(0)
READY = const(1)


@micropython.viper
def move(history: ptr16, to: int, origin: int, count: int):
    for index in range(count):
        history[to + index] = history[origin + index]


@micropython.viper
def _rewind(ctx: ptr32, cursor: ptr32, history: ptr16):
    """Move what windows still need to the front of each run."""
    for signal in range(int(signal_count(ctx))):
        front = signal * int(run_length(ctx))
        move(history, front, front + cursor[ORIGIN], int(lookback(ctx)) + cursor[PENDING])
    store(cursor, ORIGIN, 0)


@micropython.viper
def _open_rows(ctx: ptr32, cursor: ptr32, rows: ptr32) -> int:
    """Number the rows whose windows are full, and move the cursor past them. Returns how many."""
    hop, kept, width = int(hop_length(ctx)), int(lookback(ctx)), int(row_width(ctx))
    spare = cursor[PENDING] - int(window_length(ctx))
    count = 1 + spare // hop if spare >= hop else 1
    frame = cursor[START_FRAME] + int(window_length(ctx)) - 1 & int(FRAME_MASK)
    begin_rows(ctx, count, cursor[ORIGIN] + kept, cursor[UNBROKEN], frame)
    for row in range(count):
        rows[row * width + FRAME] = frame + row * hop & int(FRAME_MASK)
        rows[row * width + READY] = 1
    pending = cursor[PENDING] - count * hop
    store(cursor, ORIGIN, cursor[ORIGIN] + count * hop if pending or kept else 0)
    store(cursor, PENDING, pending)
    store(cursor, START_FRAME, cursor[START_FRAME] + count * hop & int(FRAME_MASK))
    store(cursor, UNBROKEN, 1)
    return count


@micropython.viper
def admit(ctx: ptr32, cursor: ptr32, history: ptr16, room: int, samples: int) -> int:
    """Make way for `samples` in the first `room` of each run. Returns their frames, or else 0."""
    count = samples // int(channel_count(ctx))
    if not 0 < count <= int(block_length(ctx)) or count * int(channel_count(ctx)) != samples:
        return 0
    held = int(lookback(ctx)) + cursor[PENDING]
    if cursor[ORIGIN] + held + count > room:
        _rewind(ctx, cursor, history)
    first_frame = cursor[START_FRAME] + cursor[PENDING] & int(FRAME_MASK)
    begin_frames(ctx, count, cursor[ORIGIN] + held, first_frame)
    store(cursor, PENDING, cursor[PENDING] + count)
    return count


@micropython.viper
def advance(ctx: ptr32, cursor: ptr32, history: ptr16, rows: ptr32, samples: int) -> int:
    """Make room for `samples`, and fill in `ctx`. Returns how many rows they complete.

    If warm-up touches those rows, that is given as -1 - rows. So -1 is free to say that nothing has
    changed, because the samples are not 1 to `block` whole frames.
    """
    if not int(admit(ctx, cursor, history, run_length(ctx), samples)):
        return -1
    if cursor[PENDING] < int(window_length(ctx)):
        return 0
    due = int(_open_rows(ctx, cursor, rows))
    return -1 - due if cursor[COLD] else due


@micropython.viper
def blank(ctx: ptr32, cursor: ptr32, rows: ptr32, updates: int):
    """Zero the rows that warm-up touches, but for `frame`. Each stands for so many `updates`."""
    width = int(row_width(ctx))
    for row in range(int(row_count(ctx))):
        if not cursor[COLD]:
            break
        for column in range(READY, width):
            rows[row * width + column] = 0
        store(cursor, COLD, greatest(cursor[COLD] - updates, 0))


class Cursor:
    """`per_frame` says that warm-up counts frames, not rows."""

    def __init__(self, per_frame: bool) -> None:
        self.words, self._per_frame = i32_zeros(5), per_frame

    def frame(self, skip: int = 0) -> int:
        """The number of the frame `skip` after the next one. No sum here makes a board allocate."""
        below = self.words[START_FRAME] - FRAME_MASK - 1
        return (below + self.words[PENDING] & FRAME_MASK) - FRAME_MASK - 1 + skip & FRAME_MASK

    def restart(self, frame: int) -> None:
        """Empty the window. The next frame has this number."""
        words = self.words
        if self._per_frame:
            words[COLD] = max(words[COLD] - words[PENDING], 0)
        words[START_FRAME] = frame
        words[ORIGIN] = words[PENDING] = words[UNBROKEN] = 0

    def warm_up(self, updates: int) -> None:
        self.words[COLD] = updates
