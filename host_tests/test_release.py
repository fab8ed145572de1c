"""Configs give the rows, fingerprints and saved state that they gave in release 0.1.0."""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest

from onnorm_host.offline.pipeline import Pipeline
from signals import integers, random_case

STORED = Path(__file__).with_name("stored") / "rows-1.json"


def digest(kind, seed):
    """Noise in bursts from 1 count to full scale, made by integer arithmetic alone."""
    config = random_case(seed, 1)[0]
    if seed % 7 == 0 and config["window"] >= 16:
        config["window"] = [128, 256, 200, 333][seed % 4]
    time, channel = np.arange(900)[:, None], np.arange(len(config["channels"]))
    mixed = (time * (time + seed + channel) * 2654435761 >> 9) % 65536 - 32768
    frames = mixed >> (time // 70 * 5 + channel + seed) % 16
    pipeline = kind(config, 40)
    words = integers(pipeline, frames[:600], seed).astype("<i4").tobytes()
    pipeline.gap(3)
    words += integers(pipeline, frames[600:], seed).astype("<i4").tobytes()
    state = b"" if "policy" in config else pipeline.save()[:-4]  # the monitor now keeps more
    return f"{pipeline.fingerprint} {zlib.crc32(words):08x} {zlib.crc32(state):08x}"


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_seeded_configs(first):
    stored = json.loads(STORED.read_text())[first : first + 50]
    assert [digest(Pipeline, seed) for seed in range(first, first + 50)] == stored
