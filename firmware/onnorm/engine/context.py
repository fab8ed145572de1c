"""`ctx`, the first argument of every step: the pipeline's shape, and what this call is to do.

The history holds one run of 16-bit offset binary for each signal. The table holds one row for each
window that this call completes: `frame`, `ready`, then the same columns for each signal.
"""

from .._viper import const, micropython, ptr32
from ..fixedpoint.arithmetic import quotient, shifted
from ..fixedpoint.buffers import store

FRAME_MASK = const(0x3FFFFFFF)  # frame numbers wrap here, so that a board never allocates one

# The words of `pipeline.status`
ALARM_CHANGES = const(0)
LEFT_TO_LEARN = const(1)
SATURATED = const(2)

# For this call
_FRAMES = const(0)
_ARRIVAL = const(1)
_FIRST_FRAME = const(2)
_ROWS = const(3)
_START = const(4)
_UNBROKEN = const(5)
_FIRST_ROW = const(6)
# For the pipeline's life, as builder.py lists them
CALL_WORDS = const(7)
_SIGNALS = const(7)
_SIGNED = const(8)
_STRIDE = const(9)
_WINDOW = const(10)
_HOP = const(11)
_LOOKBACK = const(12)
_TABLE_WORDS = const(13)
_SIGNAL_WORDS = const(14)
_ROW_WORDS = const(15)
_CHANNELS = const(16)
_BLOCK = const(17)
_WINDOW_BITS = const(18)  # its logarithm, if it is a power of two; else 0


@micropython.viper
def begin_frames(ctx: ptr32, count: int, arrival: int, first_frame: int):
    store(ctx, _FRAMES, count)
    store(ctx, _ARRIVAL, arrival)
    store(ctx, _FIRST_FRAME, first_frame)


@micropython.viper
def begin_rows(ctx: ptr32, count: int, start: int, unbroken: int, first_row: int):
    store(ctx, _ROWS, count)
    store(ctx, _START, start)
    store(ctx, _UNBROKEN, unbroken)
    store(ctx, _FIRST_ROW, first_row)


@micropython.viper
def frame_count(ctx: ptr32) -> int:
    """Frames in this call."""
    return ctx[_FRAMES]


@micropython.viper
def row_count(ctx: ptr32) -> int:
    """Rows that this call completes."""
    return ctx[_ROWS]


@micropython.viper
def update_count(ctx: ptr32, per_row: int) -> int:
    """How often a scaler of rows, or else of frames, updates in this call."""
    return ctx[_ROWS] if per_row else ctx[_FRAMES]


@micropython.viper
def update_frame(ctx: ptr32, per_row: int, update: int) -> int:
    """The number of the frame at which that update falls."""
    if per_row:
        return ctx[_FIRST_ROW] + update * ctx[_HOP] & FRAME_MASK
    return ctx[_FIRST_FRAME] + update & FRAME_MASK


@micropython.viper
def signal_count(ctx: ptr32) -> int:
    return ctx[_SIGNALS]


@micropython.viper
def channel_count(ctx: ptr32) -> int:
    return ctx[_CHANNELS]


@micropython.viper
def block_length(ctx: ptr32) -> int:
    """The most frames in a call."""
    return ctx[_BLOCK]


@micropython.viper
def window_length(ctx: ptr32) -> int:
    return ctx[_WINDOW]


@micropython.viper
def over_window(ctx: ptr32, value: int, bits: int) -> int:
    """value * 2**bits / window, rounded down."""
    if ctx[_WINDOW_BITS]:
        return int(shifted(value, bits - ctx[_WINDOW_BITS]))
    return int(quotient(value, bits, ctx[_WINDOW])) if bits else value // ctx[_WINDOW]


@micropython.viper
def hop_length(ctx: ptr32) -> int:
    return ctx[_HOP]


@micropython.viper
def lookback(ctx: ptr32) -> int:
    """Samples that the history keeps before a window: a hop if that is under half of it, else 0."""
    return ctx[_LOOKBACK]


@micropython.viper
def run_length(ctx: ptr32) -> int:
    """From one signal's run of the history to the next."""
    return ctx[_STRIDE]


@micropython.viper
def arrival(ctx: ptr32, signal: int) -> int:
    """Where this call's first sample of a signal goes in the history."""
    return signal * ctx[_STRIDE] + ctx[_ARRIVAL]


@micropython.viper
def window_start(ctx: ptr32, row: int, signal: int) -> int:
    """Where a window's oldest sample lies in the history."""
    return signal * ctx[_STRIDE] + ctx[_START] + row * ctx[_HOP]


@micropython.viper
def window_index(ctx: ptr32, row: int, signal: int) -> int:
    """A window's place in the arrays that features share."""
    return row * ctx[_SIGNALS] + signal


@micropython.viper
def follows(ctx: ptr32, row: int) -> int:
    """Other than 0 if a row came before this one, with no gap between."""
    return row | ctx[_UNBROKEN]


@micropython.viper
def slides(ctx: ptr32, row: int) -> int:
    """Other than 0 if a sum is best carried on from the last row, by the hop in and the hop out."""
    return ctx[_LOOKBACK] if row | ctx[_UNBROKEN] else 0


@micropython.viper
def zero_level(ctx: ptr32, signal: int) -> int:
    """What stands for 0 in a signal's history: 32768, or 0 for one that is never negative."""
    return (ctx[_SIGNED] >> signal & 1) << 15


@micropython.viper
def cell(ctx: ptr32, row: int, signal: int) -> int:
    """A feature's word of the table lies its `column` after this."""
    return row * ctx[_TABLE_WORDS] + signal * ctx[_SIGNAL_WORDS]


@micropython.viper
def row_width(ctx: ptr32) -> int:
    """Words in a finished row."""
    return ctx[_ROW_WORDS]
