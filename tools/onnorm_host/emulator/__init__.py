"""An emulated Raspberry Pi Pico with a simulated sensor, running the official firmware."""

from .pico import Pico

__all__ = ["Pico"]
