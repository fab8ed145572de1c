"""The true rate of a chip that does not report it. A board unloads this once it has run."""

from .._viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .chip import Chip

_MEASURE_US = const(150_000)
_TIMEOUT_MS = const(250)
_MOST_ARRIVALS = const(8)


def timed_rate(chip: "Chip", began: int, meanwhile: "Any") -> "tuple[int, int]":
    """Frames a second as a fraction, by timing their arrival on the board's clock.

    The chip was configured at `began`. An arrival is seen only to within one read of the level,
    so where frames come quickly, each end of a span is the mean of several.
    """
    setup, clock = chip.setup, chip.clock
    clock.sleep_ms(max(0, chip.wake_ms - clock.ticks_diff(clock.ticks_ms(), began)))
    count = min(1 + int(setup.step_hz) // 150, _MOST_ARRIVALS, setup.depth // 16)
    most_ms = int(400 * setup.depth / setup.step_hz)  # before the FIFO is emptied
    frames = micros = 0
    while micros < count * _MEASURE_US * 9 // 10:
        chip.start()
        origin = clock.ticks_us()
        first, early = _arrivals(chip, count, origin)
        if meanwhile:
            meanwhile()
            meanwhile = None
            if not 0 <= chip.level() < setup.depth // 2:
                continue
        span_ms = min(most_ms, 1 + (_MEASURE_US - micros // count) // 1000)
        spent_us = clock.ticks_diff(clock.ticks_us(), origin) - early // count
        clock.sleep_ms(max(0, span_ms - spent_us // 1000))
        last, late = _arrivals(chip, count, origin)
        frames += last - first
        micros += late - early
    if not 0.8 < frames * 1e6 / micros / setup.step_hz < 1.25:
        raise OSError("the rate is far from its step")
    return frames * 1_000_000, micros


def _arrivals(chip: "Chip", count: int, origin: int) -> "tuple[int, int]":
    """Wait until the level has risen `count` times. Returns the sums of the levels and times."""
    clock, levels, times = chip.clock, 0, 0
    before, began = chip.level(), clock.ticks_ms()
    while count:
        level, now = chip.level(), clock.ticks_us()
        if level < 0 or clock.ticks_diff(clock.ticks_ms(), began) > _TIMEOUT_MS:
            raise OSError("no frames come")
        if level > before:
            levels, times = levels + level, times + clock.ticks_diff(now, origin)
            before, count = level, count - 1
    return levels, times
