"""The keys that change a recording's label."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

HELP = "1-9 pick, space next, Enter type a new one"
_FUNCTION_KEY = re.compile(r"\x1b[\[O][0-9;]*[@-~]")  # F5 sends digits, which would pick labels


class Labels:
    def __init__(self, names: list[str]) -> None:
        self.names = list(dict.fromkeys(names))
        self.current = self.names[0]
        self.typing: str | None = None

    def press(self, key: str) -> None:
        if self.typing is None:
            if key in "123456789"[: len(self.names)]:
                self.current = self.names[int(key) - 1]
            elif key == " ":
                self.current = self.names[(self.names.index(self.current) + 1) % len(self.names)]
            elif key in "\r\n":
                self.typing = ""
        elif key in "\r\n":
            self.current, self.typing = self.typing.strip() or self.current, None
            if self.current not in self.names:
                self.names.append(self.current)
        elif key in "\b\x7f":
            self.typing = self.typing[:-1]
        elif key == "\x1b":
            self.typing = None
        elif key.isprintable():
            self.typing += key


@contextmanager
def keyboard() -> Iterator[Callable[[], str]]:
    """Gives a function that returns the keys pressed since its last call, without waiting."""
    if sys.platform == "win32":
        import msvcrt

        yield lambda: msvcrt.getwch() if msvcrt.kbhit() else ""
        return
    import select
    import termios
    import tty

    try:
        stdin = sys.stdin.fileno()
        saved = termios.tcgetattr(stdin)
    except (OSError, termios.error):  # no terminal
        yield lambda: ""
        return

    def pressed() -> str:
        ready = select.select([stdin], [], [], 0)[0]
        return _FUNCTION_KEY.sub("", os.read(stdin, 256).decode(errors="ignore")) if ready else ""

    tty.setcbreak(stdin)
    try:
        yield pressed
    finally:
        with suppress(termios.error):  # the terminal has been closed
            termios.tcsetattr(stdin, termios.TCSADRAIN, saved)
