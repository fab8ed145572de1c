"""From the flashed settings to the outputs. A board drops this code once it has run.

A new output is a module in outputs/ with a subclass of `Output`, and a line in `open_outputs`.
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
    add, text = outputs.append, settings.get("output") == "text" and app.stream
    # fmt: off
    if settings.get("alarm_pin") is not None: from .outputs.pin import AlarmPin; add(AlarmPin(app))
    if settings.get("log"): from .outputs.log import Log; add(Log(app))
    if text: from .outputs.text import Text; add(Text(app.stream))
    # fmt: on
    return outputs
