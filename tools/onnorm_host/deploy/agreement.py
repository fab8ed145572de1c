"""Whether a board computes the integers that this computer does."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from onnorm import Pipeline

from .selftest import self_test
from .target import Target

_SMALL = {"channels": ["ax", "gx"], "window": 16, "hop": 8, "warmup": 2}
COMMON = (  # between them, they run the kernels of most configs
    {**_SMALL, "features": ["sample", "min", "max", "10Hz"]},
    {
        **_SMALL,
        "derived": ["m = magnitude(ax, gx)"],
        "features": ["mean", "std", "crest", "p50", "kurtosis", "10-30Hz"],
        "scale": "features",
    },
)
_HOPS = 4
_FEWEST_FRAMES = 64


def hurried(config: dict[str, Any]) -> dict[str, Any]:
    """The config, changed so that a short test gets past its warm-up and, if it can, learning."""
    config = {**config, "warmup": min(config["warmup"], 2)}
    if config["policy"] == "learn":
        learn_s = (config["window"] + 2 * config["hop"]) / config["rate_hz"]
        with suppress(ValueError):
            return Pipeline({**config, "learn_s": learn_s}, 1).config
    return config


def equal_rows(target: Target, configs: Iterable[dict[str, Any]]) -> int | None:
    """How many rows of these configs the board gave, or None if any differs from ours."""
    target.load("selftest", afresh=True)
    total = 0
    for config in configs:
        text = json.dumps(config)
        frames = max(config["window"] + _HOPS * config["hop"], _FEWEST_FRAMES)
        call = f"self_test({text!r}, {frames}, True)"
        rows, crc = target.repl.value(call, timeout=3 * target.repl.patience)
        if (rows, crc) != self_test(text, frames):
            return None
        total += rows
    return total
