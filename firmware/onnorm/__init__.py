"""Causal normalization and window features: the same integers on every runtime.

Each name loads its module on first use, so a board holds only the code that it runs.
"""

import sys

__version__ = "0.2.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .floats.scalers import (
        OnlineMeanAbsoluteDeviationScaler as OnlineMeanAbsoluteDeviationScaler,
    )
    from .floats.scalers import OnlineScaler as OnlineScaler
    from .floats.single import EWZScore as EWZScore
    from .floats.single import Welford as Welford
    from .histogram import Histogram as Histogram
    from .pipeline import Pipeline as Pipeline
else:

    def __getattr__(name):
        # fmt: off
        if name == "Pipeline": from .pipeline import Pipeline; return Pipeline
        if name == "Histogram": from .histogram import Histogram; return Histogram
        if name in ("Welford", "EWZScore"): from .floats import single; return getattr(single, name)
        if name.startswith("Online"): from .floats import scalers; return getattr(scalers, name)
        # fmt: on
        if name in ("app", "sensor"):  # MicroPython's `from onnorm import app` looks no further
            return __import__(__name__ + "." + name, None, None, ("__name__",))
        raise AttributeError(name)


def unload(module: "Any") -> None:
    """Give a board back the RAM of a module that only sets things up."""
    if sys.implementation.name != "cpython":
        package, _, child = module.__name__.rpartition(".")
        delattr(sys.modules[package], child)
        # Emptied too, since the collector takes some words of machine code for pointers to it.
        sys.modules.pop(module.__name__).__dict__.clear()


def unload_since(loaded: "list[str]") -> None:
    """Unload each of this package's modules that was imported since `list(sys.modules)`."""
    for name in sorted(sys.modules, reverse=True):
        if name.startswith(__name__) and name not in loaded:
            unload(sys.modules[name])


def config_error(key: str, value: object, allowed: str, near: "Any" = ()) -> ValueError:
    """The one-line error for a bad setting, with the nearest of the spellings in `near`."""
    guess = ""
    if near:
        from .config.spelling import hint

        guess = hint(value, near)
    return ValueError("%s: %s is not allowed%s; use %s" % (key, repr(value)[:80], guess, allowed))


def check_version(what: str, found: object, newest: int) -> None:
    """Raise ValueError unless something stored or sent is in a format from 1 to `newest`."""
    if found not in range(1, newest + 1):
        later = isinstance(found, int) and found > newest
        step = "update onnorm to use it" if later else "use a plain number"
        raise ValueError("%s has format version %s, not %d; %s" % (what, repr(found), newest, step))
