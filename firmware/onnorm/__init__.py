"""Causal normalization and window features: the same integers on every runtime.

Each name loads its module on first use, so a board holds only the code that it runs.
"""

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


def __getattr__(name: str) -> "Any":
    if name in ("app", "sensor"):  # MicroPython's `from onnorm import app` looks no further
        return __import__(__name__ + "." + name, None, None, ("__name__",))
    if name not in _HOMES:
        raise AttributeError(name)
    return load(_HOMES[name], name)
