"""Checking a config's `trigger`. A board drops this code once it has run."""

from .. import config_error
from .settings import number, whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .settings import Config

_KEYS = ["signal", "above", "after"]


def fill_in(config: "Config") -> None:
    """Check the trigger and give it its default. `hop` becomes the least distance between rows."""
    given, window = config["trigger"], whole("window", config["window"], 2, 4096)
    if not (isinstance(given, dict) and isinstance(given.get("signal"), str)):
        raise config_error("trigger", given, 'one such as {"signal": "gmag", "above": 500}')
    for key in given:
        if key not in _KEYS:
            raise config_error("trigger key", key, "any of " + ", ".join(_KEYS), _KEYS)
    # These take rows for a measure of time.
    if "anomaly" in config or "limits" in config:
        raise config_error("trigger", given, "it without anomaly and limits")
    if config["scale"] == "features":
        raise config_error("trigger", given, 'it with scale "none" or "samples"')
    after = given.get("after", window // 2)
    config["trigger"] = {
        "signal": given["signal"],
        "above": number("trigger above", given.get("above"), "0.00001", "65535"),
        "after": whole("trigger after", after, max(window // 8, 1), window - 1),
    }
    config["hop"] = config["trigger"]["after"] + 1
