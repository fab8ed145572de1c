"""A pin that says whether the machine needs a look."""

import sys

from .base import Output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..application import Application

_LINES: "dict[int | str, Any]" = {}  # CircuitPython lets a pin be claimed only once


class AlarmPin(Output):
    """It has the alarm's level while one stands, and whenever nothing is watched.

    It floats until the first step, so that a healthy start gives no pulse.
    """

    def __init__(self, app: "Application") -> None:
        self._app, self._alarm_level = app, app.settings.get("alarm_level", 1)
        self._alarm: bool | None = None
        name = app.settings["alarm_pin"]
        try:
            self._drive = _open(name)
        except (AttributeError, TypeError, ValueError) as error:
            raise ValueError("pin %s cannot be used (%s); give another --alarm-pin" % (name, error))

    def step(self, sampler: "Any") -> None:
        self._show(bool(self._app.alarm or self._app.fault))

    def stop(self) -> None:
        self._show(True)

    def _show(self, alarm: bool) -> None:
        if alarm is not self._alarm:
            self._alarm = alarm
            self._drive(self._alarm_level if alarm else 1 - self._alarm_level)


def _open(name: "int | str") -> "Any":
    """A function that drives the pin to a level."""
    if sys.implementation.name == "circuitpython":
        import board
        import digitalio
        from microcontroller import pin

        if name not in _LINES:
            home, label = (board, name) if isinstance(name, str) else (pin, "GPIO%d" % name)
            _LINES[name] = digitalio.DigitalInOut(getattr(home, label))
        line = _LINES[name]
        return lambda level: line.switch_to_output(bool(level))
    from machine import Pin

    line = Pin(name)
    return lambda level: line.init(Pin.OUT, value=level)
