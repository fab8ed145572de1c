"""The board's application. `main` streams to a host; `Rows` serves a program on the board."""

from .. import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def main() -> None:
    """Stream the rows of the flashed config until Ctrl-C."""
    streamer = load("app.streamer", "open_streamer")()
    try:
        while True:
            streamer.step()
    finally:
        streamer.close()


def __getattr__(name: str) -> "Any":
    if name != "Rows":
        raise AttributeError(name)
    return load("app.rows", name)
