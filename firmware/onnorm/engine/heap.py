"""Setting up a config of many columns without cutting a board's heap to pieces."""

import gc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def compactly(work: "Callable[..., Any]", *arguments: "Any") -> "Any":
    """`work(*arguments)`, with garbage collected early.

    MicroPython collects only once its heap is full, and moves nothing. What is kept then lies all
    over the heap, which may be half free and have no room for one buffer.
    """
    threshold = getattr(gc, "threshold", None)
    if not threshold:
        return work(*arguments)
    before = threshold()
    threshold(20_000)
    try:
        return work(*arguments)
    finally:
        threshold(before)
