"""Output files, none of which replaces another unless the user says so."""

import argparse
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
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
    if not os.path.isfile(path):
        return
    if any(other and os.path.exists(other) and os.path.samefile(path, other) for other in inputs):
        raise UserError(f"{path} is also an input; choose another name for the output")
    if not force:
        raise UserError(f"{path} exists; choose another name, or add --force to overwrite it")


def create(path: StrPath, force: bool) -> IO[bytes]:
    """Open a file that is worth having even if it is never finished."""
    check(path, force)
    return open(path, "wb" if force or os.path.exists(path) else "xb")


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
