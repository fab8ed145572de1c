"""The ROWS file. `stream` and `replay` both write it here, which is why their bytes agree."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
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
        if labels := self._decoder.labels:
            which = np.where(ready, columns["prediction"].astype(int), len(labels))
            columns["prediction"] = self._texts([*labels, ""], which)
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


def check(path: outputs.StrPath | None, force: bool, inputs: Iterable[Any] = ()) -> None:
    """Refuse a name that a live RowsWriter would, before any work is done."""
    if path:
        inputs = list(inputs)
        outputs.check(path, force, inputs)
        outputs.check(journal(path), force, inputs)


def is_parquet(path: outputs.StrPath | None) -> bool:
    """Whether a table of this name is Parquet, and not CSV. Other formats are refused."""
    suffix = Path(path or "").suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise UserError(f"cannot write {suffix} files; end the name with .csv or .parquet")
    return suffix == ".parquet"


def journal(path: outputs.StrPath) -> str:
    """The CSV file in which live rows grow. Parquet can be read only once it is whole."""
    return os.fspath(path) + ".csv" * is_parquet(path)


class RowsWriter(RowsTable):
    """Writes Parquet if `path` ends in .parquet, else CSV; without a path, to standard output.

    `live` rows reach their `journal` with each write. Any other file appears when it is whole.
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
        self._path, self._force, self._live = path or "", force, live
        self._parquet = is_parquet(path)
        self._parts: list[Path] = []  # polars cannot append to Parquet, but it can join parts
        self._folder: Path | None = None
        self._originals: dict[str, str] = {}  # of the labels that CSV has made inert
        self._out: Any = sys.stdout.buffer
        with ExitStack() as stack:
            if path and live:
                check(path, force)
                self._out = stack.enter_context(closing(outputs.GrowingFile(journal(path), force)))
            elif path and self._parquet:
                outputs.check(path, force)
                # Beside the output, since the usual temporary folder may be held in memory.
                folder = tempfile.TemporaryDirectory(prefix=".onnorm-", dir=Path(path).parent)
                self._folder = Path(stack.enter_context(folder))
            elif path:
                self._out = stack.enter_context(outputs.replacing(path, force))
            self._emit(header=True)
            self._stack = stack.pop_all()

    def write(self, words: Any) -> None:
        super().write(words)
        if self._words >= BATCH or self._live:
            self._emit()

    def restart(self, file: str | None = None) -> None:
        self._emit()
        super().restart(file)

    def close(self) -> None:
        parquet, self._parquet = self._parquet, False
        with self._stack:
            self._emit()
            if parquet and self._folder:
                self._sink(pl.scan_parquet(self._parts, glob=False))
        if parquet and self._live:
            self._convert(journal(self._path))

    def __enter__(self) -> "RowsWriter":
        return self

    def __exit__(self, *failure: Any) -> None:
        if failure[0] and not self._live:
            self._stack.__exit__(*failure)
            return
        error, converted = failure[1], self._parquet
        self.close()
        if converted and isinstance(error, OSError) and error.filename == journal(self._path):
            raise UserError(
                f"cannot write more rows: {error.strerror}; those so far are in {self._path}"
            ) from error

    def _emit(self, header: bool = False) -> None:
        if not (header or self._pending):
            return
        table = self.take()
        self._schema = table.schema
        if self._folder:
            self._parts.append(self._folder / f"{len(self._parts)}.parquet")
            with _as_os_errors(), open(self._parts[-1], "wb") as part:
                table.write_parquet(part, compression="lz4")
        else:
            self._out.write(table.write_csv(include_header=header).encode())
            if not self._path:
                self._out.flush()

    def _convert(self, source: str) -> None:
        table = pl.scan_csv(source, schema=self._schema, glob=False)
        try:
            self._sink(table.with_columns(pl.col(pl.String).replace(self._originals)))
        except OSError as error:
            raise UserError(
                f"cannot write {self._path}: {error}; its rows so far are in {source}"
            ) from error
        os.unlink(source)

    def _sink(self, table: pl.LazyFrame) -> None:
        with _as_os_errors(), outputs.replacing(self._path, self._force) as file:
            table.sink_parquet(file)

    def _texts(self, texts: Any, which: np.ndarray) -> Any:
        if self._folder:
            return super()._texts(texts, which)
        safe = [inert(text) for text in texts]
        self._originals.update(zip(safe, texts, strict=True))
        return super()._texts(safe, which)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """Polars reports a full disk in exceptions of its own."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise OSError(str(error).splitlines()[0]) from error


def inert(text: str) -> str:
    """`text` such that neither a terminal nor a spreadsheet runs it."""
    text = printable(text)
    formula = text.lstrip().startswith(tuple("=+-@")) and not text[1:].replace(".", "").isdigit()
    return f"'{text}" if formula or text.startswith(("=", "@")) else text
