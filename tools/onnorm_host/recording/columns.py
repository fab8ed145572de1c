"""Which of a table's columns hold the config's channels, the time and the label."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from onnorm.units import ACCEL, GYRO, per_count

from ..config import Settings
from ..errors import UserError
from .names import ACCEL_UNITS, GYRO_UNITS, heading, is_number, number_in, plain, unit_named
from .options import SECONDS, FileOptions
from .table import Table, seconds

ASK_UNITS = (
    "give --units ACCEL[,GYRO] (g, mg or m/s2; dps or rad/s; counts, or one count as in 0.061mg)"
)


class MissingChannel(UserError):
    """The file might do for a config with other channels."""


@dataclass(frozen=True)
class Channel:
    column: int
    factor: float  # from the file's unit to counts
    whole: bool  # the file holds counts, and nobody has said what one is


@dataclass(frozen=True)
class Time:
    column: int
    unit: str | None
    kind: Any  # its type, for Table.read
    tick: float  # what its last digit is worth
    intervals: bool  # each cell is the time since the row before


class Columns:
    """`wanted` are those of the config's `channels` that this table is to give.

    `sensor` is "a" or "g" where something other than the header says what X, Y and Z are.
    """

    def __init__(
        self,
        table: Table,
        options: FileOptions,
        channels: list[str],
        wanted: list[str],
        sensor: str | None = None,
    ) -> None:
        self._table, self._sensor = table, sensor
        self._units = _stated_units(options.units)
        layout = table.layout
        self._names = [plain(name) for name in layout.names or [""] * layout.width]
        self._headings = [heading(name) for name in self._names]
        # --columns gives either each channel's heading, or each column's role.
        listed = plain(options.columns or "")
        self._picked = self._pick(listed, channels, wanted) or self._pick(listed, wanted, wanted)
        self._roles = [] if self._picked else roles(options)
        if self._roles and layout.dialect.stamped and len(self._roles) < layout.width:
            self._roles.insert(0, "time")
        if self._roles and not (
            len(self._roles) == layout.width or (layout.names and len(self._roles) < layout.width)
        ):
            raise MissingChannel(
                f"{table.path} has {layout.width} columns, but --columns names "
                f"{len(self._roles)}; name each in order, with _ for one to skip"
            )
        # With --columns, the header has a say only in the columns past the last one named.
        self._meanings = [*map(heading, self._roles), *self._headings[len(self._roles) :]]

    def channel(self, name: str, settings: Settings) -> Channel:
        column = self._find(name, settings["channels"])
        units = ACCEL_UNITS if name in ACCEL else GYRO_UNITS if name in GYRO else {}
        written = self._headings[column].unit
        stated, size = self._units.get(name[0], (None, None)) if units else ("counts", None)
        what = f"{self._table.path}: {self._table.name(column)}"
        if written in (*ACCEL_UNITS, *GYRO_UNITS, "counts"):
            if written != "counts" and written not in units:
                raise UserError(
                    f"{what} is in {written}, which does not suit channel {name}; "
                    "accelerations go in ax, ay or az, and rotations in gx, gy or gz"
                )
            if (said := "counts" if size else stated) not in (None, written):
                raise UserError(f"{what} is in {written}, but --units says {said}; correct one")
            stated = stated or written
        elif not self._units and self._names[column] == plain(name):
            stated = "counts"  # if the numbers turn out to be whole
        if stated is None:
            raise UserError(f"{what} states no unit that onnorm knows; {ASK_UNITS}")
        if stated == "counts":
            return Channel(column, 1.0, True)
        return Channel(column, (size or 1) * units[stated] / per_count(settings, name), False)

    def time(self, taken: set[int], rated: bool) -> Time | None:
        """The best time column: one that is named so, rises at each row, and holds numbers.

        Unless the rate is stated, as `rated` says, whatever runs like a clock is taken for one.
        """
        found, strange = {}, []
        for i, meaning in enumerate(self._meanings):
            cells = self._table.layout.cells(i)
            skipped = i < len(self._roles) and not (meaning.is_time or meaning.is_interval)
            if i in taken or not cells or skipped:
                continue
            named = meaning.is_time or meaning.may_be_time or ":" in cells[0]
            if not (named or meaning.is_interval) and (rated or meaning.axis or meaning.unit):
                continue
            kind, times = _as_times(cells)
            steps = np.diff(times)
            likely = (steps > 0).sum() > 3 * (steps < 0).sum() if named else _tick(steps)
            intervals = meaning.is_interval and kind == pl.Float64 and _are_intervals(times)
            if kind and (meaning.is_time or likely or intervals):
                unit = meaning.unit or self._headings[i].unit if kind == pl.Float64 else "s"
                unit = unit if unit in SECONDS else None
                digits = [len(d) for c in cells for d in re.findall(r"[.,](\d+)[^\d.:]*$", c)]
                tick = 10.0 ** -max(digits, default=0) * all("e" not in c.lower() for c in cells)
                rises = (steps > 0).sum() >= 0.9 * len(steps)
                rank = named, rises, kind == pl.Float64, meaning.is_time, bool(unit)
                found[Time(i, unit, kind, tick, intervals)] = not intervals, *rank
            elif meaning.is_time or (not kind and not rated and _clocklike(cells)):
                strange.append(f"{self._table.name(i)} holds {cells[0][:40]!r}")
        if strange and not found:
            raise UserError(
                f"{self._table.path}: {strange[0]}, which is not a time; write times as numbers "
                "or like 2024-01-31 12:00:00.010, or skip the column with --columns and give --rate"
            )
        return max(found, key=found.__getitem__, default=None)

    def accelerations(self, settings: Settings) -> list[Channel]:
        """All three, whether the config has them or not; or none."""
        try:
            found = [self.channel(name, settings) for name in ACCEL]
        except (UserError, KeyError):  # the latter if --columns picks only other channels
            return []
        return found if len({channel.column for channel in found}) == 3 else []

    def label(self, taken: set[int]) -> int | None:
        found = [
            i for i, meaning in enumerate(self._meanings) if meaning.is_label and i not in taken
        ]
        return min(found, key=lambda i: self._meanings[i].name != "label", default=None)

    def _pick(self, listed: str, channels: list[str], wanted: list[str]) -> dict[str, int]:
        """The wanted channels' columns, if `listed` is a heading for each of `channels`."""
        headings = [text.strip() for text in listed.split(",")]
        if not all(headings) or len(headings) != len(channels):
            return {}
        chosen = {name: headings[channels.index(name)] for name in wanted}
        for names in (self._names, [re.sub(r" ?[(\[].*", "", name) for name in self._names]):
            if all(names.count(text) == 1 for text in chosen.values()):
                return {name: names.index(text) for name, text in chosen.items()}
        return {}

    def _find(self, name: str, channels: list[str]) -> int:
        table = self._table
        if self._picked:
            return self._picked[name]
        if self._roles:
            found = [i for i, role in enumerate(self._roles) if role == plain(name)]
            if len(found) != 1:
                raise MissingChannel(
                    f"{table.path}: --columns finds no one column for {name}; list the headings of "
                    f"{','.join(channels)} in that order, or say what each column holds, as in "
                    'time,ax,_,ay, or set "channels" in the config'
                )
            if self._headings[found[0]].is_time:
                raise UserError(
                    f"{table.path}: --columns takes {table.name(found[0])} for {name}; "
                    "name every column in order, with time for that one"
                )
            return found[0]
        if not table.layout.names:
            raise UserError(
                f"{table.path} has no header; name its {table.layout.width} columns in order, "
                f"such as --columns {','.join(channels)}"
            )
        ranks = {i: self._rank(i, name, channels) for i in range(len(self._names))}
        best = max(ranks.values())
        found = [i for i, rank in ranks.items() if rank == best]
        if not best[0]:
            if len(ranks) == len(channels) == 1 and not self._headings[0].axis:
                return 0
            heads = ", ".join(map(table.name, list(ranks)[:16]))
            raise MissingChannel(
                f"{table.path} has no column for {name} among {heads}; name them with --columns, "
                f'{"add --gyro FILE, " if name in GYRO else ""}or set "channels" in the config'
            )
        if len(found) > 1:
            raise UserError(
                f"{table.path}: two sets of columns fit, as {table.name(found[0])} and "
                f"{table.name(found[1])} could both be {name}; choose with --columns"
            )
        return found[0]

    def _rank(self, column: int, name: str, channels: list[str]) -> tuple[bool, ...]:
        """How well a column fits a channel. The first item says whether it does at all."""
        found = self._headings[column]
        if name not in ACCEL + GYRO:
            exact = self._names[column] == plain(name)
            return (exact or found.name == re.sub(r"[\W_]", "", plain(name)), exact)
        gyro_only = "gyr" in self._table.path.name.lower() or not set(channels) & set(ACCEL)
        sensor = found.sensor or self._sensor or ("g" if gyro_only else "a")
        if sensor != name[0] or found.axis != name[1]:
            return (False,)
        stated, size = self._units.get(sensor, ("", None))
        asked = found.unit == ("counts" if size else stated)
        physical = found.unit in (*ACCEL_UNITS, *GYRO_UNITS)
        return (True, len(found.name) > 1, asked, physical, "linear" not in found.name)


