"""Runs on the board, under either runtime and without onnorm: its identity and its files."""

import binascii
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def identity() -> "dict[str, Any]":
    runtime: Any = sys.implementation
    facts = {
        "runtime": runtime.name,
        "version": tuple(runtime.version)[:3],
        "mpy": getattr(runtime, "_mpy", 0),
        "machine": getattr(runtime, "_machine", None) or os.uname().machine,
    }
    if runtime.name == "circuitpython":
        facts["uid"] = binascii.hexlify(__import__("microcontroller").cpu.uid).decode().upper()
        try:
            facts["usb"] = bool(__import__("usb_cdc"))
        except ImportError:
            facts["usb"] = False
    return facts


def list_files(path: str, deep: bool) -> None:
    """Print each entry of a folder, as `Disk.entries` gives it."""
    try:
        names = os.listdir(path)
    except OSError:
        return
    for name in names:
        name = path.rstrip("/") + "/" + name
        # Finding a path takes longer than reading its file, so a module's is found only once.
        if (deep and name.rsplit(".", 1)[-1] in ("py", "mpy")) or not os.stat(name)[0] & 0x4000:
            print(repr((name[1:], mark(name) if deep else (0, 0))))
        else:
            print(repr((name[1:], (-1, 0))))
            if deep:
                list_files(name, deep)


def mark(path: str) -> "tuple[int, int]":
    size = crc = 0
    with open(path, "rb") as file:
        while data := file.read(1024):
            size, crc = size + len(data), binascii.crc32(data, crc)
    return size, crc


def print_file(path: str) -> None:
    with open(path, "rb") as file:
        while data := file.read(768):
            print(binascii.b2a_base64(data).decode(), end="")
