"""One file's channels, as blocks of counts that are not yet rounded."""

import unicodedata
from collections.abc import Callable, Iterator
from itertools import chain, pairwise
from typing import Any

import numpy as np
import polars as pl

from onnorm.units import ACCEL, GYRO, per_count

from ..config import Settings
from ..errors import UserError
from .blocks import Block, Hole
from .columns import ASK_UNITS, Channel, Columns, roles
from .events import Event, Label
from .gravity import misread_gravity
from .names import is_number, number_in, rates_in
from .options import SECONDS, FileOptions
from .repeats import without_repeats
from .table import Cells, Table
from .timebase import LOOK_AHEAD, WANDER, Timebase, measure, near

STUDIED = 1 << 16  # the first rows, which give the rate and show gravity
_HALF_DAY = 43_200  # seconds, at which a time of day may begin again


class Source:
    """`recorded` says that onnorm wrote the file, so that its counts are beyond doubt."""

    def __init__(
        self,
        table: Table,
        names: list[str],
        settings: Settings,
        options: FileOptions,
        sensor: str | None = None,
        recorded: bool = False,
    ) -> None:
        self.table, self.names, self._options = table, names, options
        columns = Columns(table, options, settings["channels"], names, sensor)
        self._channels = [columns.channel(name, settings) for name in names]
        self._taken = {channel.column for channel in self._channels}
        self._rates = self._written_rates()
        rated = bool(recorded or options.rate or self._rates[0])
        self._time, self.label = columns.time(self._taken, rated), columns.label(self._taken)
        self.timebase: Timebase | None = None
        self.unit: str | None = None
        moving = [c for n, c in zip(names, self._channels, strict=True) if n in ACCEL + GYRO]
        layout = table.layout
        unnamed = layout.names and not layout.names[-1] and len(roles(options)) < layout.width
        self._may_be_shifted = unnamed and any(map(is_number, layout.cells(layout.width - 1)))
        doubted = any(options.units or c.whole or self._may_be_shifted for c in moving)
        weighed = not recorded and sensor != "g" and doubted
        accelerations = columns.accelerations(settings) if weighed else []
        if self._time or accelerations:
            head = self._head(accelerations)
            if accelerations:
                self._weigh(head, accelerations, settings)
            if self._time and len(head.times) > 1:
                self._measure(head.times, options.rate or settings["rate_hz"])

    def rate(self, nominal: float) -> float | None:
        """The rate that the time column gives, or else that the file states."""
        if self.timebase is None:
            return self._stated_rate(nominal)
        if self.unit is None:
            rates = ", ".join(f"{self.timebase.rate(unit):.5g} Hz in {unit}" for unit in SECONDS)
            raise UserError(
                f"{self._time_name} has no unit, and none gives the config's {nominal:g} Hz "
                f'({rates}); set "rate_hz" in the config, or give --time-unit and --resample, '
                "or --rate if it is no clock"
            )
        return self.timebase.rate(self.unit)

    def blocks(self, note: Callable[[str, int], Event | None] | None = None) -> Iterator[Block]:
        """With their labels and holes. `note` says what a comment on some line means."""
        blocks = self._read(self._channels, self.label, note)
        return self._with_holes(blocks) if self.timebase else blocks

    def _read(self, channels: list[Channel], labels: int | None, note: Any) -> Iterator[Block]:
        read = self._channels + channels
        types: dict[int, Any] = {c.column: pl.Int16 if c.whole else pl.Float64 for c in read}
        types |= {} if labels is None else {labels: pl.String}
        types |= {self._time.column: self._time.kind} if self._time else {}
        label, last = None, np.empty(0)
        blocks = self.table.read(types)
        if self._time and not self._time.intervals:
            blocks = without_repeats(self.table, blocks, self._time.column, self._taken)
        for cells in blocks:
            notes = cells.notes.items() if note else ()
            rows = cells.lines.searchsorted(list(cells.notes)).tolist()
            events = [(r, e) for r, (n, t) in zip(rows, notes, strict=False) if (e := note(t, n))]
            if not len(cells.lines) and not events:
                continue
            if labels is not None and len(texts := cells.columns[labels].fill_null("")):
                changes = [0, *((texts[1:] != texts[:-1]).arg_true() + 1)]
                for row, text in zip(changes, texts.gather(changes), strict=True):
                    if (text := unicodedata.normalize("NFC", text.strip())) != label:
                        events.append((row, Label(label := text)))
            times = cells.columns[self._time.column].to_numpy() if self._time else np.empty(0)
            if self._time and self._time.kind == pl.Time:
                times = np.unwrap(np.append(last, times), period=_HALF_DAY)[len(last) :]
                last = times[-1:]
            elif self._time and self._time.intervals and len(times):
                times = last.sum() + times.cumsum()
                last = times[-1:]
            yield Block(self._values(cells, channels), cells.lines, times, events)

    def _values(self, cells: Cells, channels: list[Channel]) -> np.ndarray:
        columns = [cells.columns[channel.column].to_numpy() for channel in channels]
        if all(column.dtype == np.int16 for column in columns):
            return np.array(columns, np.int16).reshape(len(columns), len(cells.lines)).T
        values = np.empty((len(columns), len(cells.lines)))
        for channel, column, out in zip(channels, columns, values, strict=True):
            for row in np.flatnonzero(column % 1)[:1] if channel.whole else ():
                raise UserError(
                    f"{self.table.where(cells.lines[row])}: {self.table.name(channel.column)} "
                    f"holds {column[row]:g}, but counts are whole numbers; {ASK_UNITS}"
                )
            limit = 1e9 / channel.factor  # far past full scale, but safe to filter and interpolate
            np.multiply(column.clip(-limit, limit), channel.factor, out=out)
        return values.T

    def _with_holes(self, blocks: Iterator[Block]) -> Iterator[Block]:
        assert self.timebase
        where, before = self.table.where, np.empty(0)
        for block, following in pairwise(chain(blocks, [None])):
            assert block
            ahead = following.times[:LOOK_AHEAD] if following else np.empty(0)
            times, start = np.concatenate([before, block.times, ahead]), len(before)
            gaps, strays = self.timebase.check(times)
            if strays is not None and not self._options.rate:
                line = block.lines[np.clip(strays - start, 0, len(block.lines) - 1)]
                raise UserError(
                    f"{where(line)}: the rate changes, being over {WANDER:.0%} from its mean here; "
                    "split the file where it does, or give --rate if the rows are evenly spaced"
                )
            for row, lost in gaps.items():
                if 0 <= row - start < len(block.lines):
                    cause = Hole.cause if times[row] > times[row - 1] else "time runs backwards"
                    hole = Hole(lost, where(block.lines[row - start]), cause)
                    block.events.append((row - start, hole))
            if any(row + 1 not in gaps for row in np.flatnonzero(times[1:] < times[:-1])):
                self.table.tell(f"{self.table.path}: time steps back; rows keep their order")
            before = times[: start + len(block.times)][-2:]
            yield block

    def _head(self, channels: list[Channel]) -> Block:
        head = []
        for block in self._read(channels, None, None):
            head.append((block.values, block.lines, block.times))
            if sum(len(lines) for _, lines, _ in head) >= STUDIED:
                break
        values, lines, times = (np.concatenate(part)[:STUDIED] for part in zip(*head, strict=True))
        return Block(values.astype(float), lines, times, [])

    def _weigh(self, head: Block, channels: list[Channel], settings: Settings) -> None:
        """Refuse counts that are not the config's. A unit that the user stated is only queried."""
        path, count = self.table.path, per_count(settings, "ax")
        if (gravity := misread_gravity(head.values, count)) and self._may_be_shifted:
            raise UserError(
                f"{path}: gravity reads {gravity:.2g} g, and the rows have more cells than the "
                "header has names, so the columns may have shifted; mend the header, or say what "
                "each cell holds with --columns"
            )
        if gravity and not self.table.layout.names and self._next_cells_weigh_1g(channels, count):
            raise UserError(
                f"{path}: gravity reads {gravity:.2g} g, but 1 g one column to the right; begin "
                "--columns with _ to skip the first cell, or add a header if it is right"
            )
        if gravity and channels[0].whole:
            raise UserError(
                f"{path}: gravity reads {gravity:.2g} g, as 1 g is about {gravity / count:.0f} "
                f"counts here and {1 / count:.0f} in the config; say what one count is, as in "
                f"--units mg,dps or 1/16384g,8.75mdps ({1000 * count:g}mg,"
                f"{1000 * per_count(settings, 'gx'):g}mdps if the config's are right)"
            )
        if gravity:
            self.table.tell(f"{path}: gravity reads {gravity:.2g} g; check --units")
        if not self.table.layout.names and abs(head.values[0]).min() > 1000 << 15:
            raise UserError(
                f"{self.table.where(head.lines[0])} holds no samples, as all are far out of range; "
                "delete the lines above the samples, and give --rate"
            )

    def _next_cells_weigh_1g(self, channels: list[Channel], count: float) -> bool:
        layout = self.table.layout
        if layout.width - 1 in self._taken:
            return False
        rows = zip(*(layout.cells(channel.column + 1) for channel in channels), strict=False)
        values = [list(map(number_in, row)) for row in rows if all(map(is_number, row))]
        size = np.median(np.linalg.norm(values, axis=1)) if values else 0
        return bool(0.8 < size * channels[0].factor * count < 1.25)

    def _measure(self, times: np.ndarray, nominal: float) -> None:
        assert self._time
        self._time_name = f"{self.table.path}: {self.table.name(self._time.column)}"
        numbers = self._time.kind == pl.Float64
        unit = (self._options.time_unit if numbers else None) or self._time.unit
        expected = [1 / (nominal * SECONDS[each]) for each in ([unit] if unit else SECONDS)]
        self.timebase = measure(times, self._time.tick, expected)
        if self.timebase is None:
            raise UserError(
                f"{self._time_name} does not increase; sort the rows by time, save it with all its "
                "digits, or skip the column with --columns and give --rate"
            )
        self.unit = unit or self.timebase.likely_unit(nominal)

    def _written_rates(self) -> tuple[set[float], set[float]]:
        """Those stated and those mentioned, in the titles or in a column such as `rate_hz`."""
        layout = self.table.layout
        texts = list(layout.titles.values())[:1000]
        for i, name in enumerate(layout.names or ()):
            if i not in self._taken and len(set(cells := layout.cells(i))) == 1:
                texts.append(f"{name} {cells[0]}" + " Hz" * ("hz" in name.lower()))
        found = [rates_in(text) for text in texts]
        return {r for rates, _ in found for r in rates}, {r for _, rates in found for r in rates}

    def _stated_rate(self, nominal: float) -> float | None:
        stated, mentioned = self._rates
        rates = stated or mentioned
        likely = stated or {rate for rate in rates if near(rate, nominal)}
        if rates and len(likely) != 1:
            raise UserError(
                f"{self.table.path} mentions {' and '.join(f'{r:g}' for r in sorted(rates)[:4])} "
                "Hz, which may be its rate; give --rate HZ"
            )
        return min(likely, default=None)
