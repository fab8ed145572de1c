"""Simulated sensors with their buses, clock and motion. Runs on CPython and unix MicroPython."""

from .bus import Bus
from .chip import Chip, kinds
from .clock import Clock
from .sources import Motion, Playback
from .spi import SpiBus

MODELS = list(kinds())

__all__ = ["MODELS", "Bus", "Chip", "Clock", "Motion", "Playback", "SpiBus"]
