"""The log in the board's flash: its format and its files. See docs/protocol.md.

The log is a few rings. A ring is numbered files, such as trend.12, and drops its oldest file to
make room. An entry is framed and checksummed as a packet is, so files can be joined in any order,
and damage costs only the entries that it touches.
"""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSION = 1
HEADING, EVENT, ROW, FRAMES = 1, 2, 3, 4  # kinds of entry
EPOCH = 1577836800  # the start of 2020 in Unix time: seconds from then are small integers to 2051
DEFAULT_KB, DEFAULT_EVERY_S = 512, 30


def folder_of(settings: "Any") -> str:
    return (settings or {}).get("log_folder", "/onnorm.log")


def files_in(folder: str) -> "list[tuple[str, int, int]]":
    """The ring, number and size of each file; within a ring, the oldest first."""
    try:
        names = [name.partition(".") for name in os.listdir(folder)]
    except OSError:
        return []
    numbered = sorted((ring, int(number)) for ring, _, number in names if number.isdigit())
    return [(ring, n, os.stat(path_of(folder, ring, n))[6]) for ring, n in numbered]


def path_of(folder: str, ring: str, number: int) -> str:
    return "%s/%s.%d" % (folder, ring, number)
