"""Where rows and news go. All the outputs that the settings ask for run together.

A new one is a module here with a subclass of `Output`, and an entry in `open_outputs`.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..application import Application
    from ..sampler import Sampler

# Events: rows stop and go on; an alarm begins, changes or ends; an output cannot do its work.
FAULT, MENDED, ALARM, NORMAL, TROUBLE = "fault", "mended", "alarm", "normal", "trouble"


class Output:
    """The application calls these in turn. An exception in one starts the application again."""

    def start(self, sampler: "Sampler") -> None:
        """A new pipeline begins at frame 0. Allocate here."""

    def step(self, sampler: "Any") -> None:
        """Take `sampler.made` rows, quickly. `sampler` is None while none can be started."""

    def tell(self, event: str, text: str) -> None:
        """Take news: an event, and a line about it. This must not raise."""

    def stop(self) -> None:
        """Nothing is watched from now on, until `step` is called again."""


def open_outputs(app: "Application") -> "list[Output]":
    """The outputs that the settings ask for, but for the stream. Only their code is loaded."""
    outputs: list[Output] = []
    if app.settings.get("alarm_pin") is not None:
        from .pin import AlarmPin

        outputs.append(AlarmPin(app))
    if app.settings.get("log"):
        from .log import Log

        app.log = Log(app)
        outputs.append(app.log)
    if app.settings.get("output") == "text" and app.stream:
        from .text import Text

        outputs.append(Text(app.stream))
    return outputs
