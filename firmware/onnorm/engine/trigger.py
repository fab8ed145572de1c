"""The `trigger` setting: one row for each movement, with the window placed about its peak.

Each signal's run of the history is in two parts. The first holds the newest frames. The windows
that a call's movements ask for are copied into the second, end to end, so that to every feature
they are a stream whose hop is its window.
"""

from .. import config_error
from .._viper import const, micropython, ptr16, ptr32
from ..fixedpoint.arithmetic import absolute, greatest
from ..fixedpoint.buffers import i32_zeros, store
from ..fixedpoint.rational import five_digits
from ..units import per_count, unit
from .context import (
    FRAME_MASK,
    begin_rows,
    frame_count,
    row_width,
    run_length,
    signal_count,
    window_length,
)
from .window import COLD, FRAME, ORIGIN, PENDING, READY, START_FRAME, UNBROKEN, admit, move

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..pipeline import Pipeline
    from .plan import Plan

# The words of `params`
_PLACE = const(0)  # of the signal, in a frame
_WIDTH = const(1)
_ZERO = const(2)
_ABOVE = const(3)  # in counts
_AFTER = const(4)
# State
_QUIET = const(0)  # frames that must yet be quiet for the movement to end; 0 outside one
_BAR = const(1)  # what a new peak of this movement must pass
_WAIT = const(2)  # frames until the peak's row; 0 if it is made
# The words of `due`
_COUNT = const(0)
_STARTS = const(1)  # of each window, counted from the oldest frame that is held

_OUT_OF_REACH = const(65536)


@micropython.viper
def _advance(ctx: ptr32, cursor: ptr32, history: ptr16, room: int, samples: int) -> int:
    """In place of `advance`. Only the steps can tell whether a row is due, so all of them run."""
    return 1 if int(admit(ctx, cursor, history, room, samples)) else -1


@micropython.viper
def _watch(ctx: ptr32, params: ptr32, state: ptr32, cursor: ptr32, wide: ptr16, due: ptr32):
    """List the windows that end `after` frames past a peak, are full, and lie past warm-up."""
    above, after, length = params[_ABOVE], params[_AFTER], int(frame_count(ctx))
    quiet, bar, wait = state[_QUIET], state[_BAR], state[_WAIT]
    count = 0
    first_start = cursor[int(PENDING)] - length - int(window_length(ctx)) + 1
    for frame in range(length):
        sample = wide[frame * params[_WIDTH] + params[_PLACE]] + 32768 & 65535
        level = int(absolute(sample - params[_ZERO]))
        if level > (bar if quiet else above):
            bar, wait = level, after
        elif wait:
            wait -= 1
            if not wait:
                bar *= 2
                if first_start + frame >= cursor[int(COLD)]:
                    due[_STARTS + count] = first_start + frame
                    count += 1
        quiet = after if level > above else int(greatest(quiet - 1, 0))
    store(state, _QUIET, quiet)
    store(state, _BAR, bar)
    store(state, _WAIT, wait)
    store(due, _COUNT, count)


@micropython.viper
def _let_go(ctx: ptr32, cursor: ptr32):
    """Hold only the frames that a window can yet take."""
    old = int(greatest(cursor[int(PENDING)] - int(window_length(ctx)) + 1, 0))
    store(cursor, ORIGIN, cursor[int(ORIGIN)] + old)
    store(cursor, PENDING, cursor[int(PENDING)] - old)
    store(cursor, START_FRAME, cursor[int(START_FRAME)] + old & int(FRAME_MASK))
    store(cursor, COLD, greatest(cursor[int(COLD)] - old, 0))


@micropython.viper
def _open_rows(ctx: ptr32, cursor: ptr32, due: ptr32, history: ptr16, rows: ptr32, room: int):
    """Number the rows that are due, and lay their windows out from `room` on."""
    window, width = int(window_length(ctx)), int(row_width(ctx))
    begin_rows(ctx, due[_COUNT], room, cursor[int(UNBROKEN)], 0)
    for row in range(due[_COUNT]):
        start = due[_STARTS + row]
        last = cursor[int(START_FRAME)] + start + window - 1
        rows[row * width + int(FRAME)] = last & int(FRAME_MASK)
        rows[row * width + int(READY)] = 1
        for signal in range(int(signal_count(ctx))):
            run = signal * int(run_length(ctx))
            move(history, run + room + row * window, run + cursor[int(ORIGIN)] + start, window)
        store(cursor, UNBROKEN, 1)
    _let_go(ctx, cursor)


class Trigger:
    """It is made once the signals are named, and built once their frames are in the history."""

    def __init__(self, plan: "Plan") -> None:
        signal, above = plan.config["trigger"]["signal"], plan.config["trigger"]["above"]
        if signal not in plan.names:
            allowed = "a channel or derived signal: " + ", ".join(plan.names)
            raise config_error("trigger signal", signal, allowed, plan.names)
        self.place = plan.names.index(signal)
        self._zero = 0 if signal in plan.unsigned else 32768
        channel = plan.origins[self.place]
        level, count = five_digits(above), five_digits(per_count(plan.config, channel))
        self._above = level[0] * count[1] // (level[1] * count[0])
        most = 32767 if self._zero else 65535
        if self._above >= most:
            allowed = "a level under %g %s" % (most * count[0] / count[1], unit(channel))
            raise config_error("trigger above", above, allowed)
        self._room = plan.window - 1 + max(plan.block, plan.window // 2)
        plan.hop, plan.lookback = plan.window, 0
        plan.stride = self._room + plan.most_rows * plan.window

    def build(self, plan: "Plan") -> None:
        after, cursor = plan.config["trigger"]["after"], plan.cursor.words
        params = [self.place, len(plan.names), self._zero, self._above, after]
        self._state = plan.state(plan.window_state, 3)
        self._due = i32_zeros(_STARTS + plan.most_rows)
        plan.step(_watch, params, self._state, cursor, plan.frames, self._due)
        plan.step(_open_rows, cursor, self._due, plan.history, plan.rows, self._room)

    def attach(self, pipeline: "Pipeline") -> None:
        """Take over the pipeline's `feed`, which thus costs no more where there is no trigger."""
        call = pipeline._call
        pipeline._call = (pipeline._link(_advance),) + call[1:4] + (self._room,) + call[5:]
        self._feed, pipeline.feed = pipeline.feed, self.feed  # type: ignore[method-assign]

    def feed(self, frames: "array[int]", count: "int | None" = None) -> int:
        return self._due[_COUNT] if self._feed(frames, count) else 0

    def force(self) -> None:
        """Make a row at the next frame, whatever it holds: for trying a config on a board."""
        self._state[_QUIET], self._state[_BAR], self._state[_WAIT] = 1, _OUT_OF_REACH, 1
