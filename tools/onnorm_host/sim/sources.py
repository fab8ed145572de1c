"""What the simulated sensor feels.

A source is called as `source(index, out, chip)` and fills `out` with the counts of
ax ay az gx gy gz at sample `index`. The chip clips them to 16 bits.
"""

from math import pi, sin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from .chip import Chip

AXES = ("ax", "ay", "az", "gx", "gy", "gz")

_SINE = [round(4096 * sin(2 * pi * step / 1024)) for step in range(1024)]
# For each axis, in mg or 0.1 degree/s: at rest, drift once warm, gesture, its mHz, vibration, noise
_MOTION = (
    (20, 12, 450, 1800, 30, 4),
    (-35, -8, 250, 900, 20, 4),
    (1000, 40, 350, 1800, 60, 4),
    (4, 9, 600, 900, 8, 3),
    (-7, -6, 1100, 1800, 8, 3),
    (2, 4, 300, 450, 4, 3),
)


class Motion:
    """A board on a machine that hums at 1,480 rpm, waved for 4 s in every 10, and warming up.

    The drift reaches half of its final size after two minutes. Each sample depends only on the
    seed, its index, and the chip's rate and ranges.
    """

    def __init__(self, seed: int = 0) -> None:
        self._seed = seed

    def __call__(self, index: int, out: "list[int]", chip: "Chip") -> None:
        us = index * (chip.period_ps // 1000) // 1000
        warmth = 4096 * us // (us + 120_000_000)
        phase = us % 10_000_000 - 3_000_000
        waving = _SINE[phase * 512 // 4_000_000] if 0 <= phase < 4_000_000 else 0
        hum = _SINE[us % 60_000_000 * 1480 * 1024 // 60_000_000 & 1023]
        us %= 20_000_000  # a whole number of every gesture's periods
        for axis in range(6):
            rest, drift, gesture, mhz, vibration, noise = _MOTION[axis]
            mixed = (index * 6 + axis + self._seed * 7919 & 0x3FFFFFFF) * 0x2C1B3C6D & 0x3FFFFFFF
            mixed = (mixed ^ mixed >> 15) * 0x297A2D39 & 0x3FFFFFFF
            value = (
                rest * 4096
                + drift * warmth
                + (gesture * waving * _SINE[us * mhz * 1024 // 10**9 + 170 * axis & 1023] >> 12)
                + vibration * hum
                + noise * ((mixed >> 18) + (mixed >> 6 & 4095) - 4095)
            )
            if axis < 3:
                out[axis] = value * 2000 // (61 * 4096 * chip.accel_range_g)
            else:
                out[axis] = value * 20_000 // (7 * 4096 * chip.gyro_range_dps)


class Playback:
    """Interleaved counts, one frame a sample, in a loop. Axes that they lack read 0.

    Given the `ranges` of the counts, in g and dps, the motion is the same at any of the chip's.
    """

    def __init__(
        self,
        frames: "Sequence[int]",
        channels: "Sequence[str]" = AXES,
        ranges: "tuple[int, int] | None" = None,
    ) -> None:
        self._frames, self._ranges = frames, ranges
        self._width = len(channels)
        self._length = len(frames) // self._width
        self._places = [list(channels).index(axis) if axis in channels else -1 for axis in AXES]
        if not self._length or max(self._places) < 0:
            raise ValueError("nothing to play: it needs frames with some of " + " ".join(AXES))

    def __call__(self, index: int, out: "list[int]", chip: "Chip") -> None:
        start = index % self._length * self._width
        for axis in range(6):
            place = self._places[axis]
            out[axis] = 0 if place < 0 else int(self._frames[start + place])
            if self._ranges:
                now = chip.accel_range_g if axis < 3 else chip.gyro_range_dps
                out[axis] = round(out[axis] * self._ranges[axis // 3] / now)
