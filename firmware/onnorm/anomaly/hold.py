"""The hold time: what must last before an alarm begins, and before it ends."""

from .._viper import const, micropython, ptr32
from ..engine.context import ALARM_CHANGES
from ..fixedpoint.arithmetic import greatest, least
from ..fixedpoint.buffers import store

DOWN = const(3)  # the kinds in `pipeline.alarms`, as the drift monitor numbers them
UP = const(4)


@micropython.viper
def tally(count: int, bad: int, full: int) -> int:
    """A bad row counts 2 up and a good one 1 down, so over a third of bad rows reaches `full`."""
    return int(least(count + 2, full)) if bad else int(greatest(count - 1, 0))


@micropython.viper
def announce(status: ptr32):
    store(status, ALARM_CHANGES, status[int(ALARM_CHANGES)] + 1 & 0x3FFFFFFF)
