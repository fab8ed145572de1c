"""A board's filesystem, reached through its prompt or as a mounted drive.

Paths are relative to its top. A file is written whole under a spare name and then renamed, so
no cut leaves half of one.
"""

import ast
import os
from abc import ABC, abstractmethod
from base64 import b64decode, b64encode
from pathlib import Path, PurePosixPath
from zlib import crc32

from ..errors import UserError
from .repl import BoardError, Repl

FOLDER = -1  # in place of a size
SPARE = "onnorm.tmp"
_CHUNK = 3072

Mark = tuple[int, int]


def mark(data: bytes) -> Mark:
    """What tells one file's content from another's: its size and its CRC-32."""
    return len(data), crc32(data)


class Disk(ABC):
    def __init__(self) -> None:
        self._folders = {"."}

    @abstractmethod
    def entries(self, folder: str = "", deep: bool = False) -> dict[str, Mark]:
        """Each path, with its mark if `deep`. A missing folder is empty."""

    def mark(self, path: str) -> Mark:
        return mark(self.read(path))

    @abstractmethod
    def read(self, path: str) -> bytes: ...

    @abstractmethod
    def rename(self, old: str, new: str) -> None: ...

    @abstractmethod
    def remove(self, path: str, folder: bool = False) -> None: ...

    @abstractmethod
    def _make_folder(self, path: str) -> None: ...

    @abstractmethod
    def _store(self, path: str, data: bytes) -> None: ...

    def write(self, path: str, data: bytes) -> None:
        for folder in map(str, reversed(PurePosixPath(path).parents)):
            if folder not in self._folders:
                self._make_folder(folder)
                self._folders.add(folder)
        self._store(SPARE, data)
        if self.mark(SPARE) != mark(data):
            raise UserError(f"{path} was damaged on its way to the board; try another cable")
        self.rename(SPARE, path)


class PromptDisk(Disk):
    """It needs `agent` on the board."""

    def __init__(self, repl: Repl) -> None:
        super().__init__()
        self._repl = repl

    def entries(self, folder: str = "", deep: bool = False) -> dict[str, Mark]:
        printed = self._repl.run(f"list_files({'/' + folder!r}, {deep})")
        return dict(map(ast.literal_eval, printed.splitlines()))

    def mark(self, path: str) -> Mark:
        return self._repl.value(f"mark({'/' + path!r})")

    def read(self, path: str) -> bytes:
        return b64decode(self._repl.run(f"print_file({'/' + path!r})"))

    def rename(self, old: str, new: str) -> None:
        self._repl.run(f"os.rename({'/' + old!r}, {'/' + new!r})")

    def remove(self, path: str, folder: bool = False) -> None:
        self._repl.run(f"os.{'rmdir' if folder else 'remove'}({'/' + path!r})")

    def _make_folder(self, path: str) -> None:
        try:
            self._repl.run(f"os.mkdir({'/' + path!r})")
        except BoardError as error:
            if "17" not in error.reason:  # EEXIST
                raise

    def _store(self, path: str, data: bytes) -> None:
        steps = [
            f"file.write(binascii.a2b_base64({b64encode(data[at : at + _CHUNK])!r}));"
            for at in range(0, len(data) or 1, _CHUNK)
        ]
        steps[0] = f"file = open({'/' + path!r}, 'wb');" + steps[0]
        steps[-1] += "file.close()"
        for step in steps:
            self._repl.run(step)


class DriveDisk(Disk):
    """CircuitPython's drive, which its own code cannot write while a computer has it mounted."""

    def __init__(self, root: Path) -> None:
        super().__init__()
        self._root = root

    def entries(self, folder: str = "", deep: bool = False) -> dict[str, Mark]:
        found = {}
        for path in (self._root / folder).glob("**/*" if deep else "*"):
            name = path.relative_to(self._root).as_posix()
            if path.is_dir():
                found[name] = (FOLDER, 0)
            elif not path.name.startswith("._"):  # macOS makes and removes these itself
                found[name] = self.mark(name) if deep else (0, 0)
        return found

    def read(self, path: str) -> bytes:
        return (self._root / path).read_bytes()

    def rename(self, old: str, new: str) -> None:
        (self._root / old).replace(self._root / new)
        self._flush()

    def remove(self, path: str, folder: bool = False) -> None:
        (os.rmdir if folder else os.remove)(self._root / path)
        self._flush()

    def _make_folder(self, path: str) -> None:
        (self._root / path).mkdir(exist_ok=True)

    def _store(self, path: str, data: bytes) -> None:
        with (self._root / path).open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())

    def _flush(self) -> None:
        if os.name != "nt":  # which does not hold back writes to a removable drive
            folder = os.open(self._root, os.O_RDONLY)
            os.fsync(folder)
            os.close(folder)
