"""The state with which a recording begins, so that its replay learns and alarms as the board."""

from ..._viper import const
from ..packets import STATE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..sampler import Sampler
    from .stream import Stream

_PIECE = const(192)  # escaped, it still fits the smallest outbox
_TIMEOUT_MS = const(250)  # for a host that has stopped reading


def rewind(stream: "Stream", sampler: "Sampler", token: int) -> int:
    """Go back to frame 0 and an empty window, while learning goes on and alarms stand.

    Send the state then, and return its size, or -1 if the RAM has no room for a copy. This waits
    for the port, since the outbox holds only a few pieces.
    """
    sampler.pipeline.gap(-sampler.pipeline.frame & 0x3FFFFFFF)
    try:
        state = sampler.pipeline.save()
    except MemoryError:
        return -1
    for at in range(0, len(state), _PIECE):
        if not _drain(stream, sampler):
            break
        stream.send_bytes(STATE, token, at, 0, state[at : at + _PIECE])
    _drain(stream, sampler)
    return len(state)


def _drain(stream: "Stream", sampler: "Sampler") -> bool:
    clock = sampler.clock
    if sampler.watchdog:
        sampler.watchdog.feed()
    began = clock.ticks_ms()
    while stream.outbox.flush():
        if clock.ticks_diff(clock.ticks_ms(), began) > _TIMEOUT_MS:
            return False
        clock.sleep_ms(1)
    return True
