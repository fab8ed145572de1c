"""Running code on a board: mpremote's transport, made to reach any board in any state."""

import ast
import io
import os
import time
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

from mpremote.transport import TransportError
from mpremote.transport_serial import PyboardCommand, SerialTransport, fs_hook_code

from ..errors import UserError
from .ports import cannot_open, is_emulated

# CircuitPython translates "soft reboot", for which mpremote waits, but never this.
_BANNER = b"raw REPL; CTRL-B to exit\r\n"
_STOP = b"\r\x03\x03\r\x01"
_FILE_REQUEST = b"\x18"
# mpremote's own `begin` turns Ctrl-C off before the computer answers, so a board whose computer
# has gone would need replugging.
_MOUNT = """
def begin(self, request):
    self.fout.write(bytes((0x18, request)))
    while self.fin.read(1) != b"\\x18":
        pass
    micropython.kbd_intr(-1)
RemoteCommand.begin = begin
__mount()
os.chdir("/")
"""


class BoardError(UserError):
    """Code on the board raised an exception. The message has its last line."""

    def __init__(self, traceback: str, output: str) -> None:
        line = traceback.strip().splitlines()[-1].rstrip(":")
        self.kind, _, self.reason = line.partition(": ")
        super().__init__(f"the board raised {line}; replug it, and run onnorm flash")
        self.traceback, self.output = traceback, output
        self.__notes__ = [output + traceback]


class Silent(UserError):
    """Nothing on the port answers like a Python prompt."""


class Lost(UserError):
    """The board stopped answering."""


class Repl(SerialTransport):
    """A context manager that stops the board's program and holds its raw REPL.

    `patience` is the seconds that the board may take to answer. The port's settings never change
    once bytes flow: on Windows, even a new time-out corrupts what a serial bridge is sending.
    """

    def __init__(self, port: str, soft_reset: bool = True, patience: float | None = None) -> None:
        self.port = port
        self.patience = patience or (60 if is_emulated(port) else 10)
        self._reset_first = soft_reset
        self.lent: Path | None = None
        try:
            super().__init__(port if os.name == "nt" else os.path.realpath(port))
        except (TransportError, ValueError) as error:
            raise cannot_open(port) from error
        self.serial.timeout = self.serial.write_timeout = self.patience

    def __enter__(self) -> "Repl":
        try:
            self._interrupt()
            if self._reset_first:
                self.soft_reset()
        except BaseException:
            self.serial.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            if self.in_raw_repl:
                self.exit_raw_repl()
            self.close()
        self.serial.close()

    def run(self, code: str, timeout: float | None = None) -> str:
        """Run `code` and return what it printed. `timeout` bounds each silence."""
        printed = bytearray()

        def take(byte: bytes) -> None:
            if byte == _FILE_REQUEST and self.lent:
                request = self.serial.read(1)[0]
                self.serial.write(_FILE_REQUEST)
                PyboardCommand.cmd_table[request](self._server)
            else:
                printed.extend(byte)

        self.is_pty = True  # makes mpremote wait in a read, which answers sooner than its polling
        try:
            with redirect_stdout(io.StringIO()):  # mpremote prints what it did not expect
                _, raised = self.exec_raw(code, timeout or self.patience, take)
        except (TransportError, OSError, LookupError) as error:
            raise self._lost() from error
        output, traceback = (
            part.decode(errors="replace").replace("\r\n", "\n") for part in (printed[:-1], raised)
        )
        if traceback:
            raise BoardError(traceback, output)
        return output

    def value(self, expression: str, timeout: float | None = None) -> Any:
        return ast.literal_eval(self.run(f"print(repr({expression}))", timeout).strip())

    def exec(self, command: str) -> bytes:
        """What mpremote's file calls run on."""
        return self.run(command).encode()

    def read_until(self, count: int, ending: bytes, timeout: float = 0, **options: Any) -> bytes:
        return super().read_until(count, ending, timeout or self.patience, **options)

    def lend(self, folder: Path) -> str:
        """Show MicroPython a folder of this computer until the next reset. Returns its path there.

        This is `mpremote mount`, whose own wrapper changes the time-out and can wait for ever.
        """
        self.run(fs_hook_code + _MOUNT)
        self.lent, self._server = folder, PyboardCommand(self.serial, self.serial, str(folder))
        return self.fs_hook_mount

    def soft_reset(self) -> None:
        """Start the interpreter afresh, without running the board's program."""
        self.lent = None
        if not self._ask(b"\x04", b"OK\r\n", self.patience):
            raise self._lost()
        # Ctrl-C is only for a boot.py that does not end. Sent at once, it could reach an old
        # MicroPython as it mounts its filesystem, which that takes as a reason to format it.
        if not self._ask(b"", _BANNER, self.patience / 4):
            self._interrupt()

    def leave(self, hard: bool = False) -> None:
        """Restart the board into its program. Only a `hard` reset runs CircuitPython's boot.py."""
        self._interrupt()
        self.in_raw_repl = False
        if hard:
            with suppress(Lost):  # the port goes away
                self._ask(b"import microcontroller; microcontroller.reset()\x04", b"OK")
        elif self._ask(b"\r\x02", b">>> "):
            self._ask(b"\x04", b"\r\n")

    def _interrupt(self) -> None:
        """Reach the raw prompt from any state: booting, streaming, or partway through a paste."""
        deadline, wait = time.monotonic() + self.patience, 0.25
        while time.monotonic() < deadline:
            if self._ask(_STOP, _BANNER + b">", wait):
                # Earlier tries may still be on their way: read up to an answer of our own.
                # The stopped program's globals still stand, and may hide `print`.
                token = b"%d!" % time.monotonic_ns()
                code = b"__import__('sys').stdout.write('%s')\x04" % token
                if self._ask(code, token + b"\x04\x04", 4 * wait):
                    self.in_raw_repl = True
                    return
            wait = min(2 * wait, 4)
        raise Silent(f"no MicroPython or CircuitPython prompt answers on {self.port}")

    def _ask(self, keys: bytes, answer: bytes, seconds: float | None = None) -> bool:
        seconds = seconds or self.patience
        self.is_pty = False  # it must poll, for a wait shorter than the port's time-out
        try:
            self.serial.write(keys)
            return self.read_until(1, answer, seconds, timeout_overall=seconds).endswith(answer)
        except OSError as error:
            raise self._lost() from error

    def _lost(self) -> Lost:
        return Lost(f"the board on {self.port} stopped answering; replug it and try again")
