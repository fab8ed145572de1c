"""Named configs, usable wherever a config is, or as the base of one under the key `preset`."""

PRESETS: "dict[str, dict[str, object]]" = {
    "motion": {},
    # What a classifier needs of human movement. Amplitude and posture matter, so nothing is scaled.
    "activity": {
        "window": 128,
        "hop": 32,
        "derived": ["amag = magnitude(ax, ay, az)", "gmag = magnitude(gx, gy, gz)"],
        "features": ["mean", "std", "min", "max", "crossings"],
        "scale": "none",
    },
    # A machine against its own healthy baseline, which the board learns.
    "vibration": {
        "channels": ["ax", "ay", "az"],
        "rate_hz": 833,
        "window": 256,
        "hop": 256,
        "features": ["std", "crest", "kurtosis", "10-50Hz", "50-150Hz", "150-350Hz"],
        "taper": "hann",
        "scale": "features",
        "policy": "learn",
    },
}
