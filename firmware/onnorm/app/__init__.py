"""The board's application. `main` streams to a host; a `Sampler` serves a program on the board."""

from .sampler import Sampler

__all__ = ["Sampler", "main"]


def main() -> None:
    """Stream the rows of the flashed config until Ctrl-C."""
    from ..sensor import default_clock
    from .ports import open_port
    from .streamer import Streamer

    clock = default_clock()
    streamer = Streamer(Sampler.open, open_port(clock), clock)
    try:
        while True:
            streamer.step()
    finally:
        streamer.close()