def roles(options: FileOptions) -> list[str]:
    """--columns, read as what each column holds."""
    return re.split(r"\s*,\s*|\s+", plain(options.columns)) if options.columns else []


def _as_times(cells: list[str]) -> tuple[Any, np.ndarray]:
    """The type under which most of these cells are times, if any, and their values."""
    if 2 * len(numbers := [number_in(cell) for cell in cells if is_number(cell)]) > len(cells):
        return pl.Float64, np.array(numbers)
    for kind in (pl.Datetime, pl.Time):
        if 2 * len(times := seconds(pl.Series(cells), kind).drop_nulls()) > len(cells):
            return kind, times.to_numpy()
    return None, np.empty(0)


def _tick(steps: np.ndarray) -> bool:
    """Whether a column rises as evenly as a clock, and does not merely count the rows."""
    if len(steps) < 30 or (usual := np.median(steps)) == 1:
        return False
    return bool(np.mean(abs(steps - usual) < usual / 2) > 0.7 and np.mean(steps < 0) < 0.01)


def _are_intervals(times: np.ndarray) -> bool:
    """Whether a column such as `dt` holds steps, and not the time since the start."""
    steps = np.diff(times)
    return bool(times.sum() > 0 and (steps > 0).sum() <= 3 * (steps < 0).sum() + 2)


