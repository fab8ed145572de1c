"""Frozen constants from recordings, exactly and in flat memory."""

import statistics
from collections.abc import Iterator, Sequence

import numpy as np

from onnorm.scaling import constants

from .. import config as configs
from ..errors import UserError
from .decoder import Decoder
from .replay import Frames, steps
from .runner import Runner


def passes(settings: configs.Settings) -> int:
    """How many times `fit` reads each recording."""
    return 3 if settings["method"] == "mad" else 2


def fit(settings: configs.Settings, recordings: Sequence[Frames]) -> configs.Settings:
    """`settings` with policy frozen, and the constants and alarm limits of all the recordings."""
    if settings["scale"] == "none":
        raise UserError('scale "none" has no constants to fit; set it to "samples" or "features"')
    frozen = {key: value for key, value in settings.items() if key != "constants"}
    frozen["policy"] = "frozen"
    work = passes(settings) * sum(recording.length for recording in recordings)

    def values() -> Iterator[np.ndarray]:
        unscaled = configs.load(constants.unscaled(frozen)).settings
        for recording in recordings:
            for step in steps(recording, lambda _, rate: Runner(unscaled, rate, work)):
                if step.restarted:
                    decoder = Decoder(step.pipeline, physical=False)
                if len(step.words):
                    yield decoder.values(step.words).T

    count, mean, squares = 0, np.zeros(1), np.zeros(1)
    for block in values():  # Chan's merge, which never subtracts two large sums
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
    return _calibrated(
        frozen | {"constants": dict(zip(names, entries, strict=True))}, recordings, work
    )


def _calibrated(
    frozen: configs.Settings, recordings: Sequence[Frames], work: int
) -> configs.Settings:
    """The same constants, with alarm limits that the recordings themselves stay inside."""
    rates = [recording.rate_hz for recording in recordings if recording.rate_hz]
    runner = Runner(frozen, statistics.median_low(rates) if rates else None, work)
    runner.pipeline.calibrate()

    def afresh(*_: object) -> Runner:
        runner.pipeline.reset()
        return runner

    for recording in recordings:
        for _ in steps(recording, afresh):
            pass
    return configs.load(frozen | {"constants": runner.pipeline.baseline()}).settings
