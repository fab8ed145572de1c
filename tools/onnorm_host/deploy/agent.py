"""Runs on the board, under either runtime and without onnorm: its identity, files and pins."""

import binascii
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def identity() -> "dict[str, Any]":
    runtime: Any = sys.implementation
    block, _, blocks = os.statvfs("/")[:3]
    facts = {
        "runtime": runtime.name,
        "version": tuple(runtime.version)[:3],
        "mpy": getattr(runtime, "_mpy", 0),
        "machine": getattr(runtime, "_machine", None) or os.uname().machine,
        "storage": block * blocks,
    }
    if runtime.name == "circuitpython":
        facts["uid"] = binascii.hexlify(__import__("microcontroller").cpu.uid).decode().upper()
        try:
            facts["usb"] = bool(__import__("usb_cdc"))
        except ImportError:
            facts["usb"] = False
    return facts


def list_files(path: str, deep: bool) -> None:
    """Print each entry of a folder, as `Disk.entries` gives it. mpremote's needs os.ilistdir."""
    try:
        names = os.listdir(path)
    except OSError:
        return
    for name in names:
        name = path.rstrip("/") + "/" + name
        found = mark(name) if deep else None
        print(repr((name[1:], found)))
        if found == (-1, 0):
            list_files(name, deep)


def mark(path: str) -> "tuple[int, int] | None":
    """As `Disk.mark` gives it."""
    size = crc = 0
    try:
        with open(path, "rb") as file:
            while data := file.read(1024):
                size, crc = size + len(data), binascii.crc32(data, crc)
    except OSError:
        try:
            return (-1, 0) if os.stat(path)[0] & 0x4000 else (0, -1)  # a folder, or damaged
        except OSError:
            return None
    return size, crc


def copy(lent: str, path: str) -> None:
    with open(lent, "rb") as source, open(path, "wb") as file:
        while data := source.read(240):  # a reply must fit the 256 bytes that stdin buffers
            file.write(data)


def pulled_up(number: int) -> bool:
    """Whether a resistor outside raises the pin against the chip's own weak pull-down.

    The pin starts low, since an RP2350's pull-down cannot bring a high one down (erratum E9).
    """
    if sys.implementation.name != "circuitpython":
        from machine import Pin

        Pin(number, Pin.OUT, value=0)
        high = Pin(number, Pin.IN, Pin.PULL_DOWN).value()
        Pin(number, Pin.IN, None)
        return bool(high)
    from digitalio import DigitalInOut, Pull
    from microcontroller import pin

    with DigitalInOut(getattr(pin, "GPIO" + str(number))) as line:
        line.switch_to_output(False)
        line.switch_to_input(Pull.DOWN)
        return line.value
