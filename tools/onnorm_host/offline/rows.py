"""The ROWS file. `stream` and `replay` both write it here, which is why their bytes agree."""

import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from .. import outputs
from ..console.notices import printable
from ..errors import UserError
from .decoder import Decoder

__all__ = ["Decoder", "RowsTable", "RowsWriter"]

BATCH = 1 << 20  # words that are gathered for one write
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".tsv", ".json", ".npy", ".npz", ".h5", ".gz", ".zip")


class RowsTable:
    """Gathers integer rows, and hands them over as tables of 32-bit floats."""

    def __init__(self, pipeline: Any, files: bool = False, labels: bool = False) -> None:
        self.count = 0
        self._names = list(pipeline.columns)[2:]
        self._decoder = Decoder(pipeline)
        self._files, self._labels = files, labels
        self._file = ""
        self._changes = [(-1, "")]  # (first frame, label), in order
        self._pending: list[np.ndarray] = []
        self._words = 0

    def write(self, words: Any) -> None:
        rows = np.array(words, np.int32).reshape(-1, self._decoder.width)
        if len(rows):
            self._pending.append(rows)
            self._words += rows.size
            self.count += len(rows)

    def label(self, text: str, frame: int) -> None:
        """Rows from `frame` on carry `text`."""
        if self._labels and text != self._changes[-1][1]:
            self._changes.append((frame, text))

    def restart(self, file: str | None = None) -> None:
        """The pipeline has begun again at frame 0. Take the rows before that first."""
        self._decoder.restart()
        self._changes = [(-1, self._changes[-1][1] if file is None else "")]
        if file is not None:
            self._file = os.fsencode(file).decode(errors="replace")

    def take(self) -> pl.DataFrame:
        """The rows written since the last call."""
        frames, ready, values = self._decoder.decode(np.concatenate(self._pending or [np.empty(0)]))
        self._pending, self._words = [], 0
        floats = np.ascontiguousarray(values.T, np.float32)
        columns = {"frame": frames, "ready": ready, **dict(zip(self._names, floats, strict=True))}
        if self._files:
            columns["file"] = self._texts([self._file], np.zeros(len(frames), int))
        if self._labels:
            starts, texts = zip(*self._changes, strict=True)
            which = np.searchsorted(starts, frames, "right") - 1
            columns["label"] = self._texts(texts, which)
            del self._changes[: which.max(initial=0)]
        return pl.DataFrame(columns)

    def _texts(self, texts: Any, which: np.ndarray) -> Any:
        return pl.Series([text or None for text in texts], dtype=pl.String).gather(which)


class RowsWriter(RowsTable):
    """Writes Parquet if `path` ends in .parquet, else CSV; without a path, to standard output.

    A `live` CSV file grows with each write. Any other appears when it is whole.
    """

    def __init__(
        self,
        path: outputs.StrPath | None,
        pipeline: Any,
        force: bool = False,
        files: bool = False,
        labels: bool = False,
        live: bool = True,
    ) -> None:
        super().__init__(pipeline, files, labels)
        suffix = Path(path or "").suffix.lower()
        if suffix in _OTHER_FORMATS:
            raise UserError(f"cannot write rows as {suffix}; end the name with .csv or .parquet")
        self._parquet = suffix == ".parquet"
        self._live = live
        self._parts: list[Path] = []
        with ExitStack() as stack:
            opener: Any = outputs.create if live else outputs.replacing
            self._out = stack.enter_context(opener(path, force)) if path else sys.stdout.buffer
            if path and self._parquet:
                # Beside the output, since the usual temporary folder may be held in memory.
                folder = tempfile.TemporaryDirectory(prefix=".onnorm-", dir=Path(path).parent)
                self._folder = Path(stack.enter_context(folder))
            self._emit(header=True)
            self._stack = stack.pop_all()

    def write(self, words: Any) -> None:
        super().write(words)
        if self._words >= BATCH or (self._live and not self._parquet):
            self._emit()

    def restart(self, file: str | None = None) -> None:
        self._emit()
        super().restart(file)

    def close(self) -> None:
        with self._stack:
            self._emit()
            parts, self._parts = self._parts, []
            if parts:  # polars cannot append to Parquet, but it can stream parts into one file
                pl.scan_parquet(parts, glob=False).sink_parquet(self._out)

    def __enter__(self) -> "RowsWriter":
        return self

    def __exit__(self, *failure: Any) -> None:
        if failure[0] and not self._live:
            self._stack.__exit__(*failure)
        else:
            self.close()

    def _emit(self, header: bool = False) -> None:
        if not (header or self._pending):
            return
        table = self.take()
        if self._parquet:
            self._parts.append(self._folder / f"{len(self._parts)}.parquet")
            table.write_parquet(self._parts[-1], compression="lz4")
        else:
            self._out.write(table.write_csv(include_header=header).encode())
            self._out.flush()

    def _texts(self, texts: Any, which: np.ndarray) -> Any:
        return super()._texts(texts if self._parquet else map(_inert, texts), which)


def _inert(text: str) -> str:
    """`text` such that neither a terminal nor a spreadsheet runs it."""
    text = printable(text)
    formula = text.lstrip().startswith(tuple("=+-@")) and not text[1:].replace(".", "").isdigit()
    return f"'{text}" if formula or text.startswith(("=", "@")) else text
