"""The host's end of a board's stream. `connect` gives its rows to a Python program."""

from .board import Board, connect

__all__ = ["Board", "connect"]
