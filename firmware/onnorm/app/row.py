"""What a program on the board reads by name: a row, and the application's status."""

from ..units import value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .rows import Rows

    Columns = dict[str, tuple[int, float, int]]  # by name: index, scale and power


class Row:
    """A view of one row, which the next read overwrites.

    `row["az_max"]` is a column's real value, in the units of ROWS.csv. MicroPython allocates each
    float, but nothing for the integers: `frame`, `ready`, `word(name)`, `row[index]` and `words`.
    Nor does `row["prediction"]`, which is a model's label.
    """

    def __init__(self, words: memoryview, columns: "Columns", model: "Any" = None) -> None:
        self.words, self._columns, self._model = words, columns, model

    @property
    def frame(self) -> int:
        """The number of the window's last frame, modulo 2**30."""
        return self.words[0]

    @property
    def ready(self) -> bool:
        """False while the row's values still wait for warm-up or learning."""
        return self.words[1] != 0

    def word(self, name: str) -> int:
        """A column's fixed-point integer."""
        return self.words[self._columns[name][0]]

    def as_dict(self) -> "dict[str, Any]":
        """A copy, with each column's real value by its name."""
        return {name: self[name] for name in self._columns}

    def __getitem__(self, key: "Any") -> "Any":
        if not isinstance(key, str):
            return self.words[key]
        index, scale, power = self._columns[key]
        if key == "prediction":
            return self._model["labels"][self.words[index]] if self.ready else ""
        return value(self.words[index], scale, power)

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> "Iterator[int]":
        return iter(self.words)

    def __repr__(self) -> str:
        return "Row(%r)" % self.as_dict()


def _sensor_count(index: int) -> "Any":
    return property(lambda self: self._sensor.counts[index] if self._sensor else 0)


class Status:
    """How the application is doing. Counts run from its last start, and allocate nothing."""

    def __init__(self, rows: "Rows") -> None:
        self._rows = rows

    _sensor = property(lambda self: self._rows.sensor)
    lost = _sensor_count(0)
    overruns = _sensor_count(1)
    bus_errors = _sensor_count(2)
    sensor_resets = _sensor_count(3)

    @property
    def fault(self) -> str:
        """One line on why no rows come, or "" if they do."""
        return self._rows.fault

    @property
    def alarm(self) -> str:
        """One line on the alarm that stands, or ""."""
        return self._rows.alarm

    @property
    def online(self) -> bool:
        """Whether the sensor is being read."""
        return not self._rows.fault

    @property
    def to_learn(self) -> int:
        """The updates until the baseline is learned."""
        return self._rows.current().status[1]

    @property
    def saturated(self) -> int:
        """The samples of derived signals that did not fit 16 bits."""
        return self._rows.current().status[2]

    def clipped(self, channel: str) -> int:
        """A channel's samples at the sensor's full scale."""
        index = self._rows.current().config["channels"].index(channel)
        return self._sensor.clipped[index] if self._sensor else 0
