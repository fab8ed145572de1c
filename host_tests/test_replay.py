"""RAW.csv, and `onnorm replay`."""

import csv
import io
import json
from array import array

import numpy as np
import pandas as pd
import pytest

from onnorm import Pipeline
from onnorm.config import fingerprint as identity
from onnorm_host.cli import main
from onnorm_host.offline.rows import RowsWriter
from onnorm_host.recording import table
from onnorm_host.recording.raw import RawWriter
from onnorm_host.recording.reader import Recording

SMALL = {"window": 16, "hop": 5, "warmup": 10}


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noise(count, seed=0):
    return np.random.default_rng(seed).integers(-3000, 3000, (count, 6), np.int16)


def record(config, script, name="raw.csv"):
    """Do what a board and `stream` do, and return the ROWS file."""
    pipeline = Pipeline(config, true_rate_hz=101.37)
    with (
        RawWriter(name, pipeline, label="start") as raw,
        RowsWriter(f"{name}.rows", pipeline, labels=True) as rows,
    ):
        rows.label("start", 0)
        for seed, (action, value) in enumerate(script):
            if action == "frames":
                frames = array("h", noise(value, seed).tobytes())
                raw.write(frames if seed % 2 else frames.tobytes())
                made = pipeline.feed(frames)
                rows.write(pipeline.rows[: made * pipeline.width])
            elif action == "gap":
                raw.gap(value), pipeline.gap(value)
            elif action == "label":
                raw.label(value), rows.label(value, raw.frame)
            elif action == "relearn":
                raw.relearn(), pipeline.relearn()
            else:
                pipeline = Pipeline(config, true_rate_hz=101.37)
                raw.restart(pipeline), rows.restart()
    with open(f"{name}.rows", encoding="utf-8") as file:
        return file.read()


@pytest.mark.parametrize("seed", range(6))
def test_replay_gives_the_boards_rows(seed, capsys, monkeypatch):
    monkeypatch.setattr(table, "BLOCK", 777 if seed % 2 else table.BLOCK)
    rng = np.random.default_rng(seed)
    events = [("gap", 0), ("gap", 41), ("label", 'a, "b"; é\n#'), ("label", ""), ("restart", 0)]
    script = [
        events[rng.integers(len(events))] if rng.random() < 0.2 else ("frames", rng.integers(1, 33))
        for _ in range(120)
    ]
    expected = record(SMALL | {"features": ["min", "7Hz"]}, script)
    assert main(["replay", "raw.csv"]) == 0
    out, err = capsys.readouterr()
    assert out == expected and out.count("\n") > 100
    gaps = [value for action, value in script if action == "gap"]
    assert f"the first of {len(gaps)} gaps; frames lost: {sum(gaps)};" in err
    assert err.count("frames lost") == 1


def test_a_file_cut_anywhere_replays_its_whole_lines(tmp_path):
    record(SMALL, [("frames", 3), ("gap", 12), ("label", "x"), ("frames", 2)])
    data = (tmp_path / "raw.csv").read_bytes()
    frames = np.vstack([noise(3, 0), noise(2, 3)])
    for size in range(data.index(b"\nax,ay") + 19, len(data) + 1):
        (tmp_path / "cut.csv").write_bytes(data[:size])
        told = []
        read = [row for c in Recording("cut.csv", tell=told.append).counts() for row in c.tolist()]
        whole = [line for line in data[:size].split(b"\n")[3:-1] if not line.startswith(b"#")]
        assert read == frames[: len(whole)].tolist()
        assert sum("cut short" in text for text in told) == (data[size - 1] != ord("\n"))


