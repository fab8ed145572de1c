"""Filesystem images, which put files on the emulated board before it starts."""

import struct
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from littlefs import LittleFS

_SECTOR = 512


def littlefs(files: Mapping[str, bytes], size: int) -> bytes:
    """MicroPython's filesystem."""
    disk = LittleFS(block_size=4096, block_count=size // 4096, prog_size=256, disk_version=0x20000)
    for name, data in files.items():
        disk.makedirs(str(PurePosixPath("/", name).parent), exist_ok=True)
        with disk.open(name, "wb") as file:
            file.write(data)
    return bytes(disk.context.buffer)


def fat(files: Mapping[str, bytes], size: int) -> bytes:
    """CircuitPython's filesystem: FAT12, with one sector to a cluster."""
    tree: dict[str, Any] = {"lib": {}}
    for name, data in files.items():
        *folders, leaf = name.strip("/").split("/")
        node = tree
        for folder in folders:
            node = node.setdefault(folder, {})
        node[leaf] = data
    chain, clusters = [0xFF8, 0xFFF], bytearray()

    def store(data: bytes) -> int:
        first, count = len(chain), -(-len(data) // _SECTOR)
        chain.extend(first + i + 1 if i + 1 < count else 0xFFF for i in range(count))
        clusters.extend(data.ljust(count * _SECTOR, b"\0"))
        return first if count else 0

    def directory(node: dict[str, Any]) -> bytes:
        entries = b""
        for number, (name, item) in enumerate(node.items()):
            short = b"F%07d   " % number
            entries += _long_name(name, short) + short
            if isinstance(item, dict):
                entries += struct.pack("<B14xHI", 0x10, store(directory(item) + bytes(32)), 0)
            else:
                entries += struct.pack("<B14xHI", 0x20, store(item), len(item))
        return entries

    root = directory(tree).ljust(512 * 32, b"\0")
    table_sectors = size // _SECTOR * 3 // 2 // _SECTOR + 1
    table = sum(link << 12 * i for i, link in enumerate(chain))
    layout = struct.pack("<HBHBHHBH", _SECTOR, 1, 1, 1, 512, size // _SECTOR, 0xF8, table_sectors)
    boot = (b"\xeb\xfe\x90MSDOS5.0" + layout).ljust(54, b"\0") + b"FAT     "
    head = boot.ljust(510, b"\0") + b"\x55\xaa" + table.to_bytes(table_sectors * _SECTOR, "little")
    return head + root + clusters


def _long_name(name: str, short: bytes) -> bytes:
    checksum = 0
    for byte in short:
        checksum = ((checksum & 1) << 7) + (checksum >> 1) + byte & 255
    text = name.encode("utf-16-le")
    count = -(-len(text) // 26)
    text = (text + b"\0\0").ljust(26 * count, b"\xff")
    entries = b""
    for i in reversed(range(count)):
        part, order = text[26 * i : 26 * i + 26], i + 1 | (i + 1 == count) << 6
        entries += struct.pack("<B10sBxB12s2x4s", order, part, 15, checksum, part[10:], part[22:])
    return entries
