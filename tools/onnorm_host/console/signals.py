"""The signals that ask a command to end."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

# `kill`, a closed terminal, and Windows' closed console. Ctrl-C is an exception already.
ENDING = tuple(getattr(signal, n) for n in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, n))


@contextmanager
def handled(handler: Callable[[int, object], None], numbers: Iterable[int]) -> Iterator[None]:
    """Give signals to `handler` for a while. A hang-up that `nohup` ignores stays ignored."""
    before = {}
    if threading.current_thread() is threading.main_thread():
        for number in numbers:
            if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:
                before[number] = signal.signal(number, handler)
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
