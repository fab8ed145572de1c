"""A board's settings, program and driver. No file of the user's is lost, even to a power cut."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..errors import UserError
from .disks import SPARE, Disk, Mark, mark

SETTINGS = "onnorm.json"
SOURCE = "onnorm_source"  # the module that a user's source becomes, in /lib
MAIN = b"from onnorm.app import main\n\nmain()\n"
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
_ADAFRUIT = ("adafruit_lsm6ds", "adafruit_register")
_LARGEST_SETTINGS = 1 << 20  # no board has the RAM for more

Tell = Callable[[str], None]


def read_settings(disk: Disk, path: str = SETTINGS) -> dict[str, Any]:
    """What `flash` wrote there; nothing for a file that it did not write."""
    found = disk.mark(path)
    if not found and path == SETTINGS:
        return read_settings(disk, SPARE)  # FAT's rename can be cut off with its target deleted
    if found and 0 < found[0] < _LARGEST_SETTINGS:
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            settings = json.loads(disk.read(path))
            if settings["format"] == 1 and "config" in settings and type(settings["board"]) is dict:
                return settings
    return {}


def write_settings(disk: Disk, settings: dict[str, Any], tell: Tell) -> None:
    data = json.dumps(settings).encode()
    found = disk.mark(SETTINGS)
    if found != mark(data):
        if found and not read_settings(disk):
            set_aside(disk, SETTINGS, tell)
        disk.write(SETTINGS, data)


def runs_users_program(disk: Disk, circuitpython: bool) -> bool | None:
    """Whether what the board starts is not our stream; None if it starts nothing."""
    names = ("code.txt", "code.py", "main.py") if circuitpython else ("main.py",)
    found = next(filter(None, map(disk.mark, names)), None)
    return None if found is None else found != mark(MAIN)


def install_program(disk: Disk, programs: Mapping[str, bytes | None], tell: Tell) -> None:
    """Write the start-up files, saving what was there. None only clears a name.

    Start-up files of ours that `programs` has no use for are removed.
    """
    present = _start_up_files(disk)
    for name, found in present.items():
        if found in _OURS and not programs.get(name):
            disk.remove(name)
    for name, data in programs.items():
        if data is not None and present.get(name) == mark(data):
            continue
        if name in present and present[name] not in _OURS:
            set_aside(disk, name, tell)
        if data is not None:
            disk.write(name, data)


def install_source(disk: Disk, data: bytes, settings: dict[str, Any], tell: Tell) -> None:
    """The settings keep its mark, so that a copy which was edited on the board is saved."""
    path = f"lib/{SOURCE}.py"
    found = disk.mark(path)
    if found != mark(data):
        if found and list(found) != settings.get("source_mark"):
            set_aside(disk, path, tell)
        disk.write(path, data)
    settings["source_mark"] = list(mark(data))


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
    """A library that the board already has is left alone, as is any file of one."""
    missing = [
        library
        for library in _ADAFRUIT
        if not any("/__init__." in path for path in disk.entries(f"lib/{library}"))
    ]
    for path, data in adafruit_driver(missing).items():
        if not disk.mark(path):
            disk.write(path, data)


def restore(disk: Disk, tell: Tell) -> None:
    """Take our start-up files away, and put back the files that were saved last."""
    present = _start_up_files(disk)
    newest = {name: copies[-1] for name in _START_UP if (copies := _copies(disk, name))}
    settings = read_settings(disk)
    foreign = [copy for copy in _copies(disk, SETTINGS) if not read_settings(disk, copy)]
    if foreign and (settings or not disk.mark(SETTINGS)):
        newest[SETTINGS] = foreign[-1]
        if disk.mark(SETTINGS):
            set_aside(disk, SETTINGS, tell)
    elif not newest and not _OURS & set(present.values()):
        raise UserError("the board has no saved main.py, code.py or boot.py; nothing was changed")
    elif settings:  # so that the next flash does not take this program for one that uses onnorm
        write_settings(disk, settings | {"program": "restored"}, tell)
    for name, found in present.items():
        if found in _OURS:
            disk.remove(name)
            tell(f"removed onnorm's {name}")
        elif name in newest:
            set_aside(disk, name, tell)
    for name, copy in newest.items():
        disk.move(copy, name)
        tell(f"put {copy} back as {name}")


def set_aside(disk: Disk, path: str, tell: Tell) -> None:
    """Keep a file or folder beside its former name, under the next free number."""
    copy = f"{path}.saved{max(map(_number, _copies(disk, path)), default=0) + 1}"
    disk.move(path, copy)
    way_back = "; `onnorm flash --restore` puts it back" if path in _START_UP else ""
    tell(f"the board's {path} is kept there as {copy}{way_back}")


def _start_up_files(disk: Disk) -> dict[str, Mark]:
    return {name: found for name in _START_UP if (found := disk.mark(name))}


def _copies(disk: Disk, path: str) -> list[str]:
    """The saved copies of a file, oldest first."""
    saved = re.compile(re.escape(path) + r"\.saved\d+", re.IGNORECASE)
    return sorted(filter(saved.fullmatch, disk.entries(path.rpartition("/")[0])), key=_number)


def _number(copy: str) -> int:
    return int(copy.lower().rpartition(".saved")[2])
