"""Times a function that takes a block of frames."""

import gc
import time
from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_BUDGET_US = 60_000

if hasattr(time, "ticks_us"):
    _now, _since = time.ticks_us, time.ticks_diff  # type: ignore[attr-defined]
else:
    _now, _since = time.monotonic_ns, lambda now, then: (now - then) / 1000


def timed(
    feed: "Callable[[array[int]], object]",
    data: "array[int]",
    channels: int,
    block: int,
    buffers: int,
    skip: int,
    stride: int,
    most: int,
    passes: int,
) -> float:
    """Microseconds a frame, garbage collection included, with `data` played in a loop.

    `skip` frames go untimed. Then rounds of `stride` frames run, up to `most` frames or for 60 ms.
    The time to refill the buffer is measured apart and taken off. The best of `passes` counts.
    """
    size = block * channels
    arrays = [array("h", bytes(2 * size)) for _ in range(buffers)]
    views = [(frames, memoryview(frames)) for frames in arrays]
    source, calls = memoryview(data), range(stride // block)

    def play(at: int, calls: range, active: bool) -> int:
        for call in calls:
            frames, buffer = views[call % buffers]
            buffer[:] = source[at : at + size]
            at = (at + size) % len(data)
            if active:
                feed(frames)
        return at

    at = play(0, range(skip // block), True)
    with_feed, without = [], []
    for _ in range(passes):
        gc.collect()
        busy = idle = count = 0
        while count < most and busy < _BUDGET_US:
            start = _now()
            play(at, calls, False)
            middle = _now()
            at = play(at, calls, True)
            busy += _since(_now(), middle)
            idle += _since(middle, start)
            count += stride
        with_feed.append(busy / count)
        without.append(idle / count)
    return min(with_feed) - min(without)
