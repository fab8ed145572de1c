"""What `onnorm bench` times."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from onnorm.config.presets import PRESETS
from onnorm.config.settings import resolve
from onnorm.scaling.constants import entry, watched

from ..config import Settings

_TURNS = [hz / 104 for hz in (5, 13, 31)]
SCORE: Settings = {"window": 1, "features": ["sample"]}
STANDARD: Settings = {"window": 128, "hop": 128, "features": ["min", "max", "5Hz", "13Hz", "31Hz"]}
_NAMED = "sample min max mean var std rms mad p50 iqr skew kurtosis crest crossings spectrum"
_NAMED += " segments8 acf4 peak_hz"
# Each feature, with the expression that makes its peer in onboard/ulab_peer.py
FEATURES = {name: f"FEATURES[{name!r}]" for name in _NAMED.split()}
FEATURES |= {
    "13Hz": "tones([13 / 104], 128)",
    "10-20Hz": "band(13, 24)",
    "centroid_hz": "centroid(128)",
}
_AXES = resolve({})["channels"]
_PAIRS = [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (4, 5)]
# scipy.signal.butter(2, 0.3, fs=104, output="sos")
_GRAVITY = [8.10836763e-05, 0.000162167353, 8.10836763e-05, 1.0, -1.97436936, 0.974693694]
_FORMULAS = ("magnitude(ax, ay, az)", "jerk(ax)", "lowpass(ax, 1Hz)", "highpass(ax, 1Hz)")
_EXTREMES = "lambda x: (np.min(x, axis=0), np.max(x, axis=0))"
WINDOWS, BLOCKS = (16, 128, 1024), (1, 8, 32, 128)


@dataclass(frozen=True)
class Case:
    """`ulab` and `plain` are expressions that make the peers, where there are any."""

    name: str
    config: Settings
    block: int = 128
    signal: str = "motion"
    ulab: str = ""
    plain: str = ""
    settled: bool = True  # timed once the gain has stopped falling
    buffers: int = 1  # that the calls take in turn

    @property
    def channels(self) -> int:
        return len(resolve(self.config)["channels"])


def _unscaled(feature: str, window: int = 128, hop: int = 128) -> Settings:
    return {"window": window, "hop": hop, "features": [feature], "scale": "none"}


def _frozen(config: Settings) -> Settings:
    constants = {name: entry(0, 500) for name in watched(config)}
    return config | {"policy": "frozen", "constants": constants}


def _scalers() -> Iterator[Case]:
    for scale, base in (("samples", SCORE), ("features", STANDARD)):
        for method in ("std", "mad"):
            yield Case(f"{scale}, {method}", base | {"scale": scale, "method": method})
        yield Case(f"{scale}, frozen", _frozen(base | {"scale": scale}))
        yield Case(f"{scale}, learning", base | {"scale": scale, "policy": "learn"})


def _presets() -> Iterator[Case]:
    for preset in PRESETS:
        yield Case(preset, {"preset": preset}, 32)
    trigger = {"signal": "gmag", "above": 150}
    yield Case("activity, with a trigger", {"preset": "activity", "trigger": trigger}, 32)


def _gravity_parts(derived: Settings) -> Iterator[Case]:
    for part in ("vertical", "horizontal"):
        for name, first, axes in ((part, 0, ""), (f"{part}, of the gyro", 3, "gx, gy, gz, ")):
            config = derived | {"derived": [f"d = {part}({axes}ax, ay, az)"]}
            yield Case(name, config, ulab=f"gravity({_GRAVITY}, {first}, {part == 'horizontal'})")


def summary() -> dict[str, list[Case]]:
    """Everything once, under the title of its table."""
    every_frame = _unscaled("spectrum", hop=1)
    derived = _unscaled("sample") | {"keep": ["d_*"]}
    pairs = _unscaled("") | {"features": [f"corr({_AXES[a]},{_AXES[b]})" for a, b in _PAIRS]}
    velocity = _unscaled("velocity") | {"keep": ["a*"]}
    return {
        "Headline": [
            Case("Score", SCORE, ulab="score(6)", plain="plain(False, ())"),
            Case("Standard", STANDARD, ulab=f"standard({_TURNS})", plain=f"plain(True, {_TURNS})"),
            Case(
                "Score, one frame a call", SCORE, 1, ulab="score_one(6)", plain="plain(False, ())"
            ),
            Case("The same, another buffer each time", SCORE, 1, buffers=2),
            Case("Score, first 256 frames", SCORE, settled=False),
            Case("Standard, first 256 frames", STANDARD, settled=False),
        ],
        "Each feature alone, unscaled, at window and hop 128": [
            *(Case(name, _unscaled(name), ulab=peer) for name, peer in FEATURES.items()),
            Case("min and max", _unscaled("min") | {"features": ["min", "max"]}, ulab=_EXTREMES),
            Case("corr, six pairs", pairs, ulab=f"corr({_PAIRS})"),
            Case("velocity", velocity, ulab="velocity(13, 128)"),
            Case("spectrum, hop 1", every_frame, 1, ulab="sliding(FEATURES['spectrum'], 128, 6)"),
        ],
        "One derived signal": [
            *(
                Case(formula.partition("(")[0], derived | {"derived": [f"d = {formula}"]})
                for formula in (*_FORMULAS, "envelope(ax, 20Hz)")
            ),
            *_gravity_parts(derived),
        ],
        "Scaling: samples as in Score, features as in Standard": list(_scalers()),
        "Presets, 32 frames a call": list(_presets()),
    }


def sweep() -> dict[str, dict[str, list[Case]]]:
    """Tables in which one thing varies: by title, then by the heading of each column."""
    alone = [Case(name, _unscaled(name)) for name in FEATURES]
    scaled = [*alone, *_scalers()]
    everything = [*scaled, *_presets()]

    def shaped(window: int, hop: int) -> list[Case]:
        block = 32 if hop > 1 else 1
        return [Case(name, _unscaled(name, window, hop), block) for name in FEATURES]

    def narrowed(case: Case, count: int) -> Case:
        config = case.config | {"channels": resolve({})["channels"][:count]}
        return replace(case, config=_frozen(config) if "constants" in config else config)

    return {
        "By window/hop, 32 frames a call, or 1 at hop 1": {
            f"{window}/{hop}": shaped(window, hop)
            for window in WINDOWS
            for hop in sorted({1, 16, window})
        },
        "By frames a call": {
            str(block): [replace(case, block=block) for case in everything] for block in BLOCKS
        },
        "By channels": {
            str(count): [narrowed(case, count) for case in scaled] for count in (1, 3, 6)
        },
        "By signal": {
            signal: [replace(case, signal=signal) for case in everything]
            for signal in ("motion", "quiet", "noise", "ramps", "spikes")
        },
    }
