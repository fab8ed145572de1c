"""The windows and columns that `train` chooses among."""

from itertools import combinations

import numpy as np

from onnorm.engine.builder import laid_out
from onnorm.units import ACCEL, GYRO

from .. import config as configs
from ..errors import UserError

WINDOWS = (8, 16, 32, 64, 128, 256, 512)  # powers of two, for the FFT
# A Pico's share of time for the features, and what they take of it for each sample of a window
_LOAD, _SAMPLE_S = 0.4, 10e-6
_LONGEST_WITH_JERKS, _LONGEST_WITH_GRAVITY = 128, 256  # a Pico holds a window of every signal
_PLAIN = ["mean", "std", "min", "max", "crossings"]


def near_seconds(seconds: float, rate_hz: float) -> int:
    """The window that lasts about so long."""
    return min(WINDOWS, key=lambda window: abs(np.log(window / rate_hz / seconds)))


def offered(
    fixed: configs.Settings, window: int, any_way_up: bool, hop: int | None = None
) -> configs.Settings:
    """A resolved config with the `fixed` keys, and otherwise many columns over this window."""
    channels, rate = fixed["channels"], fixed["rate_hz"]
    triads = {t[0][0]: ", ".join(t) for t in (ACCEL, GYRO) if set(t) <= set(channels)}
    derived = {f"{name}mag": f"magnitude({axes})" for name, axes in triads.items()}
    gravity = "a" in triads and (any_way_up or window <= _LONGEST_WITH_GRAVITY)
    for name, vector in triads.items() if gravity else ():
        vector += f", {triads['a']}" * (name == "g")
        derived |= {f"{name}v": f"vertical({vector})", f"{name}h": f"horizontal({vector})"}
    if any_way_up and ("a" not in triads or {"derived", "keep"} & set(fixed)):
        raise UserError(
            '--any-way-up needs ax, ay and az, and picks its own "derived" and "keep"; '
            "leave out the option, or those keys"
        )
    derived = {name: formula for name, formula in derived.items() if name not in channels}
    axes = list(derived) if any_way_up else list(channels)
    jerks = {f"{name}-jerk": f"jerk({name})" for name in axes[:6] if len(name) < 28}
    jerks = {} if "features" in fixed or window > _LONGEST_WITH_JERKS else jerks
    config: configs.Settings = {"window": window, "scale": "none"}
    config["derived"] = [f"{name} = {formula}" for name, formula in (derived | jerks).items()]
    if "derived" in fixed:
        derived, jerks = {text.partition("=")[0].strip(): "" for text in fixed["derived"]}, {}
    signals = list(dict.fromkeys([*axes, *derived]))
    # Overlap, then the dearer features, give way where a fast rate would be too much for a Pico.
    second = rate * (len(signals) + len(jerks))
    hop = fixed.get("hop", hop)
    hops = [hop] if hop else [max(window // part, 1) for part in (4, 2, 1)]
    fitting = [each for each in hops if second * window / each * _SAMPLE_S < _LOAD]
    config["hop"] = (fitting or hops[-1:])[0]
    if "features" in fixed:
        keep = [f"{name}_*" for name in signals] if any_way_up else ["*"]
    elif not fitting or window < WINDOWS[0]:
        config["features"], keep = _PLAIN, [f"{name}_*" for name in signals]
    else:
        whole = [*_PLAIN, "p25", "p50", "p75", "skew", "kurtosis", *_bands(window, rate)]
        whole += [f"acf{window // 8}", "centroid_hz"]
        pairs = [pair for at in (0, 3) for pair in combinations(axes[at : at + 3], 2)]
        config["features"] = [*whole, "segments8", *(f"corr({a},{b})" for a, b in pairs)]
        keep = [f"{name}_{feature}" for name in signals for feature in whole]
        keep += [f"{name}_segment*" for name in signals] + ["*_corr"] * bool(pairs)
        keep += [f"{name}_{feature}" for name in jerks for feature in ("std", "kurtosis")]
    return configs.load(config | {"keep": keep} | fixed).settings


def _bands(window: int, rate_hz: float) -> list[str]:
    """Up to five that widen by octaves. Each holds a bin even if the true rate is a tenth off."""
    top = 0.44 * window
    edges = [0.5, *(edge for edge in (2.5, 4.5, 8.5, 16.5) if edge + 1.5 < top), top]
    hz = [np.format_float_positional(e * rate_hz / window, 3, False, False, "-") for e in edges]
    return [f"{low}-{high}Hz" for low, high in zip(hz, hz[1:], strict=False)]


def names(settings: configs.Settings) -> list[str]:
    """Those of the features' columns."""
    return [name for _, _, name in laid_out(settings, 1, settings["rate_hz"])[0].columns()]


def trimmed(settings: configs.Settings, fixed: configs.Settings) -> configs.Settings:
    """Without the features and derived signals that nothing needs, unless they are `fixed`."""
    plan, _ = laid_out(settings, 1, settings["rate_hz"])
    needed = {*plan.signals, settings.get("trigger", {}).get("signal")}
    derived: list[str] = []
    for text in reversed(settings["derived"]):
        name, _, formula = text.replace(" ", "").partition("=")
        if name in needed:
            needed.update(formula.partition("(")[2].rstrip(")").split(","))
            derived.insert(0, text)
    lean = {"derived": derived, "features": [feature.name for feature in plan.features]}
    return settings | {key: value for key, value in lean.items() if key not in fixed}
