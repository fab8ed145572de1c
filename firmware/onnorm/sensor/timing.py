"""The true rate of a chip that does not report it. A board unloads this once it has run."""

from .._viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .chip import Chip

_MEASURE_US = const(200_000)
_TIMEOUT_MS = const(250)


def timed_rate(chip: "Chip") -> "tuple[int, int]":
    """Frames a second as a fraction, by timing their arrival on the board's clock."""
    setup, clock = chip.setup, chip.clock
    most_ms = int(600 * setup.depth / setup.step_hz)  # before the FIFO is emptied
    frames = micros = 0
    while micros < _MEASURE_US:
        chip.start()
        first, began = _next_frame(chip)
        clock.sleep_ms(min(most_ms, 1 + (_MEASURE_US - micros) // 1000))
        last, ended = _next_frame(chip)
        frames += last - first
        micros += clock.ticks_diff(ended, began)
    if not (chip.configured() and 0.8 < frames * 1e6 / micros / setup.step_hz < 1.25):
        raise OSError("the rate is far from its step")
    return frames * 1_000_000, micros


def _next_frame(chip: "Chip") -> "tuple[int, int]":
    """Wait for a frame to arrive; return the level then, and the time."""
    clock = chip.clock
    before, began = chip.level(), clock.ticks_ms()
    while before >= 0 and clock.ticks_diff(clock.ticks_ms(), began) < _TIMEOUT_MS:
        level, now = chip.level(), clock.ticks_us()
        if level > before:
            return level, now
    raise OSError("no frames come")
