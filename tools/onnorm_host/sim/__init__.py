"""A simulated LSM6DS with its bus, clock and motion. Runs on CPython and unix MicroPython."""

from .bus import Bus
from .chip import MODELS, Chip
from .clock import Clock
from .sources import Motion, Playback

__all__ = ["MODELS", "Bus", "Chip", "Clock", "Motion", "Playback"]
