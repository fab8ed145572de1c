"""Named configs, usable wherever a config is, or as the base of one under the key `preset`."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .settings import Config

PRESETS: "dict[str, Config]" = {
    "motion": {},
    # What a classifier needs of human movement. Amplitude and posture matter, so nothing is scaled.
    "activity": {
        "window": 128,
        "hop": 32,
        "derived": ["amag = magnitude(ax, ay, az)", "gmag = magnitude(gx, gy, gz)"],
        "features": ["mean", "std", "min", "max", "crossings"],
        "scale": "none",
    },
    # A machine against its own healthy states, which the board learns.
    "vibration": {
        "channels": ["ax", "ay", "az"],
        "rate_hz": 833,
        "window": 256,
        "hop": 256,
        "features": ["std", "crest", "kurtosis", "velocity", "10-50Hz", "50-150Hz", "150-350Hz"],
        "taper": "hann",
        "scale": "none",
        "anomaly": True,
    },
}


def base_of(config: "Config") -> "Config":
    """The settings of the preset that `config` names.

    Where it sets how `vibration` is scaled, that preset is the same columns under a learned scaler.
    """
    base, constants = dict(PRESETS[config["preset"]]), config.get("constants")
    if "anomaly" in base and "anomaly" not in config:
        scaled = config.get("scale", "none") != "none" or "policy" in config or "method" in config
        if (scaled or constants) and not (isinstance(constants, dict) and "states" in constants):
            features = [name for name in base["features"] if name != "velocity"]
            base.update(features=features, scale="features", policy="learn")
            del base["anomaly"]
    if "taper" in base and "rate_hz" in config:  # its bands go with the rate that they need
        from .settings import rate

        half = rate("rate_hz", config["rate_hz"]) / 2
        base["features"] = [
            f for f in base["features"] if "-" not in f or int(f[:-2].split("-")[1]) <= half
        ]
    return base
