"""Checking a config and filling in its defaults. A board drops this code once it has run."""

from .. import check_version, config_error, unload
from ..fixedpoint.rational import five_digits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Config = dict[str, Any]

_DEFAULTS: "Config" = {
    "channels": ["ax", "ay", "az", "gx", "gy", "gz"],
    "derived": [],
    "rate_hz": 104,
    "accel_range_g": 16,
    "gyro_range_dps": 2000,
    "window": 128,
    "hop": 32,
    "features": ["sample", "min", "max"],
    "keep": ["*"],
    "taper": "none",
    "scale": "samples",
    "method": "std",
    "policy": "adaptive",
    "alpha": 0.01,
    "warmup": 50,
    "learn_s": 600,
}
_WATCHING = ["anomaly", "hold_s", "limits", "sensitivity"]  # absent unless they are used
_CHOICES: "Config" = {
    "accel_range_g": (2, 4, 8, 16, 32),
    "gyro_range_dps": (125, 250, 500, 1000, 2000, 4000),
    "taper": ("none", "hann"),
    "scale": ("samples", "features", "none"),
    "method": ("std", "mad"),
    "policy": ("adaptive", "frozen", "learn"),
}


def choice(key: str, value: "Any", choices: "Any") -> "Any":
    """The one of `choices` that equals `value`."""
    for known in choices:
        if known == value:
            return known
    names = [str(known) for known in choices]
    near = names if isinstance(value, str) and value not in names else ()
    raise config_error(key, value, "one of " + ", ".join(names), near)


def _is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def whole(key: str, value: "Any", least: int, most: int) -> int:
    """`value` as an int in the range."""
    if not (_is_number(value) and least <= value <= most and value == int(value)):
        raise config_error(key, value, "a whole number from %d to %d" % (least, most))
    return int(value)


def number(key: str, value: "Any", least: str, most: str) -> float:
    """`value` rounded to 5 digits, in the range."""
    if _is_number(value) and 0 < value < 1e9:
        top, bottom = five_digits(value)
        low, high = five_digits(float(least)), five_digits(float(most))
        if top * low[1] >= low[0] * bottom and top * high[1] <= high[0] * bottom:
            return top if bottom == 1 else top / bottom
    raise config_error(key, value, "a number from %s to %s" % (least, most))


def rate(key: str, value: object) -> float:
    """A sample rate in Hz, rounded to 5 digits."""
    return number(key, value, "0.001", "1000000")


def check_name(key: str, name: str) -> None:
    """Refuse a signal's name that would not stay plain text in a header or a formula."""
    body = name.replace("_", "a")
    plain = all(c.isalpha() or c.isdigit() or c in ".-" for c in body)
    if not (0 < len(name) <= 32 and plain and body[0].isalpha()):
        raise config_error(key, name, "a letter, then up to 31 letters, digits or any of _.-")


def _texts(key: str, value: "Any", least: int, most: int) -> "list[str]":
    if not (
        isinstance(value, (list, tuple))
        and least <= len(value) <= most
        and all(isinstance(item, str) for item in value)
    ):
        raise config_error(key, value, "a list of %d to %d strings" % (least, most))
    if len(set(value)) < len(value):
        twice = next(item for item in value if value.count(item) > 1)
        raise config_error(key, twice, "each entry only once")
    return list(value)


def _stated(config: "Config | str") -> "Config":
    """The user's settings, laid over their preset's."""
    if isinstance(config, str) and not config.endswith(".json"):
        config = {"preset": config}
    if not isinstance(config, dict):
        raise config_error("config", config, "a preset's name, or a dict such as json.load gives")
    keys = sorted(_DEFAULTS) + ["constants", "fingerprint", "memory_s", "preset", "version"]
    keys += ["model", "trigger"] + _WATCHING
    for key in config:
        if key not in keys:
            raise config_error("config key", key, "any of " + ", ".join(keys), keys)
    stated = {}
    if "preset" in config:
        from .presets import PRESETS, base_of

        choice("preset", config["preset"], sorted(PRESETS))
        stated.update(base_of(config))
    for key, value in config.items():
        stated[key] = value.tolist() if hasattr(value, "tolist") else value  # NumPy's numbers
    check_version("the config", stated.get("version", 1), 1)
    for key in ("fingerprint", "preset", "version"):  # facts about a config, not settings
        stated.pop(key, None)
    return stated


def resolve(config: "Config | str") -> "Config":
    """A checked copy of `config` with every setting filled in. Raises ValueError.

    What depends on the true rate or on the columns is checked when a Pipeline is built.
    """
    stated = _stated(config)
    if any(key in stated for key in _WATCHING):
        from ..anomaly import settings

        try:
            settings.fill_in(stated)
        finally:
            unload(settings)
    full = dict(_DEFAULTS)
    full.update(stated)
    for key, choices in _CHOICES.items():
        full[key] = choice(key, full[key], choices)
    for key, least, most in (
        ("channels", 1, 16),
        ("derived", 0, 14),
        ("features", 1, 64),
        ("keep", 1, 1024),
    ):
        full[key] = _texts(key, full[key], least, most)
    for name in full["channels"]:
        check_name("channels", name)
    have = set(full["channels"])  # a preset's formulas and velocity go with the channels they take
    if "derived" not in config:
        full["derived"] = [
            f for f in full["derived"] if set(f[:-1].split("(")[1].split(", ")) <= have
        ]
    if "features" not in config and not have <= {"ax", "ay", "az"}:
        full["features"] = [name for name in full["features"] if name != "velocity"]
    full["rate_hz"] = rate("rate_hz", full["rate_hz"])
    window = full["window"] = whole("window", full["window"], 1, 4096)
    if "trigger" in full:
        from . import trigger

        try:
            trigger.fill_in(full)
        finally:
            unload(trigger)
    elif "hop" not in config:
        full["hop"] = min(full["hop"], window)
    full["hop"] = whole("hop", full["hop"], 1, window)
    full["warmup"] = whole("warmup", full["warmup"], 0, 100000000)
    full["learn_s"] = number("learn_s", full["learn_s"], "0.001", "10000000")
    if "memory_s" not in stated:
        full["alpha"] = number("alpha", full["alpha"], "0.00001", "0.25")
    elif "alpha" in stated:
        raise config_error("memory_s", full["memory_s"], "either alpha or memory_s, not both")
    else:
        del full["alpha"]
        full["memory_s"] = number("memory_s", full["memory_s"], "0.000001", "100000000")
    if full["scale"] == "none" and full["policy"] != "adaptive" and "anomaly" not in full:
        raise config_error("policy", full["policy"], 'it with scale "samples" or "features"')
    if "constants" in full and full["policy"] == "adaptive":
        raise config_error(
            "policy", "adaptive", '"frozen" or "learn" with constants, or remove them'
        )
    return full
