"""A progress bar, shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def bar(
    title: str, done: Callable[[], float], total: int = 1, wanted: bool = True
) -> Iterator[None]:
    """While the block runs, show how much of `total` is `done()`."""
    if not (wanted and sys.stderr.isatty()):
        yield
        return
    from rich.console import Console
    from rich.live import Live
    from rich.progress import Progress

    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    progress = Progress(console=console)
    task = progress.add_task(title, total=total)

    def draw() -> Any:
        progress.update(task, completed=done())
        return progress.get_renderable()

    with Live(console=console, get_renderable=draw, transient=True, redirect_stdout=False):
        yield
