"""Frozen constants from recordings, exactly and in flat memory."""

import statistics
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from onnorm.scaling import constants

from .. import config as configs
from ..errors import UserError
from .decoder import Decoder
from .replay import Frames, steps
from .runner import Runner
from .states import fit_states

_INDEPENDENT = 100  # values give a scale to 7%, which the least alarm limits leave room for
# Over four of the monitor's memories, or four minutes, the limits are trained on the wander itself.
_AMPLE_FRAMES, _AMPLE_S = 16384, 240


def passes(settings: configs.Settings) -> int:
    """How many times `fit` reads each recording."""
    return 3 if settings["method"] == "mad" else 2


def fit(
    settings: configs.Settings,
    recordings: Sequence[Frames],
    tell: Callable[[str], object] = lambda text: None,
    teach: bool = False,
) -> configs.Settings:
    """`settings` with policy frozen, and the constants and alarm limits of all the recordings.

    What they cover too briefly for sound limits has its monitor off, and `tell` hears of it. To
    `teach` is to keep the states that a detector's constants hold already.
    """
    frozen = {key: value for key, value in settings.items() if key != "constants"}
    if teach and not ("anomaly" in settings and "constants" in settings):
        raise UserError("--teach adds to a detector's states; give its fitted file as --config")
    if "anomaly" in settings:
        return fit_states(settings if teach else frozen, recordings, _rate(recordings), tell)
    if settings["scale"] == "none":
        raise UserError('scale "none" has no constants to fit; set it to "samples" or "features"')
    frozen["policy"] = "frozen"

    def values() -> Iterator[np.ndarray]:
        unscaled = configs.load(constants.unscaled(frozen)).settings
        for recording in recordings:
            for step in steps(recording, lambda _, rate: Runner(unscaled, rate)):
                if step.restarted:
                    decoder = Decoder(step.pipeline, physical=False)
                if len(step.words):
                    yield decoder.values(step.words).T

    count, mean, squares = 0, np.zeros(1), np.zeros(1)
    jumps, latest = np.zeros(1), None
    for block in values():  # Chan's merge, which never subtracts two large sums
        before = block[:, :1] if latest is None else latest
        jumps = jumps + (np.diff(block, prepend=before) ** 2).sum(axis=1)
        latest = block[:, -1:]
        size = block.shape[1]
        shift = block.mean(axis=1) - mean
        squares = squares + size * (block.var(axis=1) + shift**2 * count / (count + size))
        count += size
        mean = mean + shift * size / count
    if count < 2:
        unit = "sample" if settings["scale"] == "samples" else "row"
        raise UserError(f"the recordings give {count} {unit}, too few to fit; record for longer")
    scale = np.sqrt(squares / count)
    if settings["method"] == "mad":
        sums = (np.abs(block - mean[:, None]).sum(axis=1) for block in values())
        scale = sum(sums, np.zeros(1)) / count
    names = constants.watched(frozen)
    entries = map(constants.entry, mean.tolist(), scale.tolist())
    fitted = _calibrated(frozen | {"constants": dict(zip(names, entries, strict=True))}, recordings)
    needed = _needed(settings, squares, jumps)
    short = [name for name, least in zip(names, needed, strict=True) if count < least]
    for name in short:
        fitted["constants"][name]["alarm"] = "off"
    if short:
        seconds = (settings["hop"] if settings["scale"] == "features" else 1) / settings["rate_hz"]
        which = "" if short == names else f" for {', '.join(short)}"
        tell(
            f"the drift monitor is off{which}: {count * seconds:.3g} s is too little for sound "
            f"alarm limits; fit on {np.ceil(needed.max() * seconds):.0f} s or more"
        )
    return fitted


def _rate(recordings: Sequence[Frames]) -> float | None:
    rates = [recording.rate_hz for recording in recordings if recording.rate_hz]
    return statistics.median_low(rates) if rates else None


def _needed(settings: configs.Settings, squares: np.ndarray, jumps: np.ndarray) -> np.ndarray:
    """How many values each column's limits take, from its squared deviations and differences.

    Values that correlate by r with their neighbours are worth (1 - r) / (1 + r) independent ones.
    """
    hop = settings["hop"] if settings["scale"] == "features" else 1
    overlap = settings["window"] / hop if settings["scale"] == "features" else 1
    ample = min(_AMPLE_FRAMES, _AMPLE_S * settings["rate_hz"]) / hop
    with np.errstate(invalid="ignore"):  # a constant gives 0 / 0
        correlated = np.minimum(_INDEPENDENT * (4 * squares / jumps - 1), ample)
    return np.fmax(correlated, _INDEPENDENT * overlap)


def _calibrated(frozen: configs.Settings, recordings: Sequence[Frames]) -> configs.Settings:
    """The same constants, with alarm limits that the recordings themselves stay inside."""
    runner = Runner(frozen, _rate(recordings))
    runner.pipeline.calibrate()

    def afresh(*_: object) -> Runner:
        runner.pipeline.reset()
        return runner

    for recording in recordings:
        for _ in steps(recording, afresh):
            pass
    return configs.load(frozen | {"constants": runner.pipeline.baseline()}).settings
