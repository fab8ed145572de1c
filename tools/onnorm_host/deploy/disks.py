"""A board's filesystem, reached through its prompt or as a mounted drive.

Paths are relative to its top. A file is written whole under a spare name and then renamed, so
no cut leaves half of one.
"""

import ast
import os
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path, PurePosixPath
from zlib import crc32

from ..errors import UserError
from .repl import Repl

Mark = tuple[int, int]

FOLDER: Mark = (-1, 0)
SPARE = "onnorm-flash.partial"
_CHUNK = 2048
_HELD_BACK_S = 60  # macOS 14 can keep a small drive's directories to itself for tens of seconds


class Unconfirmed(UserError):
    """The board lacks something that was written, and a reset would lose it."""


def mark(data: bytes) -> Mark:
    """What tells one file's content from another's: its size and its CRC-32."""
    return len(data), crc32(data)


class Disk(ABC):
    def __init__(self) -> None:
        self._folders = {"."}

    @abstractmethod
    def entries(self, folder: str = "", deep: bool = False) -> dict[str, Mark | None]:
        """Each path, with its mark if `deep`. A missing folder is empty."""

    @abstractmethod
    def mark(self, path: str) -> Mark | None:
        """FOLDER for a folder, and None for nothing. FAT finds a name in any letter case."""

    @abstractmethod
    def read(self, path: str) -> bytes: ...

    @abstractmethod
    def _rename(self, old: str, new: str) -> None: ...

    @abstractmethod
    def _remove(self, path: str, folder: bool) -> None: ...

    @abstractmethod
    def _make_folder(self, path: str) -> None: ...

    @abstractmethod
    def _store(self, path: str, data: bytes) -> None: ...

    def write(self, path: str, data: bytes) -> None:
        try:
            for folder in map(str, reversed(PurePosixPath(path).parents)):
                if folder not in self._folders and not self.mark(folder):
                    self._make_folder(folder)
                self._folders.add(folder)
            self._store(SPARE, data)
        except (OSError, UserError) as error:
            if any(sign in str(error) for sign in ("ENOSPC", "Errno 28", "OSError: 28")):
                raise UserError(
                    f"the board's storage is too full for {path}; delete files from it, and flash"
                    " again"
                ) from error
            raise
        if self.mark(SPARE) != mark(data):
            raise UserError(f"{path} was damaged on its way to the board; try another cable")
        self._rename(SPARE, path)

    def move(self, old: str, new: str) -> None:
        self._folders = {"."}
        self._rename(old, new)

    def remove(self, path: str, folder: bool = False) -> None:
        self._folders.discard(path)
        self._remove(path, folder)

    @abstractmethod
    def confirm(self) -> None:
        """Return once the board itself holds every change. Until then, a reset can lose them."""


class PromptDisk(Disk):
    """It needs `agent` on the board."""

    def __init__(self, repl: Repl) -> None:
        super().__init__()
        self._repl = repl

    def entries(self, folder: str = "", deep: bool = False) -> dict[str, Mark | None]:
        printed = self._repl.run(f"list_files({'/' + folder!r}, {deep})")
        return dict(map(ast.literal_eval, printed.splitlines()))

    def mark(self, path: str) -> Mark | None:
        return self._repl.value(f"mark({'/' + path!r})")

    def read(self, path: str) -> bytes:
        return bytes(self._repl.fs_readfile("/" + path, _CHUNK))

    def confirm(self) -> None:
        """The board has made each change itself."""

    def _rename(self, old: str, new: str) -> None:
        self._repl.run(f"os.rename({'/' + old!r}, {'/' + new!r})")

    def _remove(self, path: str, folder: bool) -> None:
        (self._repl.fs_rmdir if folder else self._repl.fs_rmfile)("/" + path)

    def _make_folder(self, path: str) -> None:
        self._repl.fs_mkdir("/" + path)

    def _store(self, path: str, data: bytes) -> None:
        repl = self._repl
        if repl.lent:  # raw bytes, where fs_writefile sends nearly three times as many as source
            (repl.lent / path).write_bytes(data)
            repl.run(f"copy({f'{repl.fs_hook_mount}/{path}'!r}, {'/' + path!r})")
        else:
            repl.fs_writefile("/" + path, data, _CHUNK)


class DriveDisk(Disk):
    """CircuitPython's drive, which its own code cannot write while a computer has it mounted.

    Reading it shows only the computer's cache. `board` is the same drive as the board sees it.
    """

    def __init__(self, root: Path, board: Disk) -> None:
        super().__init__()
        self._root, self._board = root, board
        self._unconfirmed: set[str] = set()

    def entries(self, folder: str = "", deep: bool = False) -> dict[str, Mark | None]:
        paths = (self._root / folder).glob("**/*" if deep else "*")
        names = (  # macOS makes and removes the ._ files itself
            path.relative_to(self._root).as_posix() for path in paths if path.name[:2] != "._"
        )
        return {name: self.mark(name) if deep else None for name in names}

    def mark(self, path: str) -> Mark | None:
        if (self._root / path).is_dir():
            return FOLDER
        return mark(self.read(path)) if (self._root / path).exists() else None

    def read(self, path: str) -> bytes:
        return (self._root / path).read_bytes()

    def move(self, old: str, new: str) -> None:
        """A file is copied, since Linux leaves a renamed one empty on the drive for a while."""
        if self.mark(old) == FOLDER:
            super().move(old, new)
            self.confirm()
        else:
            self.write(new, self.read(old))
            self.confirm()
            self.remove(old)

    def confirm(self) -> None:
        deadline = time.monotonic() + _HELD_BACK_S
        while self._unconfirmed:
            getattr(os, "sync", int)()  # Windows has none, and needs none after fsync
            self._unconfirmed = {
                path for path in self._unconfirmed if self._board.mark(path) != self.mark(path)
            }
            if self._unconfirmed and time.monotonic() > deadline:
                raise Unconfirmed(
                    f"the board does not see {min(self._unconfirmed)} as it was written to"
                    f" {self._root}, so it was not reset; eject that drive, replug the board and"
                    " flash again"
                )
            time.sleep(0.5 * bool(self._unconfirmed))

    def _rename(self, old: str, new: str) -> None:
        (self._root / old).replace(self._root / new)
        self._unconfirmed |= {old, new, *self.entries(new, deep=True)}
        with suppress(IsADirectoryError, PermissionError), (self._root / new).open("ab") as file:
            os.fsync(file.fileno())  # writes the new entry's size and first cluster

    def _remove(self, path: str, folder: bool) -> None:
        (os.rmdir if folder else os.remove)(self._root / path)
        self._unconfirmed.add(path)

    def _make_folder(self, path: str) -> None:
        (self._root / path).mkdir()

    def _store(self, path: str, data: bytes) -> None:
        with (self._root / path).open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
