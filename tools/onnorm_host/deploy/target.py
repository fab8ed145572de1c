"""A connected board: what it runs, and the way to its files."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from serial.tools.list_ports import comports

from ..errors import UserError
from . import boards
from .disks import Disk, DriveDisk, PromptDisk
from .package import build, plain
from .ports import circuitpy_drive, find_port
from .repl import BoardError, Repl, Silent

# In the order of MicroPython's py/persistentcode.h
ARCHITECTURES = (
    *("bytecode", "x86", "x64", "armv6", "armv6m", "armv7m", "armv7em", "armv7emsp"),
    *("armv7emdp", "xtensa", "xtensawin", "rv32imc", "rv64imc"),
)
_MPY_FORMAT = (6, 3)  # of MicroPython 1.23 to 1.29
_OLDEST_CIRCUITPYTHON = 9
_RP2_VENDORS = (0x2E8A, 0x239A, 0x2341)


def firmware_steps(board: boards.Board | None, esp32: bool, circuitpython: bool = False) -> str:
    page = (board or {}).get("firmware", "https://micropython.org/download/")
    page = "https://circuitpython.org/downloads" if circuitpython else page
    if not esp32:
        return (
            f"download the .uf2 file from {page}, plug the board in with BOOTSEL held, and copy"
            " the file to the drive that appears"
        )
    return (
        f"download the .bin file from {page}, then run: pip install esptool; esptool erase-flash"
        " (this deletes the board's files); esptool write-flash ADDRESS FILE.bin, where ADDRESS is"
        " 0x1000 for MicroPython on a plain ESP32 and otherwise 0"
    )


class Target:
    def __init__(self, repl: Repl) -> None:
        self.repl = repl
        self.load("agent")
        facts = repl.value("identity()")
        self.circuitpython = facts["runtime"] == "circuitpython"
        self.version, self.machine, self._mpy = facts["version"], facts["machine"], facts["mpy"]
        self.data_port = facts.get("usb", False)
        self._uid = facts.get("uid", "")
        name = "CircuitPython" if self.circuitpython else "MicroPython"
        self.runtime = f"{name} {'.'.join(map(str, self.version))}"
        self.hard_reset = False

    def load(self, script: str, afresh: bool = False) -> None:
        """Define on the board what one of this folder's modules defines."""
        if afresh:
            self.repl.soft_reset()
        self.repl.run(plain(Path(__file__).with_name(f"{script}.py").read_text(encoding="utf-8")))

    @property
    def arch(self) -> str | None:
        """As `build` takes it. A runtime that cannot load our files is refused."""
        index = self._mpy >> 10 & 15
        if self.circuitpython:
            if self.version[0] >= _OLDEST_CIRCUITPYTHON:
                return None
            needed = f"{_OLDEST_CIRCUITPYTHON} or later"
        elif (self._mpy & 255, self._mpy >> 8 & 3) == _MPY_FORMAT and index < len(ARCHITECTURES):
            return ARCHITECTURES[index]
        else:
            needed = "1.23 to 1.29"
        board = next(iter(boards.matching(self.machine)), None)
        steps = firmware_steps(board, "ESP32" in self.machine.upper(), self.circuitpython)
        raise UserError(f"the board has {self.runtime}, and onnorm needs {needed}; {steps}")

    def package(self) -> dict[str, bytes]:
        return build(self.arch)

    def writable_disk(self, drive: Path | None = None) -> Disk:
        if not self.circuitpython:
            return PromptDisk(self.repl)
        self.hard_reset = True  # to run boot.py, and to give the drive back to the computer
        drive = drive or circuitpy_drive(self._uid)
        if drive:
            if not (drive / "boot_out.txt").is_file():
                raise UserError(f"{drive} has no boot_out.txt; give the CIRCUITPY drive's folder")
            try:
                (drive / "lib").mkdir(exist_ok=True)
                (drive / "boot_out.txt").open("ab").close()
                return DriveDisk(drive)
            except OSError:
                pass  # boot.py has given the drive to the board's own code
        try:
            self.repl.run("import storage; storage.remount('/', readonly=False)")
        except BoardError as error:
            raise UserError(
                "the board's CIRCUITPY drive is not mounted for writing; mount it, and give its"
                " folder with --drive"
            ) from error
        return PromptDisk(self.repl)


@contextmanager
def connect(port: str | None, board: boards.Board | None = None) -> Iterator[Target]:
    """Stop the board's program, and start it again afterwards, whatever has happened."""
    port = find_port(port)
    try:
        with Repl(port) as repl:
            target = Target(repl)
            try:
                yield target
            finally:
                with suppress(UserError, OSError):
                    repl.leave(target.hard_reset)
    except Silent as error:
        vendor = next((item.vid for item in comports() if item.device == port), None)
        esp32 = "ESP32" in board["title"] if board else vendor not in (None, *_RP2_VENDORS)
        steps = firmware_steps(board, esp32)
        raise UserError(f"{error}; if the board has neither yet, {steps}") from error
