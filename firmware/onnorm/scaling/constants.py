"""What a host needs to fit a config's constants."""

from ..config.settings import resolve
from ..engine.builder import laid_out

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..config.settings import Config


def entry(mean: float, scale: float) -> "Config":
    """One value of `constants`, with the default alarm limits."""
    return {"mean": "%.9f" % mean, "scale": "%.9f" % scale}


def watched(config: "Config | str") -> "list[str]":
    """The names of what `config` scales: its signals, or its columns."""
    config = resolve(config)
    plan, _ = laid_out(config, 1, config["rate_hz"])
    if config["scale"] == "features":
        return [name for _, _, name in plan.columns()]
    return plan.signals


def unwatched(config: "Config") -> "Config":
    """A resolved config without what judges its rows: a detector, limits or a model."""
    dropped = ["anomaly", "sensitivity", "limits", "hold_s", "model"]
    dropped += ["constants", "policy"] if "anomaly" in config else []
    return {key: value for key, value in config.items() if key not in dropped}


def unscaled(config: "Config | str") -> "Config":
    """The config whose columns are the values that `config` scales, in the order of `watched`."""
    config = resolve(config)
    bare = dict(unwatched(config), scale="none", policy="adaptive")
    bare.pop("constants", None)
    bare.pop("trigger", None)
    if config["scale"] != "features":
        keep = [name + "_sample" for name in watched(config)]
        bare.update({"window": 1, "hop": 1, "features": ["sample"], "keep": keep})
    return bare
