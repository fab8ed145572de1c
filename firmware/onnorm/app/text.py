"""Rows as lines of numbers, for serial plotters and data forwarders. This allocates."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..pipeline import Pipeline
    from .packets import Outbox


class Lines:
    """The feature columns, without `frame` and `ready`, as `Pipeline.transform` gives them."""

    def __init__(self, pipeline: "Pipeline") -> None:
        self._words, self._width = pipeline.rows, pipeline.width
        self._formats = [(2.0**-shift, power) for shift, power, _ in pipeline.formats()[2:]]
        self._template = ",".join(["%.3f"] * len(self._formats)) + "\r\n"
        self._broken = False

    def write(self, outbox: "Outbox", rows: int, lost: int) -> None:
        """Send the pipeline's rows. An empty line stands where frames or lines were lost."""
        self._broken = self._broken or lost > 0
        for at in range(2, rows * self._width, self._width):
            words = self._words[at : at + self._width - 2]
            values = [(word * step) ** power for word, (step, power) in zip(words, self._formats)]
            line = "\r\n" * self._broken + self._template % tuple(values)
            self._broken = not outbox.put_text(line.encode())
