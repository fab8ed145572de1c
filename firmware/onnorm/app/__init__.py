"""The board's application. `main` runs it alone; `Rows` runs it for a program on the board."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .rows import Rows as Rows


def main() -> None:
    """Run the flashed settings until Ctrl-C."""
    from ..sensor import default_clock
    from .application import Application
    from .ports import open_port

    app = Application(None, open_port(default_clock()))
    try:
        while True:
            app.step()
            app.sleep()
    finally:
        app.close()


def __getattr__(name: str) -> "Any":
    if name != "Rows":
        raise AttributeError(name)
    from .rows import Rows

    return Rows
