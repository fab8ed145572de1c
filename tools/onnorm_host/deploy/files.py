"""Changing a board's files so that nothing of the user's is lost, wherever the work is cut off."""

import re
from collections.abc import Callable, Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path

from ..errors import UserError
from .disks import FOLDER, Disk, Mark, mark

PACKAGE = "lib/onnorm"
SETTINGS = "onnorm.json"
MAIN = b"from onnorm.app import main\n\nmain()\n"
# An ESP32-S3 has too few endpoints for the data port beside a keyboard and MIDI.
BOOT = b"""import usb_cdc

for name in ("usb_hid", "usb_midi"):
    try:
        __import__(name).disable()
    except ImportError:
        pass
usb_cdc.enable(console=True, data=True)
"""
_OURS = {mark(MAIN), mark(BOOT)}
_START_UP = ("boot.py", "code.py", "code.txt", "main.py")
_SAVED = re.compile(r"(.+)\.saved(\d+)")
_SHADOWS = ("onnorm", "onnorm.py", "onnorm.mpy")  # imported in preference to lib/onnorm
_ADAFRUIT = ("adafruit_lsm6ds", "adafruit_register")

Tell = Callable[[str], None]


def outdated(disk: Disk, package: Mapping[str, bytes]) -> tuple[list[str], dict[str, bool]]:
    """The package's files that differ on the board; and what else is there, true for a folder."""
    present = disk.entries(PACKAGE, deep=True)
    changed = [p for p, data in package.items() if present.get(p) != mark(data)]
    needed = {parent.as_posix() for path in package for parent in Path(path).parents}
    stale = sorted(present.keys() - package.keys() - needed, reverse=True)  # a folder comes last
    return changed, {path: present[path][0] == FOLDER for path in stale}


def install_package(
    disk: Disk,
    package: Mapping[str, bytes],
    tell: Tell,
    track: Callable[[list[str]], Iterable[str]] = iter,
) -> None:
    """Make lib/onnorm hold just `package`. Until it does, it cannot be imported."""
    for name in sorted(disk.entries().keys() & _SHADOWS):
        _set_aside(disk, name, tell)
    changed, stale = outdated(disk, package)
    if not changed and not stale:
        return
    present = disk.entries(PACKAGE, deep=False)
    [root] = [path for path in package if path.startswith(PACKAGE + "/__init__.")]
    for path in present:
        if path.startswith(PACKAGE + "/__init__."):
            disk.remove(path)
            stale.pop(path, None)
    for path, folder in stale.items():
        disk.remove(path, folder)
    for path in track([path for path in changed if path != root] + [root]):
        _write(disk, path, package[path])


def adafruit_driver(libraries: Iterable[str] = _ADAFRUIT) -> dict[str, bytes]:
    """Adafruit's driver from this computer, by its paths on a board. Each __init__ comes last."""
    found = {}
    for library in libraries:
        spec = find_spec(library)
        if not spec or not spec.origin:
            raise UserError(
                f"neither the board nor this computer has {library}; in a clone of onnorm, run:"
                ' pip install ".[circuitpython]" (or: circup install adafruit_lsm6ds)'
            )
        for path in sorted(Path(spec.origin).parent.glob("*.py"), reverse=True):
            found[f"lib/{library}/{path.name}"] = path.read_bytes()
    return found


def install_adafruit_driver(disk: Disk) -> None:
    """A library that the board already has is left alone."""
    missing = [
        library
        for library in _ADAFRUIT
        if not any("/__init__." in path for path in disk.entries(f"lib/{library}"))
    ]
    for path, data in adafruit_driver(missing).items():
        _write(disk, path, data)


def install_program(
    disk: Disk, settings: bytes, programs: Mapping[str, bytes | None], tell: Tell
) -> None:
    """Write the settings and the start-up files, saving what was there. None only clears a name.

    Start-up files of ours that `programs` has no use for are removed, unless it is empty.
    """
    _write(disk, SETTINGS, settings)
    present = _start_up_files(disk)
    for name, found in present.items():
        if programs and found in _OURS and not programs.get(name):
            disk.remove(name)
    for name, data in programs.items():
        if data is not None and present.get(name) == mark(data):
            continue
        if name in present and present[name] not in _OURS:
            _set_aside(disk, name, tell)
        if data is not None:
            _write(disk, name, data)


def restore(disk: Disk, tell: Tell) -> None:
    """Take our start-up files away, and put back those that were saved last."""
    present = _start_up_files(disk)
    newest = {name: copy for _, name, copy in _copies(disk) if name in _START_UP}
    if not newest and not _OURS & set(present.values()):
        raise UserError("the board has no saved main.py, code.py or boot.py; nothing was changed")
    for name, found in present.items():
        if found in _OURS:
            disk.remove(name)
            tell(f"removed onnorm's {name}")
        elif name in newest:
            _set_aside(disk, name, tell)
    for name, copy in newest.items():
        disk.rename(copy, name)
        tell(f"put {copy} back as {name}")


def _start_up_files(disk: Disk) -> dict[str, Mark]:
    present = disk.entries()
    return {name: disk.mark(name) for name in _START_UP if name in present}


def _copies(disk: Disk) -> list[tuple[int, str, str]]:
    """Each saved file's number, its former name and its path, oldest first."""
    return sorted((int(m[2]), m[1], m[0]) for m in map(_SAVED.fullmatch, disk.entries()) if m)


def _set_aside(disk: Disk, name: str, tell: Tell) -> None:
    last = max((number for number, former, _ in _copies(disk) if former == name), default=0)
    copy = f"{name}.saved{last + 1}"
    disk.rename(name, copy)
    way_back = "; `onnorm flash --restore` puts it back" if name in _START_UP else ""
    tell(f"the board's {name} is kept there as {copy}{way_back}")


def _write(disk: Disk, path: str, data: bytes) -> None:
    try:
        disk.write(path, data)
    except (OSError, UserError) as error:
        if "ENOSPC" in str(error) or re.search(r"(Errno|OSError:) 28\b", str(error)):
            raise UserError(
                f"the board's storage is too full for {path}; delete files from it, and flash again"
            ) from error
        raise
