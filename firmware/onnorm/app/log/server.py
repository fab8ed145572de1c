"""Hands the log's files to a host, as one run of bytes, while the application carries on."""

import os

from ..._viper import const
from ..packets import ERASE, LIST, LOG
from . import files_in, folder_of, path_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..application import Application

_PIECE = const(1024)


class Server:
    """It serves the files as they were at the last LIST. This allocates."""

    def __init__(self, app: "Application") -> None:
        self._app = app
        self._files: list[tuple[str, int]] = []  # path and size

    def obey(self, command: int, token: int, number: int) -> None:
        app, piece = self._app, b""
        rings = app.log.rings if app.log else ()
        if command == LIST:
            for ring in rings:
                if number:  # what is listed is to be erased, so nothing may be added to it
                    ring.close(seal=True)
                else:
                    ring.save()
            folder = folder_of(app.settings)
            self._files = [(path_of(folder, ring, n), size) for ring, n, size in files_in(folder)]
            app.stream.outbox.reserve(512 + 2 * _PIECE)
        elif command == ERASE:
            if self._files:  # one at a time, for each stops the processor
                self._erase(*self._files.pop(0))
            for ring in rings:
                ring.resume()
        else:
            piece = self._read(number)
        app.stream.send_bytes(LOG, token, number, sum(size for _, size in self._files), piece)

    def _erase(self, path: str, size: int) -> None:
        try:
            if os.stat(path)[6] == size:
                os.remove(path)
        except OSError:
            pass  # its ring has dropped it

    def _read(self, offset: int) -> bytes:
        for path, size in self._files:
            if offset < size:
                count = min(_PIECE, size - offset)
                try:
                    with open(path, "rb") as file:
                        file.seek(offset)
                        return file.read(count)
                except OSError:
                    return b"\xc0" * count  # its ring has dropped it: empty frames
            offset -= size
        return b""
