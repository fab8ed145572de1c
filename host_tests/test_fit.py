"""`onnorm fit`, and the alarms that `replay` tells of."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest

from onnorm import Pipeline
from onnorm.scaling import constants
from onnorm_host.cli import main
from onnorm_host.recording import table
from support import real_data

SAMPLES = {"channels": ["ax", "ay"], "window": 1, "features": ["sample"]}


@pytest.fixture
def onnorm(tmp_path, monkeypatch, capsys):
    """Runs a command, with c.json holding `config`; gives what it printed and what it told."""
    monkeypatch.chdir(tmp_path)

    def run(command, config=None, status=0):
        (tmp_path / "c.json").write_text(json.dumps(config))
        assert main(command.split()) == status, capsys.readouterr().err
        out, err = capsys.readouterr()
        return pd.read_csv(io.StringIO(out)) if out else None, err

    return run


def save(name, counts):
    pd.DataFrame(np.rint(counts).astype(int), columns=["ax", "ay"]).to_csv(name, index=False)
    return np.rint(counts)


@pytest.mark.parametrize("method", ["std", "mad"])
@pytest.mark.parametrize("scale", ["samples", "features"])
def test_constants_are_those_of_all_files_together(onnorm, monkeypatch, method, scale):
    monkeypatch.setattr(table, "BLOCK", 1000)
    rng = np.random.default_rng(2)
    a = save("a.csv", rng.normal([30000, -50], [3, 400], (1500, 2)))
    b = save("b.csv", rng.normal([30010, 900], [3, 20], (403, 2)))
    config = SAMPLES | {"method": method, "scale": scale}
    if scale == "features":
        config |= {"window": 4, "hop": 4, "features": ["max"]}
        a, b = (x[: len(x) // 4 * 4].reshape(-1, 4, 2).max(axis=1) for x in (a, b))
    _, told = onnorm("fit a.csv b.csv --config c.json -o f.json", config)
    both = np.vstack([a, b])
    mean = both.mean(axis=0)
    spread = both.std(axis=0) if method == "std" else np.abs(both - mean).mean(axis=0)
    with open("f.json") as file:
        fitted = json.load(file)
    assert fitted["policy"] == "frozen" and Pipeline(fitted).fingerprint in told
    for entry, *exact in zip(fitted["constants"].values(), mean, spread, strict=True):
        expected = constants.entry(*exact)
        assert (entry["mean"], entry["scale"]) == (expected["mean"], expected["scale"])
    rows, told = onnorm("replay a.csv b.csv --config f.json")
    assert rows.ready.all() and not told
    np.testing.assert_allclose(rows.iloc[:, 2:4], (both - mean) / spread, atol=0.005, rtol=0.003)


def test_replay_tells_of_an_alarm_and_of_its_end(onnorm):
    rng = np.random.default_rng(3)
    save("healthy.csv", rng.normal(0, 100, (5000, 2)))
    shift = np.repeat([[0, 0], [0, 300], [0, 0]], [2000, 2000, 16000], axis=0)
    save("later.csv", rng.normal(shift, 100))
    onnorm("fit healthy.csv --config c.json -o f.json", SAMPLES | {"window": 64})
    first, *_, last = onnorm("replay later.csv --config f.json")[1].splitlines()
    assert 2000 < int(re.search(r"later.csv: drift alarm on ay at frame (\d+)", first)[1]) < 4000
    assert "ay is back to normal" in last


@pytest.mark.parametrize(
    "config, cause",
    [({"scale": "none"}, "no constants"), ({"scale": "features", "window": 64}, "for longer")],
)
def test_refusals(onnorm, tmp_path, config, cause):
    save("a.csv", np.ones((50, 2)))
    assert cause in onnorm("fit a.csv --config c.json -o f.json", SAMPLES | config, status=1)[1]
    assert not (tmp_path / "f.json").exists()


def test_thermal_drift_alarms_a_frozen_scaler_but_not_an_adaptive_one(onnorm, tmp_path):
    lines = real_data("thermal-drift/imu_raw_data.csv").read_text().splitlines(keepends=True)
    five_minutes = round(300 * 1.9786)
    (tmp_path / "all.csv").write_text("".join(lines))
    (tmp_path / "start.csv").write_text("".join(lines[: 1 + five_minutes]))
    config, units = {"rate_hz": 2, "window": 1, "features": ["sample"]}, "--units m/s2,rad/s"
    onnorm(f"fit start.csv --config c.json -o f.json {units}", config)
    assert "alarm" not in onnorm(f"replay start.csv --config f.json {units}")[1]
    assert "drift alarm on az" in onnorm(f"replay all.csv --config f.json {units}")[1]
    rows, told = onnorm(f"replay all.csv --config c.json {units}", config)
    worst = rows.az_sample.rolling(five_minutes).mean().abs().max()
    print(f"largest five-minute mean of the adaptive score: {worst:.2f}")
    assert worst <= 1.5 and not told
