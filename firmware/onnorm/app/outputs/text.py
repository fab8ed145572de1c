"""Rows as lines of numbers, for serial plotters and data forwarders. This allocates."""

from ...units import scales, value
from . import FAULT
from .base import Output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..sampler import Sampler
    from .stream import Stream


class Text(Output):
    """The columns after `frame` and `ready`, as `Pipeline.transform` gives them, but that
    `prediction` is its label.

    It has the port while no host asks for packets. An empty line stands where frames or lines
    were lost.
    """

    def __init__(self, stream: "Stream") -> None:
        self._stream, self._broken = stream, False
        stream.keep_quiet()

    def start(self, sampler: "Sampler") -> None:
        self._scales = scales(sampler.pipeline, physical=False)[2:]
        names, model = sampler.pipeline.columns[2:], sampler.pipeline.config.get("model")
        self._template = ",".join("%s" if n == "prediction" else "%.3f" for n in names) + "\r\n"
        self._labels = model and [label.replace(",", " ") for label in model["labels"]]
        self._prediction = names.index("prediction") if model else 0
        self._stream.outbox.reserve(512 + 24 * len(sampler.pipeline.rows))

    def step(self, sampler: "Any") -> None:
        if not sampler or self._stream.talking:
            return
        words, width = sampler.pipeline.rows, sampler.pipeline.width
        self._broken = self._broken or sampler.sensor.lost > 0
        for at in range(0, sampler.made * width, width):
            values = [value(w, s, p) for w, (s, p) in zip(words[at + 2 : at + width], self._scales)]
            if self._labels:
                label = self._labels[values[self._prediction]]
                values[self._prediction] = label if words[at + 1] else ""
            line = "\r\n" * self._broken + self._template % tuple(values)
            self._broken = not self._stream.outbox.put_text(line.encode())

    def tell(self, event: str, text: str) -> None:
        if event == FAULT and not self._stream.talking:
            self._broken = True
            self._stream.outbox.put_text(("# onnorm: %s\r\n" % text).encode())
