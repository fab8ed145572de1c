"""Whether a board can keep the alarm pin and the log that its settings ask for."""

from collections.abc import Mapping
from typing import Any

from onnorm.app import log
from onnorm.sensor.chips import Setup

from ..errors import UserError
from .target import Target

_BUS_PINS = ("sda", "scl", "sck", "mosi", "miso", "cs")
_STALL_S = 0.13  # two erases and their pages, and a step that was already due
_MOST_COLUMNS = 128  # a row of more, with its names, would not fit the smallest file of a ring
_SPARE_KB = 64  # for the filesystem's own blocks, a baseline, and the package's next release


def check_settings(stated: dict[str, Any], settings: dict[str, Any], target: Target) -> None:
    """`stated` are the options of this command, and `settings` all that the board would have."""
    pin = settings.get("alarm_pin")
    if "alarm_level" in stated and pin is None:
        raise UserError("--alarm-level has no pin to set; add --alarm-pin GPIO")
    if "log_kb" in stated and not settings.get("log"):
        raise UserError("--log-size has no log to bound; add --log")
    if "log_every_s" in stated and settings.get("log") != "trend":
        raise UserError("--log-every is for a trend of the rows; add --log trend")
    if settings.get("log") and target.circuitpython:
        raise UserError(
            "CircuitPython cannot write its drive safely, so it keeps no log; use MicroPython"
        )


def check_sampling(settings: dict[str, Any], setup: Setup, width: int) -> None:
    pin, board = settings.get("alarm_pin"), settings["board"]
    for line in _BUS_PINS:
        if pin is not None and pin == board.get(line) and not board.get("source"):
            raise UserError(f"GPIO {pin} is the sensor's {line.upper()}; give another --alarm-pin")
    if not settings.get("log"):
        return
    if settings["log"] == "trend" and width > _MOST_COLUMNS:
        raise UserError(
            f'the log takes rows of {_MOST_COLUMNS} columns, not {width}; choose some with "keep"'
        )
    # A source without a FIFO has no better choice: each write costs it frames, which are marked.
    if not board.get("source") and setup.depth < _STALL_S * setup.step_hz:
        fitting = max(step for step in setup.steps if setup.depth >= _STALL_S * step)
        raise UserError(
            f"at {setup.step_hz:g} Hz the sensor's FIFO would overrun while the log is written; "
            f"set rate_hz to {fitting:g}, or flash with --log off"
        )


def check_room(settings: dict[str, Any], room_kb: int, package: Mapping[str, bytes]) -> None:
    """`room_kb` is what the board would have free with neither a package nor a log."""
    folders = {path.rpartition("/")[0] for path in package}
    room_kb -= 4 * (2 * len(folders) + sum(-(-len(data) // 4096) for data in package.values()))
    wanted = settings.get("log_kb", log.DEFAULT_KB)
    if wanted > room_kb - _SPARE_KB:
        most = (room_kb - _SPARE_KB) // 32 * 32
        step = f"give --log-size {most}" if most >= 128 else "delete some of its files"
        raise UserError(f"the board has no room for a log of {wanted} KB; {step}")
