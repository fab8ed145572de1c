"""The six-axis frames that benchmarks play."""

import numpy as np
from numpy.typing import NDArray

FRAMES = 1152  # whole blocks, but no window's length: that would make sliding too easy


def signals(recording: NDArray[np.int16] | None = None) -> dict[str, NDArray[np.int16]]:
    """By name. A `recording` takes the place of the generated motion."""
    rng, time = np.random.default_rng(0), np.arange(FRAMES)[:, None]
    rest = rng.normal([0, 0, 2048, 0, 0, 0], 1, (FRAMES, 6))
    gesture = np.sin(time * rng.uniform(0.05, 0.2, 6)) * np.sin(time * np.pi / 288) ** 4
    made = {
        "motion": rest + 3000 * gesture + rng.normal(0, 30, rest.shape),
        "quiet": rest,
        "noise": rng.uniform(-32768, 32767, rest.shape),
        "ramps": (time - FRAMES // 2) * 56 * [1, -1, 1, -1, 1, -1],  # every sample is a new extreme
        "spikes": rest + 30000 * (rng.random(rest.shape) < 0.02),  # the score's slow path
    }
    if recording is not None:
        made["motion"] = np.resize(recording, (FRAMES, 6))
    return {name: frames.round().astype(np.int16) for name, frames in made.items()}
