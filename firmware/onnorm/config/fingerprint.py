"""The fingerprint of a config."""

from binascii import crc32

from ..fixedpoint.rational import five_digits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .settings import Config

NUMERIC_VERSION = 1  # raised whenever a kernel's integers change


def fingerprint(config: "Config") -> str:
    """Eight hex digits for a resolved config. A learned baseline is state, and is left out."""
    parts = [str(NUMERIC_VERSION)]
    for key in sorted(config):
        value = config[key]
        if key == "constants":
            if config["policy"] == "learn":
                continue
            value = ["%s:%s:%s" % (n, value[n]["mean"], value[n]["scale"]) for n in sorted(value)]
        if key == "model":
            value = value["checksum"]
        if key == "derived":
            value = [formula.replace(" ", "") for formula in value]
        if isinstance(value, float):
            value = "%d/%d" % five_digits(value)
        parts.append("%s=%s" % (key, ",".join(value) if isinstance(value, list) else value))
    return "%08x" % crc32(";".join(parts).encode())


def demand(config: "Config", wanted: object) -> None:
    """Raise ValueError unless a resolved config has that fingerprint."""
    if wanted != fingerprint(config):
        raise ValueError(
            "fingerprint: this pipeline is %s, not %s; use the config that was fitted or "
            "trained on, or fit and train again" % (fingerprint(config), wanted)
        )
