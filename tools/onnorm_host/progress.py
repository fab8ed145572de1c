"""A progress bar over recordings, shown only on a terminal."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any


@contextmanager
def bar(
    title: str, recordings: Sequence[Any], passes: int = 1, wanted: bool = True
) -> Iterator[None]:
    """Follow `recordings` while the block reads each of them `passes` times."""
    if not (wanted and sys.stderr.isatty()):
        yield
        return
    from rich.console import Console
    from rich.live import Live
    from rich.progress import Progress

    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    progress = Progress(console=console)
    task = progress.add_task(title, total=passes * sum(r.length for r in recordings))

    def draw() -> Any:
        progress.update(task, completed=sum(r.progress * r.length for r in recordings))
        return progress.get_renderable()

    with Live(console=console, get_renderable=draw, transient=True, redirect_stdout=False):
        yield
