"""Rows as lines of numbers, for serial plotters and data forwarders. This allocates."""

from ...units import scales, value
from . import FAULT, Output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..sampler import Sampler
    from .stream import Stream


class Text(Output):
    """The columns after `frame` and `ready`, as `Pipeline.transform` gives them.

    It has the port while no host asks for packets. An empty line stands where frames or lines
    were lost.
    """

    def __init__(self, stream: "Stream") -> None:
        self._stream, self._broken = stream, False
        stream.keep_quiet()

    def start(self, sampler: "Sampler") -> None:
        self._scales = scales(sampler.pipeline, physical=False)[2:]
        self._template = ",".join(["%.3f"] * len(self._scales)) + "\r\n"
        self._stream.outbox.reserve(512 + 24 * len(sampler.pipeline.rows))

    def step(self, sampler: "Any") -> None:
        if not sampler or self._stream.talking:
            return
        words, width = sampler.pipeline.rows, sampler.pipeline.width
        self._broken = self._broken or sampler.sensor.lost > 0
        for at in range(0, sampler.made * width, width):
            values = [value(w, s, p) for w, (s, p) in zip(words[at + 2 : at + width], self._scales)]
            line = "\r\n" * self._broken + self._template % tuple(values)
            self._broken = not self._stream.outbox.put_text(line.encode())

    def tell(self, event: str, text: str) -> None:
        if event == FAULT and not self._stream.talking:
            self._broken = True
            self._stream.outbox.put_text(("# onnorm: %s\r\n" % text).encode())
