"""Entries on their way into a bounded set of files.

littlefs commits a file when it is flushed, and until then keeps it as it was. A flush costs one
erase, for the next write copies the file's last block.
"""

import errno
import os
import sys

from ..._viper import const
from ..packets import Outbox
from . import files_in, path_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BLOCK = const(4000)  # what a block of 4 KB surely holds, beside littlefs's pointers
_FILES = const(8)  # so that dropping one costs an eighth of the ring
_NO_SPACE = getattr(errno, "ENOSPC", 28)
_MICROPYTHON = sys.implementation.name == "micropython"


def _blocks(size: int) -> int:
    return (size + _BLOCK - 1) // _BLOCK


class Ring:
    """At most `blocks` of flash. It is the port of its `outbox`, and allocates only to open a file.

    heading: the entry that begins each file.
    full: it takes no more. Only a ring that `keeps_oldest`, or has no blocks, gets full.
    error: why the last entry could not be written, or "".
    """

    grain = 1

    def __init__(self, folder: str, name: str, blocks: int, keeps_oldest: bool = False) -> None:
        self._folder, self.name = folder, name
        self._most_blocks, self._keeps_oldest = blocks, keeps_oldest
        self._file_blocks = max(1, blocks // _FILES)
        self.outbox = Outbox(self)
        self.heading = b""
        self.full, self.error = not blocks, ""
        self.waiting = self.unsaved = False  # entries in the outbox; and in the file's cache
        self._file: Any = None
        self._room = 0  # bytes left in the open file
        self._sealed = False

    def send(self, buffer: bytearray, start: int, end: int) -> int:
        try:
            if end - start > self._room and not self.full:
                self._open(end - start)
            if not self.full:
                if _MICROPYTHON:  # which allocates a slice
                    self._file.write(buffer, start, end - start)
                else:
                    self._file.write(buffer[start:end])
                self._room -= end - start
                self.unsaved = True
        except OSError as error:
            self._fail(error)
        return end

    def write(self) -> None:
        """Hand the waiting entries to the file."""
        self.outbox.flush()
        self.waiting = False

    def save(self) -> None:
        """Make all entries safe from a power cut. This stops the processor for an erase or two."""
        self.write()
        try:
            if self.unsaved:
                self._file.flush()
                self.unsaved, self.error = False, ""
        except OSError as error:
            self._fail(error)

    def close(self, seal: bool = False) -> None:
        """The next entry comes after a heading; with `seal`, in a new file."""
        self.save()
        self._sealed = self._sealed or seal
        self._drop_file()

    def resume(self) -> None:
        """Files have been erased, so there may be room again."""
        self.full = not self._most_blocks

    def _open(self, size: int) -> None:
        """Go on in the newest file if it has room for `size` bytes, and else in a new one."""
        if self._file:
            self._file.close()
        self._file, self._room, self.unsaved = None, 0, False
        files = self._files()
        number, used = files[-1] if files else (0, 0)
        limit = self._file_blocks * _BLOCK
        if self._sealed or not used or used + len(self.heading) + size > limit:
            number, used = number + (1 if used else 0), 0
            while sum(_blocks(size) for _, size in files) + self._file_blocks > self._most_blocks:
                if self._keeps_oldest:
                    self.full = True
                    return
                os.remove(path_of(self._folder, self.name, files.pop(0)[0]))
        self._file = open(path_of(self._folder, self.name, number), "ab")  # noqa: SIM115
        self._file.write(self.heading)
        self._room, self._sealed = limit - used - len(self.heading), False

    def _files(self) -> "list[tuple[int, int]]":
        return [(n, size) for ring, n, size in files_in(self._folder) if ring == self.name]

    def _drop_file(self) -> None:
        file, self._file, self._room, self.unsaved = self._file, None, 0, False
        try:
            if file:
                file.close()
        except OSError:
            pass  # the first error is the one to tell

    def _fail(self, error: OSError) -> None:
        self._drop_file()
        self.error = str(error)
        if error.args[0] == _NO_SPACE:  # other files have taken the room, so make do with less
            self.error = "the flash is full"
            self._sealed = True
            try:
                used = sum(_blocks(size) for _, size in self._files())
                self._most_blocks = max(self._file_blocks, used - 1)
            except OSError:
                pass
