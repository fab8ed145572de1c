"""Running code on a board, through mpremote."""

import ast
import io
import os
import time
from contextlib import redirect_stdout, suppress
from typing import Any

from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport

from ..errors import UserError

_PROMPT = b"raw REPL; CTRL-B to exit\r\n>"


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


class Repl:
    """A context manager that stops the board's program and holds its raw REPL.

    `patience` is the seconds that the board may take to answer.
    """

    def __init__(self, port: str, soft_reset: bool = True, patience: float | None = None) -> None:
        self.port = port
        self._soft_reset = soft_reset
        try:
            self._link = SerialTransport(
                os.path.realpath(port) if os.name != "nt" else port, timeout=1
            )
        except (TransportError, ValueError) as error:
            raise UserError(
                f"cannot open {port}; check the cable and the port's name and permissions, and"
                " close any program that is using it"
            ) from error
        # A pseudo-terminal is an emulator, which is slow when it is busy.
        self._patience = patience or (60 if self._link.is_pty else 10)

    def __enter__(self) -> "Repl":
        try:
            self._interrupt()
            if self._soft_reset:
                self.soft_reset()
        except BaseException:
            self._link.serial.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            if self._link.in_raw_repl:
                self._link.exit_raw_repl()
            self._link.close()
        self._link.serial.close()

    def run(self, code: str, timeout: float | None = None) -> str:
        """Run `code` and return what it printed. `timeout` bounds each silence."""
        try:
            with redirect_stdout(io.StringIO()):  # mpremote prints what it did not expect
                self._link.serial.timeout = self._patience
                self._link.exec_raw_no_follow(code)
                self._link.serial.timeout = 1
                parts = self._link.follow(timeout or self._patience)
        except (TransportError, OSError) as error:
            raise self._lost() from error
        output, traceback = (part.decode(errors="replace").replace("\r\n", "\n") for part in parts)
        if traceback:
            raise BoardError(traceback, output)
        return output

    def value(self, expression: str, timeout: float | None = None) -> Any:
        return ast.literal_eval(self.run(f"print(repr({expression}))", timeout))

    def soft_reset(self) -> None:
        """Start the interpreter afresh, without running the board's program."""
        self._link.serial.write(b"\x04")
        if not self._await(b"soft reboot\r\n", self._patience):
            raise self._lost()
        # Ctrl-C is only for a boot.py that does not end. Sent at once, it could reach an old
        # MicroPython as it mounts its filesystem, which that takes as a reason to format it.
        if not self._await(_PROMPT[:-1], self._patience / 4):
            self._interrupt()

    def leave(self, hard: bool = False) -> None:
        """Restart the board into its program. Only a `hard` reset runs CircuitPython's boot.py."""
        self._interrupt()
        self._link.in_raw_repl = False
        self._link.serial.write(
            b"import microcontroller; microcontroller.reset()\x04" if hard else b"\r\x02\x04"
        )
        with suppress(OSError):  # the port goes away in a hard reset
            self._await(b"OK" if hard else b"soft reboot\r\n", self._patience)

    def _interrupt(self) -> None:
        """Reach the raw prompt from any state: booting, streaming, or partway through a paste."""
        serial, deadline = self._link.serial, time.monotonic() + self._patience
        serial.write_timeout = self._patience
        wait = 0.25
        try:
            while time.monotonic() < deadline:
                serial.write(b"\r\x03\x03\r\x01")
                if self._await(_PROMPT, wait):
                    # Earlier tries may still be on their way: read up to an answer of our own.
                    # The stopped program's globals still stand, and may hide `print`.
                    token = str(time.monotonic_ns()).encode()
                    serial.write(b"__import__('sys').stdout.write('" + token + b"!')\x04")
                    if self._await(token + b"!\x04\x04", 4 * wait):
                        self._link.in_raw_repl = True
                        return
                wait = min(2 * wait, 4)
        except OSError as error:
            raise self._lost() from error
        raise Silent(f"no MicroPython or CircuitPython prompt answers on {self.port}")

    def _await(self, ending: bytes, seconds: float) -> bool:
        self._link.serial.timeout = seconds
        return self._link.serial.read_until(ending).endswith(ending)

    def _lost(self) -> UserError:
        return UserError(f"the board on {self.port} stopped answering; replug it and try again")
