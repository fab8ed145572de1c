"""The package in a board's /lib. Only what onnorm wrote is ever deleted."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from zlib import crc32

from .disks import FOLDER, Disk, Mark, mark
from .files import Tell, set_aside
from .package import sources

PACKAGE = "lib/onnorm"
RECEIPT = f"{PACKAGE}/installed.json"  # the CRC-32 of each file that was installed, by its path
# Version 0.1.0 left no receipt. This has the CRCs of its sources, as mip and flash wrote them.
_FIRST_RELEASE = Path(__file__).with_name("installed-0.1.0.json")
_SHADOWS = ("onnorm", "onnorm.py", "onnorm.mpy")  # imported in preference to lib/onnorm

Package = Mapping[str, bytes]
Track = Callable[[list[str]], Iterable[str]]


class Survey(NamedTuple):
    """What a board has under lib/onnorm."""

    present: dict[str, Mark | None]
    ours: set[str]

    def changed(self, package: Package) -> list[str]:
        return [path for path, data in package.items() if self.present.get(path) != mark(data)]

    def in_the_way(self, package: Package) -> list[str]:
        """The user's files and folders that would be overwritten, or imported in place of ours."""
        modules = {_module(path) for path in package} | {RECEIPT}
        folders = {_module(folder) for path in package for folder in _folders(path)}
        kept = [path for path, found in self.present.items() if found != FOLDER]
        kept = [path for path in kept if path not in self.ours]
        taken = [path for path in kept if _module(path) in modules or path.lower() in folders]
        return taken + sorted({f for path in kept for f in _folders(path) if f.lower() in modules})

    def holds(self, package: Package) -> bool:
        stale = self.ours - package.keys() - {RECEIPT}
        return not (self.changed(package) or stale or self.in_the_way(package))


def survey(disk: Disk, package: Package) -> Survey:
    """A file is ours if a receipt, `package` or our source has its content.

    So is any compiled module of ours, since nobody edits those on a board.
    """
    present = disk.entries(PACKAGE, deep=True)
    crcs: dict[str, list[int]] = json.loads(_FIRST_RELEASE.read_bytes())
    ours = set()
    for name, text in sources().items():
        crcs.setdefault(f"lib/{name}", []).append(crc32(text.encode()))  # as mip installs it
    for path, data in package.items():
        crcs.setdefault(path, []).append(crc32(data))
    if RECEIPT in present:
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            for path, crc in json.loads(disk.read(RECEIPT))["crc32"].items():
                crcs.setdefault(path, []).append(crc)
            ours.add(RECEIPT)
    for path, found in present.items():
        compiled = path.endswith(".mpy") and f"{path[:-4]}.py" in crcs
        if found and found != FOLDER and (compiled or found[1] in crcs.get(path, ())):
            ours.add(path)
    return Survey(present, ours)


def contents(disk: Disk, package: Package, found: Survey) -> Package:
    """The package that was `found`, as the board runs it. Only what `package` lacks is read."""
    paths = {*found.ours, *found.in_the_way(package)} - {RECEIPT}
    same = package.keys() - found.changed(package)
    files = sorted(path for path in paths if found.present.get(path) != FOLDER)
    return {path: package[path] if path in same else disk.read(path) for path in files}


def install_package(
    disk: Disk, package: Package, found: Survey, tell: Tell, track: Track = iter
) -> None:
    """Put `package` in place of the one that was `found`. In between, none can be imported."""
    changed = found.changed(package)
    if not found.holds(package):
        last = [path for path in package if _is_root(path)]
        changed = [path for path in changed if path not in last] + last
        stale = {path for path in found.ours if path not in package or path in last} - {RECEIPT}
        for path in sorted(stale, key=lambda path: (not _is_root(path), path)):
            disk.remove(path)
        left = [path for path in found.present if path not in stale]
        needed = {
            f for p in (*package, *left) if found.present.get(p) != FOLDER for f in _folders(p)
        }
        for folder in sorted(set(left) - needed, reverse=True):
            if found.present[folder] == FOLDER and not disk.entries(folder):
                disk.remove(folder, folder=True)
        for path in found.in_the_way(package):
            if disk.mark(path):  # unless it went with its folder
                set_aside(disk, path, tell)
        for path in track(changed):
            disk.write(path, package[path])
    receipt = json.dumps({"crc32": {path: crc32(data) for path, data in package.items()}}).encode()
    if found.present.get(RECEIPT) != mark(receipt):
        disk.write(RECEIPT, receipt)
    disk.confirm()


def uncover_package(disk: Disk, tell: Tell) -> None:
    for name in _SHADOWS:
        if disk.mark(name):
            set_aside(disk, name, tell)


def _module(path: str) -> str:
    """What an import would find it as, on a filesystem that ignores letter case."""
    return path.lower().removesuffix(".py").removesuffix(".mpy")


def _is_root(path: str) -> bool:
    return _module(path) == f"{PACKAGE}/__init__"


def _folders(path: str) -> list[str]:
    return [folder.as_posix() for folder in PurePosixPath(path).parents]
