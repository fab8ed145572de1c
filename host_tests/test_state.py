"""Saving and restoring, and what a release's users have stored."""

import json
import random
import zlib
from pathlib import Path

import numpy as np
import pytest

from onnorm import Pipeline
from onnorm.config.fingerprint import NUMERIC_VERSION
from signals import integers, make, random_case

STORED = Path(__file__).with_name("stored") / "state-1.json"


@pytest.mark.parametrize("seed", range(500, 540))
def test_a_restored_pipeline_gives_the_rows_of_an_unbroken_one(seed):
    config, frames = random_case(seed, 300)
    cut = random.Random(seed).randrange(1, 200)
    unbroken, restored = Pipeline(config, 32), Pipeline(config, 9)
    integers(unbroken, frames[:cut])
    integers(restored, frames[::-1])
    restored.restore(unbroken.save())
    assert np.array_equal(integers(restored, frames[cut:]), integers(unbroken, frames[cut:]))
    assert restored.save() == unbroken.save()


def test_state_from_another_config_or_rate_is_refused():
    data = Pipeline({}).save()
    for other in (Pipeline({"alpha": 0.02}), Pipeline({}, true_rate_hz=103)):
        with pytest.raises(ValueError, match="another config or rate"):
            other.restore(data)


def test_damaged_state_is_refused_and_changes_nothing():
    config = {"channels": ["x"], "window": 4}
    used, fresh = Pipeline(config), Pipeline(config)
    integers(used, make(["noise"], 30))
    data, before = used.save(), fresh.save()
    flipped = [data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :] for at in range(len(data))]
    for damaged in flipped + [data[:at] for at in range(len(data))] + [data + b"\0"]:
        with pytest.raises(ValueError, match="damaged"):
            fresh.restore(damaged)
    assert fresh.save() == before


def test_a_later_format_asks_for_an_upgrade():
    body = b"ONS\x02" + Pipeline({}).save()[4:-4]
    with pytest.raises(ValueError, match="version 2.*update onnorm"):
        Pipeline({}).restore(body + zlib.crc32(body).to_bytes(4, "little"))


@pytest.mark.parametrize("case", json.loads(STORED.read_text()), ids=lambda case: case["name"])
def test_stored_state_still_opens_and_gives_the_same_integers(case):
    """If this fails, users' fingerprints or saved state have changed meaning: migrate them."""
    pipeline = Pipeline(case["config"], fingerprint=case["fingerprint"])
    pipeline.restore(bytes.fromhex(case["state"]))
    frames = np.arange(200)[:, None] ** 3 % [1999, 65536] - [0, 32768]
    assert NUMERIC_VERSION == 1
    assert zlib.crc32(integers(pipeline, frames).astype("<i4").tobytes()) == case["rows"]