def _clocklike(cells: list[str]) -> bool:
    """Whether these look like times of some other spelling, as a spreadsheet's 59:58.1."""
    return len(set(cells)) > 2 and all(re.search(r"(?:^|\s)\d\d?:\d\d[:.,]\d", c) for c in cells)


def _stated_units(text: str | None) -> dict[str, tuple[str, float | None]]:
    """--units, by the first letter of the sensor's channels: a unit, and any size of a count."""
    match [_sized_unit(part) for part in text.split(",")] if text else []:
        case []:
            return {}
        case [("counts", _) as both]:
            return {"a": both, "g": both}
        case [accel] if accel[0] in ACCEL_UNITS:
            return {"a": accel}
        case [gyro] if gyro[0] in GYRO_UNITS:
            return {"g": gyro}
        case [a, g] if a[0] in (*ACCEL_UNITS, "counts") and g[0] in (*GYRO_UNITS, "counts"):
            return {"a": a, "g": g}
    raise UserError(f"--units {text} is not understood; {ASK_UNITS}")


def _sized_unit(text: str) -> tuple[str, float | None]:
    """As in g, 0.061mg or 1/16384g. The unit is empty if it is not understood."""
    number = r"\d{0,12}\.?\d{1,20}(?:e-?\d\d?)?"
    match = re.fullmatch(rf"({number})(?:/({number}))?(\D.*)", text.strip())
    if not match:
        return unit_named(text) or "", None
    top, bottom, unit = float(match[1]), float(match[2] or 1), unit_named(match[3])
    return (unit, top / bottom) if top and bottom and unit and unit != "counts" else ("", None)
