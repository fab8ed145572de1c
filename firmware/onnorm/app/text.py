"""Rows as lines of numbers, for serial plotters and data forwarders. This allocates."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..pipeline import Pipeline


class Lines:
    """The feature columns, without `frame` and `ready`, as `Pipeline.transform` gives them."""

    def __init__(self, pipeline: "Pipeline") -> None:
        self.pipeline = pipeline
        self.formats = [(2.0**-shift, power) for shift, power, _ in pipeline.formats()[2:]]
        self.template = ",".join(["%.3f"] * len(self.formats)) + "\r\n"

    def line(self, index: int) -> bytes:
        words, at = self.pipeline.rows, index * self.pipeline.width + 2
        values = [(words[at + i] * step) ** power for i, (step, power) in enumerate(self.formats)]
        return (self.template % tuple(values)).encode()
