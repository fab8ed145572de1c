"""What the log takes from each step: a row now and then, or every frame. Neither allocates."""

from array import array

from ..._viper import const
from ..packets import region
from . import FRAMES, ROW

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..outputs.log import Log
    from ..sampler import Sampler
    from .ring import Ring

_MASK = const(0x3FFFFFFF)
_ENTRY_BYTES = const(1024)  # of frames; an entry also ends with its second
_SAVE_S = const(2)


class Trend:
    """One row in every `every_s` seconds, and each row at which an alarm begins or ends."""

    def __init__(self, log: "Log", ring: "Ring", every_s: int) -> None:
        self._log, self.ring, self._every_s = log, ring, every_s
        self._due_s = 0

    def start(self, sampler: "Sampler") -> None:
        self._row = array("i", bytearray(4 * sampler.pipeline.width))
        self._row_bytes = region(self._row)
        self.ring.outbox.reserve(64 + 2 * self._row_bytes[1])

    def step(self, sampler: "Sampler") -> None:
        log, ring, row = self._log, self.ring, self._row
        if not sampler.made or log.seconds < self._due_s:
            return
        words, last = sampler.pipeline.rows, (sampler.made - 1) * len(row)
        for column in range(len(row)):
            row[column] = words[last + column]
        ring.write()
        log.begin(ring.outbox, ROW)
        ring.outbox.put(self._row_bytes)
        ring.outbox.end()
        ring.waiting = True
        self._due_s = (log.seconds // self._every_s + 1) * self._every_s

    def mark(self) -> None:
        """Take the newest row, whether or not one is due."""
        self._due_s = 0

    def finish(self) -> None:
        """No entry is ever left open."""


class Frames:
    """Every frame. An entry begins with its first frame's number, which shows what is missing."""

    def __init__(self, log: "Log", ring: "Ring") -> None:
        self._log, self.ring = log, ring
        self._size = self._began_s = self._saved_s = 0  # `size` is that of the open entry

    def start(self, sampler: "Sampler") -> None:
        self._frames = region(sampler.frames)
        self._frame_bytes = 2 * len(sampler.sensor.clipped)
        self.ring.outbox.reserve(64 + 2 * (_ENTRY_BYTES + self._frames[1]))
        self._number = 0  # of the next frame; the pipeline's goes back to 0 for a host's recording

    def step(self, sampler: "Sampler") -> None:
        log, ring, lost = self._log, self.ring, sampler.sensor.lost
        if lost or self._size >= _ENTRY_BYTES or log.seconds != self._began_s:
            self.finish()
        self._number = (self._number - _MASK - 1 + lost) & _MASK
        if ring.unsaved and log.seconds - self._saved_s >= _SAVE_S:
            self._saved_s, ring.waiting = log.seconds, True
        if sampler.count and not ring.full:
            if not self._size:
                self._began_s = log.seconds
                log.begin(ring.outbox, FRAMES, self._number)
            ring.outbox.put(self._frames, sampler.count * self._frame_bytes)
            self._size += sampler.count * self._frame_bytes
        self._number = (self._number - _MASK - 1 + sampler.count) & _MASK

    def mark(self) -> None:
        """Every frame is taken anyway."""

    def finish(self) -> None:
        """Close the open entry, and hand it to the file."""
        if self._size:
            self._size = 0
            self.ring.outbox.end()
            self.ring.outbox.flush()
