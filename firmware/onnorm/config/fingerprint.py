"""The fingerprint of a config."""

from binascii import crc32

from ..fixedpoint.rational import five_digits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .settings import Config

NUMERIC_VERSION = 1  # raised whenever a kernel's integers change


def _ends(limit: "Any") -> str:
    ends = limit if isinstance(limit, list) else (None, limit)
    return ":".join("" if end is None else "%.4e" % end for end in ends)


def fingerprint(config: "Config") -> str:
    """Eight hex digits for a resolved config. A learned baseline is state, and is left out."""
    parts = [str(NUMERIC_VERSION)]
    for key in sorted(config):
        value = config[key]
        if key == "constants":
            if config["policy"] == "learn":
                continue
            if "anomaly" in config:
                value = ["%s:%s" % (state["mean"], state["spread"]) for state in value["states"]]
            else:
                value = [
                    "%s:%s:%s" % (n, value[n]["mean"], value[n]["scale"]) for n in sorted(value)
                ]
        if key == "limits":
            value = ["%s:%s" % (name, _ends(value[name])) for name in sorted(value)]
        if key == "model":
            value = value["checksum"]
        if key == "trigger":
            value = [value["signal"], "%d/%d" % five_digits(value["above"]), str(value["after"])]
        if key in ("derived", "features"):
            value = [formula.replace(" ", "") for formula in value]
        if isinstance(value, float):
            value = "%d/%d" % five_digits(value)
        parts.append("%s=%s" % (key, ",".join(value) if isinstance(value, list) else value))
    return "%08x" % crc32(";".join(parts).encode())


def of_learning(config: "Config") -> str:
    """The fingerprint that a learned baseline goes with. Tuning the alarm does not change it."""
    tuning = "hold_s", "limits", "sensitivity"
    return fingerprint({key: config[key] for key in config if key not in tuning})


def demand(config: "Config", wanted: object) -> None:
    """Raise ValueError unless a resolved config has that fingerprint."""
    if wanted != fingerprint(config):
        raise ValueError(
            "fingerprint: this pipeline is %s, not %s; use the config that was fitted or "
            "trained on, or fit and train again" % (fingerprint(config), wanted)
        )
