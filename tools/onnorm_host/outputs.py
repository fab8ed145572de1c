"""Output files, none of which replaces another unless the user says so."""

import argparse
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from .errors import UserError

StrPath = str | os.PathLike[str]


def add_force_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="overwrite files that exist")


def check(path: StrPath | None, force: bool, inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse an output that would destroy something, before any work is done."""
    if path is None:
        return
    if not Path(path).parent.is_dir() or Path(path).is_dir():
        raise UserError(f"cannot write {path}; name a file in a folder that exists")
    if os.path.isfile(path):
        if any(x and os.path.exists(x) and os.path.samefile(path, x) for x in inputs):
            raise UserError(f"{path} is also an input; choose another name for the output")
        if not force:
            raise UserError(f"{path} exists; choose another name, or add --force to overwrite it")
        open(path, "ab").close()
    elif not os.path.exists(path):  # only trying shows whether a name can be written
        target = Path(path).resolve()
        target.touch(exist_ok=False)
        target.unlink()


class GrowingFile:
    """A file that is worth having even if it is never finished.

    Each write is kept whole or not at all, so a full disk leaves no half of a number. It reaches
    the operating system at once, and the disk about twice a second.
    """

    def __init__(self, path: StrPath, force: bool) -> None:
        check(path, force)
        self._path, self._size, self._synced = path, 0, time.monotonic()
        self._file = open(path, "wb", buffering=0)  # noqa: SIM115
        self._on_disk = os.path.isfile(path)

    def write(self, data: bytes) -> None:
        try:
            left = memoryview(data)
            while left:
                left = left[self._file.write(left) :]
            self._size += len(data)
            if time.monotonic() - self._synced >= 0.5:
                self._sync()
        except OSError as error:
            with suppress(OSError):
                self._file.truncate(self._file.seek(self._size))
            raise OSError(error.errno, error.strerror, os.fspath(self._path)) from error

    def close(self) -> None:
        if not self._file.closed:
            with self._file:
                self._sync()

    def _sync(self) -> None:
        if self._on_disk:
            os.fsync(self._file.fileno())
        self._synced = time.monotonic()


@contextmanager
def replacing(path: StrPath, force: bool) -> Iterator[IO[bytes]]:
    """Open a file that takes its name only once it is whole."""
    check(path, force)
    if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe
        with open(path, "wb") as file:
            yield file
        return
    target = Path(path).resolve()
    part = target.with_name(f".onnorm-{os.urandom(6).hex()}.part")
    try:
        with open(part, "xb") as file:
            if target.exists():
                part.chmod(target.stat().st_mode)
            yield file
        check(path, force)
        part.replace(target)
    finally:
        part.unlink(missing_ok=True)
