"""One file's channels, as blocks of counts that are not yet rounded."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ..config import Settings
from ..errors import UserError
from .clock import measure
from .columns import ASK_UNITS, Columns
from .options import SECONDS, FileOptions
from .table import Cells, Note, Table


@dataclass
class Block:
    values: np.ndarray  # [frames, channels]; int16 if the file has them so
    lines: Any
    times: np.ndarray | None
    labels: pl.Series | None


class Source:
    def __init__(
        self,
        table: Table,
        names: list[str],
        settings: Settings,
        options: FileOptions,
        sensor: str | None = None,
    ) -> None:
        self.table, self.names = table, names
        columns = Columns(table, options, settings["channels"], names, sensor)
        self._channels = [columns.channel(name, settings) for name in names]
        taken = {channel.column for channel in self._channels}
        self._time, self.label = columns.time(taken), columns.label(taken)
        self.clock, self.unit = None, None
        if time := self._time:
            self._time_type = {time.column: pl.Datetime if time.is_text else pl.Float64}
            blocks = (part for part in table.read(self._time_type) if isinstance(part, Cells))
            self.time_name = f"{table.path}: {table.name(time.column)}"
            self.clock = measure(
                (b.columns[time.column].to_numpy() for b in blocks), self.time_name
            )
            self.unit = "s" if time.is_text else options.time_unit or time.unit
            if self.clock and not self.unit:
                self.unit = self.clock.likely_unit(options.rate or settings["rate_hz"])

    def rate(self, nominal: float) -> float | None:
        """The rate that the time column gives."""
        if self.clock is None:
            return None
        if self.unit is None:
            rates = ", ".join(f"{self.clock.rate(unit):.5g} Hz in {unit}" for unit in SECONDS)
            raise UserError(
                f"{self.time_name} has no unit, and none gives the config's {nominal:g} Hz "
                f'({rates}); set "rate_hz" in the config, or give --time-unit and --resample'
            )
        return self.clock.rate(self.unit)

    def blocks(self) -> Iterator[Block | Note]:
        types = {c.column: pl.Int16 if c.whole else pl.Float64 for c in self._channels}
        timed = self._time if self.clock else None
        extra: dict[int, Any] = {} if self.label is None else {self.label: pl.String}
        for part in self.table.read(types | extra | (self._time_type if timed else {})):
            if isinstance(part, Note):
                yield part
                continue
            times = part.columns[timed.column].to_numpy() if timed else None
            labels = None if self.label is None else part.columns[self.label].fill_null("")
            yield Block(self._values(part), part.lines, times, labels)

    def _values(self, cells: Cells) -> np.ndarray:
        columns = [cells.columns[channel.column].to_numpy() for channel in self._channels]
        for i, channel in enumerate(self._channels):
            if not channel.whole:  # far past full scale, but safe to filter and interpolate
                limit = 1e9 / channel.factor
                columns[i] = columns[i].clip(-limit, limit) * channel.factor
            elif columns[i].dtype != np.int16:
                for row in np.flatnonzero(columns[i] % 1)[:1]:
                    raise UserError(
                        f"{self.table.where(cells.lines[row])}: {self.table.name(channel.column)} "
                        f"holds {columns[i][row]:g}, but counts are whole numbers; {ASK_UNITS}"
                    )
                columns[i] = columns[i].clip(-1e9, 1e9)
        return np.stack(columns).T
