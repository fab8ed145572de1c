"""Building the firmware package, and putting it on a board."""

from .package import build

__all__ = ["build"]
