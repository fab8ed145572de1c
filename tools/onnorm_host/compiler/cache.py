"""The firmware's source, and a cache on disk for what is compiled from it."""

import hashlib
import os
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import llvmlite
from platformdirs import user_cache_path

import onnorm

SOURCE = Path(onnorm.__file__).parent


def sources() -> dict[str, str]:
    """Each module's text, by its path from onnorm/ on."""
    return {
        path.relative_to(SOURCE.parent).as_posix(): path.read_text(encoding="utf-8")
        for path in sorted(SOURCE.rglob("*.py"))
    }


@cache
def _folder() -> Path:
    """Named for all that decides what is built: the firmware, this compiler and LLVM."""
    digest = hashlib.sha256(llvmlite.__version__.encode())
    for path in sorted([*SOURCE.rglob("*.py"), *Path(__file__).parent.glob("*.py")]):
        digest.update(path.name.encode() + path.read_bytes())
    return user_cache_path("onnorm") / digest.hexdigest()[:16]


def cached(name: str, make: Callable[[], bytes]) -> bytes:
    """What `make` gives. A damaged entry is made again, and a full disk only costs time."""
    path = _folder() / name
    with suppress(OSError, zlib.error):
        return zlib.decompress(path.read_bytes())
    data = make()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{name}.{os.getpid()}.{threading.get_ident()}")
        partial.write_bytes(zlib.compress(data, 1))
        partial.replace(path)
    return data
