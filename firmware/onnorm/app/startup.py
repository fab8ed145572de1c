"""From the flashed settings to the outputs. A board drops this code once it has run.

A new output is a module in outputs/ with a subclass of `Output`, and an entry in `open_outputs`.
"""

import json

from .. import check_version

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .application import Application
    from .outputs.base import Output


def read_settings(path: str = "/onnorm.json") -> "dict[str, Any]":
    """What `onnorm flash` wrote. On a board without it, name the way to get it."""
    try:
        with open(path) as file:
            settings = json.load(file)
        check_version(path, settings["format"], 1)
        return settings
    except (OSError, ValueError, KeyError, TypeError):
        raise ValueError(path + " is missing, damaged or from a later release; run `onnorm flash`")


def open_outputs(app: "Application") -> "list[Output]":
    """The outputs that the settings ask for, but for the stream. Only their code is loaded."""
    settings = app.settings = app.settings or read_settings()
    outputs: list[Output] = []
    if settings.get("alarm_pin") is not None:
        from .outputs.pin import AlarmPin

        outputs.append(AlarmPin(app))
    if settings.get("log"):
        from .outputs.log import Log

        outputs.append(Log(app))
    if settings.get("output") == "text" and app.stream:
        from .outputs.text import Text

        outputs.append(Text(app.stream))
    return outputs
