"""A connected board: what it runs, and the way to its files."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from serial.tools.list_ports import comports

from ..errors import UserError
from . import boards
from .disks import Disk, DriveDisk, PromptDisk, Unconfirmed
from .package import build, plain
from .ports import circuitpy_drive, drive_uid, find_port, micropython_drive
from .repl import BoardError, Lost, Repl, Silent

# In the order of MicroPython's py/persistentcode.h
ARCHITECTURES = (
    *("bytecode", "x86", "x64", "armv6", "armv6m", "armv7m", "armv7em", "armv7emsp"),
    *("armv7emdp", "xtensa", "xtensawin", "rv32imc", "rv64imc"),
)
_MPY_FORMAT = (6, 3)  # of MicroPython 1.23 to 1.29
_OLDEST_CIRCUITPYTHON = 9
_RP2_VENDORS = (0x2E8A, 0x239A, 0x2341)
# Chips with the six IN endpoints of a drive and two serial ports. An ESP32-S2 or S3 has five, and
# would start in safe mode, so it streams on its console.
_TWO_PORTS = re.compile(r"with (rp2|sam[de]|nrf52|m?imxrt)", re.IGNORECASE)
_FREE_RAM = "__import__('gc').collect() or __import__('gc').mem_free()"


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
        self.native_usb = facts.get("usb", False)  # of CircuitPython
        self.data_port = self.native_usb and bool(_TWO_PORTS.search(self.machine))
        self._uid, self._storage = facts.get("uid", ""), facts["storage"]
        name = "CircuitPython" if self.circuitpython else "MicroPython"
        self.runtime = f"{name} {'.'.join(map(str, self.version))}"
        self.compiler: str | None = None  # of the last `package`
        self.borrowed_ram = 0  # what importing from this computer takes
        self._disk: Disk | None = None
        self._importing: Path | str | None = None

    def load(self, script: str, afresh: bool = False) -> None:
        """Define on the board what one of this folder's modules defines."""
        if afresh:
            self.repl.soft_reset()
            if self._importing:
                self._set_path(self._importing)
        self.repl.run(plain(Path(__file__).with_name(f"{script}.py").read_text(encoding="utf-8")))

    @contextmanager
    def importing(self, package: Mapping[str, bytes] | None) -> Iterator[None]:
        """Make what is loaded afresh import `package` from this computer; for None, from /lib."""
        with TemporaryDirectory(prefix="onnorm-") as folder:
            for name, data in (package or {}).items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(data)
            self._importing = Path(folder) if package else "/"
            try:
                yield
            finally:
                self._importing = None

    def _set_path(self, top: Path | str) -> None:
        """A frozen onnorm comes first, as at power-on; one beside /lib will be set aside.

        The last two places are for what a user's source imports.
        """
        self.borrowed_ram, place = 0, ""
        if isinstance(top, Path):
            self.borrowed_ram = self.repl.value(_FREE_RAM)
            place = self.repl.lend(top)
            self.borrowed_ram -= self.repl.value(_FREE_RAM)
            # Reading from here makes much garbage, which would leave the heap in small pieces.
            self.repl.run("import gc; gc.threshold(16384)")
        self.repl.run(f"import sys; sys.path[:] = ['.frozen', '{place}/lib', '/', '/lib']")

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

    def package(self, compiler: str | None = None) -> dict[str, bytes]:
        self.compiler = compiler
        return build(self.arch, compiler=compiler)

    def writable_disk(self, drive: Path | None = None) -> Disk:
        """The way to change files. A FAT drive must never have two writers."""
        if self.circuitpython:
            self._disk = self._circuitpy(drive or circuitpy_drive(self._uid))
        elif shared := drive or micropython_drive(self._storage):
            raise UserError(
                f"{shared} looks like this board's drive, which MicroPython cannot safely write"
                " while a computer has it; eject it, and flash again without --drive"
            )
        else:
            self._disk = PromptDisk(self.repl)
        return self._disk

    def _circuitpy(self, drive: Path | None) -> Disk:
        if drive:
            if drive_uid(drive) not in (None, self._uid):
                raise UserError(f"{drive} is another board's drive; give this one's, or its --port")
            with suppress(OSError):  # boot.py may have given the drive to the board's own code
                (drive / "boot_out.txt").open("ab").close()
                return DriveDisk(drive, PromptDisk(self.repl))
        try:
            self.repl.run("import storage; storage.remount('/', readonly=False)")
        except BoardError as error:
            raise UserError(
                "the board's CIRCUITPY drive is not mounted for writing; mount it, and give its"
                " folder with --drive"
            ) from error
        return PromptDisk(self.repl)

    def restart(self) -> None:
        """Start the board's program, once the board has confirmed what was written.

        CircuitPython's hard reset runs boot.py, and gives the drive back to the computer.
        """
        if self._disk:
            self._disk.confirm()
        with suppress(UserError):
            self.repl.leave(hard=self.circuitpython and self._disk is not None)


@contextmanager
def connect(port: str | None, board: boards.Board | None = None) -> Iterator[Target]:
    """Stop the board's program, and start it again afterwards, wherever that is safe."""
    port = find_port(port)
    try:
        with Repl(port) as repl:
            target = Target(repl)
            try:
                yield target
            except (Lost, Unconfirmed):
                raise
            except BaseException:
                with suppress(UserError, OSError):
                    target.restart()
                raise
            target.restart()
    except Silent as error:
        vendor = next((item.vid for item in comports() if item.device == port), None)
        esp32 = "ESP32" in board["title"] if board else vendor not in (None, *_RP2_VENDORS)
        steps = firmware_steps(board, esp32)
        raise UserError(f"{error}; if the board has neither yet, {steps}") from error
