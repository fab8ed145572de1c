"""Finding a board's serial port and drive."""

import os
import re
import shutil
import string
import sys
from collections.abc import Sequence
from contextlib import suppress
from glob import glob
from pathlib import Path
from typing import Any

from serial.tools.list_ports import comports

from ..console.notices import printable
from ..errors import UserError

# USB vendors: MicroPython, Raspberry Pi, Adafruit, Arduino and Espressif; then the makers of the
# serial bridges on ESP32 boards, which much else also uses.
_BOARD_VENDORS = (0xF055, 0x2E8A, 0x239A, 0x2341, 0x303A)
_BRIDGE_VENDORS = (0x10C4, 0x1A86, 0x0403)
DATA_SUFFIX = "-data"  # how the emulator names the second port of a board
_MOUNTS = ("/media/*", "/media/*/*", "/run/media/*/*", "/Volumes/*", "/mnt/*")


def choose(what: str, options: Sequence[str], flag: str) -> str:
    """The only option, or the one that the user picks at a terminal."""
    if len(options) == 1:
        return options[0]
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise UserError(f"cannot tell which {what} to use: {', '.join(options)}; give {flag}")
    from rich.console import Console
    from rich.prompt import Prompt
    from rich.text import Text

    question = Text(printable(f"Which {what}?"))
    return Prompt.ask(question, choices=list(options), console=Console(stderr=True))


def listed_name(port: str) -> str:
    """`port` as pyserial lists it. macOS has each as /dev/tty.NAME too."""
    if os.name == "nt":
        return port.upper()
    return re.sub(r"^/dev/tty\.", "/dev/cu.", os.path.realpath(port))


def is_emulated(port: str) -> bool:
    """A pseudo-terminal is an emulator, which is slow when it is busy."""
    return os.path.realpath(port).startswith(("/dev/pts/", "/dev/ttys"))


def cannot_open(port: str) -> UserError:
    """Why a port did not open. pyserial gives no error number on Windows."""
    if os.name == "nt" and listed_name(port) not in [item.device for item in comports()]:
        why = "there is no such port; plug the board in, or leave out --port"
    elif os.name != "nt" and not Path(port).is_char_device():
        why = "it is not a serial port; name the board's, or leave out --port"
    elif os.name != "nt" and not os.access(port, os.R_OK | os.W_OK):
        why = "permission denied; join the group that owns it, such as dialout, and log in again"
    else:
        why = "it is busy; close the program that is using it, or replug the board"
    return UserError(f"cannot open {port}: {why}")


def _by_board(found: Sequence[Any]) -> list[list[str]]:
    """The ports of each board, in the order of their interfaces.

    The interface's number ends a location, but Windows can leave the first without any.
    """
    unplaced = {item.serial_number for item in found if not item.location}
    boards: dict[object, list[str]] = {}
    for item in sorted(found, key=lambda item: (item.location or "", item.device)):
        place = None if item.serial_number in unplaced else item.location.partition(":")[0]
        paired = item.serial_number and item.vid not in _BRIDGE_VENDORS  # those are separate
        board = (item.serial_number, place) if paired else item.device
        boards.setdefault(board, []).append(item.device)
    return list(boards.values())


def find_port(port: str | None = None, data: bool = False) -> str:
    """`port`, or the port of the board that is plugged in.

    CircuitPython can have a second port, for data: `data` picks that one, else the console.
    """
    found = comports()
    devices = {name: names[-1 if data else 0] for names in _by_board(found) for name in names}
    if port:
        if os.name != "nt" and not os.path.exists(port):
            raise UserError(f"there is no port {port}; plug the board in, or leave out --port")
        if (device := listed_name(port)) in devices:
            return devices[device]
        return port + DATA_SUFFIX if data and os.path.exists(port + DATA_SUFFIX) else port
    known = [item for item in found if item.vid in _BOARD_VENDORS + _BRIDGE_VENDORS]
    if known:
        return choose("port", sorted({devices[item.device] for item in known}), "--port")
    for drive in drives("INFO_UF2.TXT"):
        newer = "RP2350" in (drive / "INFO_UF2.TXT").read_text(errors="replace")
        raise UserError(
            f"the board at {drive} is waiting for firmware; download its MicroPython .uf2 file (for"
            f" a Pico, from https://micropython.org/download/RPI_PICO{'2' * newer}/), copy that to"
            f" {drive}, and run this again"
        )
    others = ", ".join(item.device for item in found if item.vid)  # not ours to interrupt unasked
    raise UserError(
        "no board is plugged in; connect it with a USB cable that carries data, or give --port"
        + (f" (other USB ports: {others})" if others else "")
    )


def drives(marker: str = "") -> list[Path]:
    """The mounted drives that have the file `marker` at their top."""
    roots = [f"{letter}:/" for letter in string.ascii_uppercase] if os.name == "nt" else _MOUNTS
    folders = [Path(folder) for root in roots for folder in glob(root)]
    return [folder for folder in folders if os.path.exists(folder / marker)]


def circuitpy_drive(uid: str) -> Path | None:
    """The drive of the CircuitPython board with that unique ID."""
    return next((drive for drive in drives("boot_out.txt") if drive_uid(drive) == uid), None)


def drive_uid(drive: Path) -> str | None:
    with suppress(OSError):
        if found := re.search(rb"UID:(\w+)", (drive / "boot_out.txt").read_bytes()):
            return found[1].decode()
    return None


def micropython_drive(size: int) -> Path | None:
    """A mounted drive of that many bytes. MicroPython's has no mark to know it by."""
    for drive in drives():
        with suppress(OSError):
            alike = abs(shutil.disk_usage(drive).total - size) < size / 100
            if alike and not (drive / "boot_out.txt").exists():
                return drive
    return None
