"""Settings: their checks, presets and fingerprint."""

import sys

from .. import unload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .settings import Config


def resolved(
    config: "Config | str", block: int = 1, true_rate_hz: "float | None" = None
) -> "tuple[Config, int, float]":
    """A pipeline's arguments, checked and filled in by code that a board then drops."""
    held = __name__ + ".settings" in sys.modules
    from . import settings

    try:
        config = settings.resolve(config)
        hz = config["rate_hz"] if true_rate_hz is None else true_rate_hz
        return config, settings.whole("block", block, 1, 65536), settings.rate("rate", hz)
    finally:
        if not held:
            unload(settings)