@pytest.mark.parametrize("separator", ",;")
def test_a_recording_survives_a_spreadsheet(tmp_path, capsys, separator):
    expected = record(SMALL, [("frames", 30), ("gap", 3), ("label", "a,=b"), ("frames", 30)])
    cells = list(csv.reader((tmp_path / "raw.csv").read_text().splitlines()))
    width = max(map(len, cells))
    with open("saved.csv", "w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=separator).writerows(r + [""] * (width - len(r)) for r in cells)
    assert main(["replay", "saved.csv"]) == 0
    assert capsys.readouterr().out == expected


def test_another_config_gets_counts_at_its_own_ranges():
    record(SMALL, [("frames", 20)])
    (counts,) = Recording("raw.csv", {"channels": ["gz", "ax"], "accel_range_g": 4}).counts()
    assert counts.tolist() == (noise(20)[:, [5, 0]] * [1, 4]).tolist()


def test_a_recording_from_other_kernels_replays_with_a_notice(monkeypatch, capsys):
    record(SMALL, [("frames", 32)])
    recorded = Pipeline(SMALL).fingerprint
    monkeypatch.setattr(identity, "NUMERIC_VERSION", identity.NUMERIC_VERSION + 1)
    assert main(["replay", "raw.csv"]) == 0
    assert f"recorded with fingerprint {recorded}, but" in capsys.readouterr().err


def test_a_derived_signal_that_saturates_is_told_once(tmp_path, capsys):
    (tmp_path / "f.csv").write_text("ax\n" + "-30000\n30000\n" * 20)
    config = SMALL | {"channels": ["ax"], "derived": ["j = jerk(ax)"], "rate_hz": 104}
    (tmp_path / "c.json").write_text(json.dumps(config))
    assert main(["replay", "f.csv", "--config", "c.json"]) == 0
    assert capsys.readouterr().err.count("f.csv: a derived signal saturates") == 1


@pytest.mark.parametrize("command", [["replay"], ["fit", "-o", "fitted.json"]])
@pytest.mark.parametrize("range_g", [8, 16, 32])
def test_clipping_in_a_recording_is_told_once(tmp_path, capsys, command, range_g):
    frames = noise(4000)
    frames[[5, 6, 900], 2], frames[7, 4] = 32764, -32768
    with RawWriter("raw.csv", Pipeline(SMALL)) as raw:
        raw.write(frames)
    (tmp_path / "c.json").write_text(json.dumps(SMALL | {"accel_range_g": range_g}))
    assert main([*command, "raw.csv", "--config", "c.json"]) == 0
    assert capsys.readouterr().err.count("clipped at full scale: 3 of az, 1 of gy;") == 1


def test_a_reset_to_other_ranges_is_converted_from_there_on():
    with RawWriter("raw.csv", Pipeline(SMALL)) as raw:
        raw.write([[100] * 6])
        raw.restart(Pipeline(SMALL | {"accel_range_g": 32}))
        raw.write([[100] * 6])
    counts = np.vstack(list(Recording("raw.csv", {"channels": ["ax", "gx"]}).counts()))
    assert counts.tolist() == [[100, 100], [200, 100]]


@pytest.mark.parametrize(
    "script, cause",
    [
        ([("frames", 15)], "16 unbroken frames, and it has 15"),
        ([("frames", 9), ("gap", 1)] * 5, "its 5 gaps leave at most 9"),
    ],
)
def test_a_run_without_a_row_fails_with_its_cause(tmp_path, capsys, script, cause):
    record(SMALL, script)
    assert main(["replay", "raw.csv", "-o", "rows.csv"]) == 1
    assert cause in capsys.readouterr().err.splitlines()[-1]
    assert main(["replay", "raw.csv", "raw.csv", "-o", "rows.csv"]) == 1
    assert not (tmp_path / "rows.csv").exists()
    record(SMALL, [("frames", 32)], "good.csv")
    assert main(["replay", "raw.csv", "good.csv"]) == 0 and cause in capsys.readouterr().err


def test_each_file_starts_afresh(capsys):
    one = pd.read_csv(io.StringIO(record(SMALL, [("frames", 32)] * 3)))
    record(SMALL, [("frames", 32)] * 3, "b.csv")
    assert main(["replay", "raw.csv", "b.csv"]) == 0
    both = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert list(both)[-2:] == ["file", "label"] and list(both.file.unique()) == ["raw.csv", "b.csv"]
    for _, part in both.groupby("file"):
        assert part.drop(columns="file").reset_index(drop=True).equals(one)


@pytest.mark.parametrize(
    "old, new, arguments, cause",
    [
        ("", "", ["other.csv"], "window (17, not 16)"),
        ("", "", ["-o", "other.csv"], "--force"),
        ("", "", ["-o", "raw.csv", "--force"], "also an input"),
        ("", "", ["--config", "fast.json"], "101.37 Hz, but the config is for 208 Hz"),
        ("recording: 1", "recording: 2", [], "update onnorm"),
        ("gap: 3", "gap: x", ["-o", "new.csv"], "raw.csv, line 35: the gap note is damaged"),
    ],
)
def test_refusals(tmp_path, capsys, old, new, arguments, cause):
    record(SMALL, [("frames", 30), ("gap", 3)])
    record(SMALL | {"window": 17}, [("frames", 30)], "other.csv")
    (tmp_path / "fast.json").write_text(json.dumps({"rate_hz": 208}))
    (tmp_path / "raw.csv").write_text((tmp_path / "raw.csv").read_text().replace(old, new))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["replay", "raw.csv", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}
