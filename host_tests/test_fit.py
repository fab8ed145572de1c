"""`onnorm fit`, and the alarms that `replay` tells of."""

import io
import json
import re
from array import array

import numpy as np
import pandas as pd
import pytest
from scipy import signal as dsp

from machines import ROW_S, Machine, Watch
from onnorm import Pipeline
from onnorm_host.cli import main
from onnorm_host.console.notices import alarm_text
from onnorm_host.recording import table
from onnorm_host.recording.raw import RawWriter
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
    found = pd.DataFrame(fitted["constants"].values())
    np.testing.assert_allclose(found["mean"].astype(float), mean, atol=1e-4, rtol=0)
    np.testing.assert_allclose(found["scale"].astype(float), spread, rtol=2**-14)
    rows, told = onnorm("replay a.csv b.csv --config f.json")
    assert rows.ready.all() and not told
    np.testing.assert_allclose(rows.iloc[:, 2:4], (both - mean) / spread, atol=0.005, rtol=0.003)


def test_replay_tells_every_alarm_that_a_board_would(onnorm, tmp_path):
    rng = np.random.default_rng(3)
    save("healthy.csv", rng.normal(0, 100, (5000, 2)))
    shift = np.repeat([[0, 0], [0, 300], [0, -300], [0, 0]], [500, 1500, 2500, 3000], axis=0)
    later = save("later.csv", rng.normal(shift, 100)).astype(int).tolist()
    onnorm("fit healthy.csv --config c.json -o f.json", SAMPLES | {"window": 64})
    board = Pipeline(json.loads((tmp_path / "f.json").read_text()))
    expected, rows = [], []
    for number, frame in enumerate(later):
        before = board.alarms[2]
        rows += board.transform(array("h", frame))
        if board.alarms[2] != before:
            expected.append(f"onnorm: later.csv: {alarm_text('ay', board.alarms[2], number)}")
    replayed, told = onnorm("replay later.csv --config f.json")
    assert told.splitlines() == expected and "shifted up" in told and "shifted down" in told
    np.testing.assert_allclose(replayed, rows, rtol=1e-6)


def test_a_scaler_that_is_still_learning_says_so_and_can_be_fitted(onnorm):
    record("a.csv", Machine().run(1, 1.3))
    config = {"preset": "vibration", "scale": "features"}
    rows, told = onnorm("replay a.csv --rate 833 --config c.json", config)
    assert not rows.ready.any() and 'ends within "learn_s"' in told
    onnorm("fit a.csv --rate 833 --config c.json -o f.json", config)
    rows, told = onnorm("replay a.csv --config f.json")
    assert rows.ready.all() and not told
    assert rows.ax_std.std(ddof=0) == pytest.approx(1, abs=0.01)


def record(name, counts):
    with RawWriter(name, Pipeline("vibration")) as raw:
        raw.write(counts)
    return counts


def test_fit_finds_the_states_that_a_board_learns_and_replay_tells_one_line(onnorm, tmp_path):
    machine = Machine()
    healthy = record("healthy.csv", machine.shift(15))
    assert 'ends within "learn_s"' in onnorm("replay healthy.csv")[1]
    assert "4 states" in onnorm("fit healthy.csv --config vibration -o f.json")[1]
    board = Watch(learn_s=len(healthy) // 256 * ROW_S)
    board.feed(healthy)
    fitted = json.loads((tmp_path / "f.json").read_text())
    assert fitted["constants"] == board.pipeline.baseline()

    record("later.csv", np.vstack([machine.run(1, 15, size) for size in (1, 2, 1, 1, 3)]))
    rows, told = onnorm("replay later.csv --config f.json")
    began, ended, again = rows.frame[rows.alarm.diff().abs() == 1]
    lines = told.splitlines()
    assert len(lines) == 3 and f"alarm at frame {again} " in lines[2]
    assert re.search(rf"alarm at frame {began} \(1\d.\d s\): ax_\w+ rose from .* to .* g", lines[0])
    assert f"back to normal at frame {ended} " in lines[1]

    record("other.csv", machine.run(0.52, 20))
    assert "alarm" in onnorm("replay other.csv --config f.json")[1]
    assert "5 states" in onnorm("fit other.csv --config f.json --teach -o g.json")[1]
    assert not onnorm("replay other.csv healthy.csv --config g.json")[1]
    assert "--teach" in onnorm("fit other.csv --config vibration --teach -o h.json", status=1)[1]


def test_two_rows_fit_a_detector_that_raises_no_alarm(onnorm):
    record("short.csv", Machine().run(1, 0.7))
    record("healthy.csv", Machine().run(1, 30))
    assert "fit on 7 s or more" in onnorm("fit short.csv --config vibration -o f.json")[1]
    rows, told = onnorm("replay healthy.csv --config f.json")
    assert not told and not rows.alarm.any()
    record("faulty.csv", Machine().run(1, 15, 3))
    onnorm("fit healthy.csv --config f.json --teach -o g.json")
    assert onnorm("replay faulty.csv --config g.json")[0].alarm.any()


@pytest.mark.parametrize("scale", ["samples", "features"])
def test_too_little_data_turns_the_monitor_off_and_says_how_much_it_takes(onnorm, scale):
    rng = np.random.default_rng(5)
    config = {"channels": ["ax", "ay"], "window": 32, "features": ["std"], "scale": scale}
    healthy = dsp.lfilter([1], [1, -0.9], rng.normal(0, 50, (40_000, 2)), axis=0)
    save("healthy.csv", healthy)
    save("faulty.csv", 5 * healthy[:9000])
    save("short.csv", healthy[:64])
    told = onnorm("fit short.csv --rate 104 --config c.json -o f.json", config)[1]
    assert "the drift monitor is off: 0.615 s is too little" in told
    assert "alarm" not in onnorm("replay healthy.csv --rate 104 --config f.json")[1]
    for _ in range(3):  # how much the values correlate shows better as they grow in number
        if asked := re.search(r"fit on (\d+) s or more", told):
            save("short.csv", healthy[: 104 * int(asked[1]) + 104])
            told = onnorm("fit short.csv --rate 104 --config c.json -o f.json --force", config)[1]
    assert "off" not in told
    assert "alarm" not in onnorm("replay healthy.csv --rate 104 --config f.json")[1]
    assert "alarm" in onnorm("replay faulty.csv --rate 104 --config f.json")[1]


def test_alarm_limits_may_be_edited_but_constants_may_not(onnorm, tmp_path):
    save("a.csv", np.random.default_rng(6).normal(0, 100, (3000, 2)))
    onnorm("fit a.csv --rate 104 --config c.json -o f.json", SAMPLES)
    fitted = json.loads((tmp_path / "f.json").read_text())
    fitted["constants"]["ax"]["alarm"]["max_shift"] = "0"
    assert "alarm on ax" in onnorm("replay a.csv --rate 104 --config c.json", fitted)[1]
    fitted["constants"]["ax"]["mean"] = "50"
    assert "edited" in onnorm("replay a.csv --rate 104 --config c.json", fitted, status=1)[1]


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
