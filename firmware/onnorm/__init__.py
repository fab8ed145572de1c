"""Causal normalization and window features: the same integers on every runtime.

Each name loads its module on first use, so a board holds only the code that it runs.
"""

import sys

__version__ = "0.1.0"

_HOMES = {
    "Pipeline": "pipeline",
    "Histogram": "histogram",
    "Welford": "floats.single",
    "EWZScore": "floats.single",
    "OnlineScaler": "floats.scalers",
    "OnlineMeanAbsoluteDeviationScaler": "floats.scalers",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def load(module: str, name: str) -> "Any":
    """Import `name` from one of this package's modules."""
    return getattr(__import__(__name__ + "." + module, None, None, (name,)), name)


def borrow(module: str, name: str, *arguments: object) -> "Any":
    """Call a function, then give a board back its module's RAM unless that was loaded before."""
    path = __name__ + "." + module
    kept = path in sys.modules or sys.implementation.name == "cpython"
    function = load(module, name)
    try:
        return function(*arguments)
    finally:
        if not kept:
            # Emptied too, since the collector takes some words of machine code for pointers to it.
            sys.modules.pop(path).__dict__.clear()
            package, _, child = path.rpartition(".")
            delattr(sys.modules[package], child)


def unload(module: "Any") -> None:
    """Give a board back the RAM of a module that only sets things up."""
    if sys.implementation.name != "cpython":
        package, _, child = module.__name__.rpartition(".")
        delattr(sys.modules[package], child)
        # Emptied too, since the collector takes some words of machine code for pointers to it.
        sys.modules.pop(module.__name__).__dict__.clear()


def config_error(key: str, value: object, allowed: str, near: "Any" = ()) -> ValueError:
    """The one-line error for a bad setting, with the nearest of the spellings in `near`."""
    hint = load("config.spelling", "hint")(value, near) if near else ""
    return ValueError("%s: %s is not allowed%s; use %s" % (key, repr(value)[:80], hint, allowed))


def check_version(what: str, found: object, newest: int) -> None:
    """Raise ValueError unless something stored or sent is in a format from 1 to `newest`."""
    if found not in range(1, newest + 1):
        later = isinstance(found, int) and found > newest
        step = "update onnorm to use it" if later else "use a plain number"
        raise ValueError("%s has format version %s, not %d; %s" % (what, repr(found), newest, step))


def __getattr__(name: str) -> "Any":
    if name in ("app", "sensor"):  # MicroPython's `from onnorm import app` looks no further
        return __import__(__name__ + "." + name, None, None, ("__name__",))
    if name not in _HOMES:
        raise AttributeError(name)
    return load(_HOMES[name], name)
