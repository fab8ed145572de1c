"""Finding a board's serial port and drive."""

import os
import re
import string
import sys
from collections.abc import Sequence
from contextlib import suppress
from glob import glob
from pathlib import Path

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


def find_port(port: str | None = None, data: bool = False) -> str:
    """`port`, or the port of the board that is plugged in.

    CircuitPython can have a second port, for data: `data` picks that one, else the console.
    """
    boards: dict[object, list[str]] = {}
    found = sorted(comports(), key=lambda item: (item.location or "", item.device))
    for item in found:
        # The interface's number ends the location; a bridge's ports are separate devices.
        place = re.sub(r":[^:]*$", "", item.location or "")
        paired = item.serial_number and item.vid not in _BRIDGE_VENDORS
        boards.setdefault((item.serial_number, place) if paired else item.device, []).append(
            item.device
        )
    devices = {name: names[-1 if data else 0] for names in boards.values() for name in names}
    if port:
        if os.name != "nt" and not os.path.exists(port):
            raise UserError(f"there is no port {port}; plug the board in, or leave out --port")
        device = port if os.name == "nt" else os.path.realpath(port)
        if devices.get(device, device) != device:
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


def drives(marker: str) -> list[Path]:
    """The mounted drives that have the file `marker` at their top."""
    roots = [f"{letter}:/" for letter in string.ascii_uppercase] if os.name == "nt" else _MOUNTS
    return [Path(path).parent for root in roots for path in glob(os.path.join(root, marker))]


def circuitpy_drive(uid: str) -> Path | None:
    """The drive of the CircuitPython board with that unique ID."""
    for drive in drives("boot_out.txt"):
        with suppress(OSError):
            if f"UID:{uid}" in (drive / "boot_out.txt").read_text(errors="replace"):
                return drive
    return None
