"""The ROWS writer."""

from array import array

import numpy as np
import pandas as pd
import polars as pl
import pytest

from onnorm import Pipeline
from onnorm_host.offline import rows
from onnorm_host.offline.rows import RowsWriter

PLAIN = {"channels": ["ax", "gx", "t"], "window": 1, "features": ["sample"], "scale": "none"}


def words_of(config, frames):
    pipeline = Pipeline(config, block=len(frames))
    made = pipeline.feed(array("h", np.ravel(frames)))
    return pipeline, np.array(pipeline.rows[: made * pipeline.width]).reshape(made, -1)


def test_values_are_in_g_and_dps(tmp_path):
    pipeline, words = words_of(PLAIN, [[1028, -13, 7]])
    with RowsWriter(tmp_path / "r.csv", pipeline) as writer:
        writer.write(words)
        expected = "frame,ready,ax_sample,gx_sample,t_sample\n0,1,0.501664,-0.91,7.0\n"
        assert (tmp_path / "r.csv").read_text() == expected  # before the file is closed


def test_chunking_and_format_change_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "BATCH", 300)
    rng = np.random.default_rng(1)
    pipeline, words = words_of({"window": 8, "hop": 3}, rng.integers(-9000, 9000, (600, 6)))
    for name, live, pieces in ("a.csv", True, 150), ("b.csv", False, 1), ("c.parquet", False, 40):
        with RowsWriter(tmp_path / name, pipeline, labels=True, live=live) as writer:
            writer.label("sit", 0)
            writer.label('a "b", c', 301)
            for piece in np.split(words, np.sort(rng.integers(0, len(words), pieces))):
                writer.write(array("i", piece.ravel()))
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
    table = pl.read_parquet(tmp_path / "c.parquet")
    assert table.equals(pl.read_csv(tmp_path / "a.csv", schema=table.schema))
    assert table["label"].to_list() == ["sit" if t < 301 else 'a "b", c' for t in table["frame"]]
    assert len(list(tmp_path.iterdir())) == 3


def test_frames_are_unwrapped(tmp_path):
    with RowsWriter(tmp_path / "r.csv", Pipeline(PLAIN)) as writer:
        for frame in (2**30 - 1, 1, 2**29, 0):
            writer.write([frame, 1, 0, 0, 0])
        writer.restart()
        writer.write([5, 1, 0, 0, 0])
    frames = pd.read_csv(tmp_path / "r.csv").frame.tolist()
    assert frames == [2**30 - 1, 2**30 + 1, 2**30 + 2**29, 2**31, 5]


@pytest.mark.parametrize(
    "label, cell",
    [
        ("=1+1", "'=1+1"),
        ("-x", "'-x"),
        ("-1", "-1"),
        ("\x1b[2J", r"\x1b[2J"),
        ("a\u200cb\xa0c", "a\u200cb\xa0c"),
    ],
)
def test_labels_stay_text(tmp_path, label, cell):
    with RowsWriter(tmp_path / "r.csv", Pipeline(PLAIN), labels=True) as writer:
        writer.label(label, 0)
        writer.write([0, 1, 0, 0, 0])
    assert (tmp_path / "r.csv").read_text().endswith(f",{cell}\n")
