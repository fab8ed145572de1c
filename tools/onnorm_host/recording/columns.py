"""Which of a table's columns hold the config's channels, the time and the label."""

import re
from dataclasses import dataclass

import polars as pl

from ..config import Settings
from ..errors import UserError
from ..units import ACCEL, GYRO, per_count
from .layout import is_number
from .names import ACCEL_UNITS, GYRO_UNITS, Heading, heading, plain, unit_named
from .options import SECONDS, FileOptions
from .table import Table, seconds

ASK_UNITS = "give --units ACCEL[,GYRO] (counts, g, mg or m/s2; counts, dps or rad/s)"


@dataclass(frozen=True)
class Channel:
    column: int
    factor: float  # from the file's unit to counts
    whole: bool  # the file holds counts


@dataclass(frozen=True)
class Time:
    column: int
    unit: str | None
    is_text: bool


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
        self._roles = re.split(r"\s*,\s*|\s+", listed) if listed and not self._picked else []
        if self._roles and not (
            len(self._roles) == layout.width or (layout.names and len(self._roles) < layout.width)
        ):
            raise UserError(
                f"{table.path} has {layout.width} columns, but --columns names "
                f"{len(self._roles)}; name each in order, with _ for one to skip"
            )
        # With --columns, the header has a say only in the columns past the last one named.
        self._meanings = [*map(heading, self._roles), *self._headings[len(self._roles) :]]

    def channel(self, name: str, settings: Settings) -> Channel:
        column = self._find(name, settings["channels"])
        units = ACCEL_UNITS if name in ACCEL else GYRO_UNITS if name in GYRO else {}
        written = self._headings[column].unit
        stated = self._units.get(name[0]) if units else "counts"
        what = f"{self._table.path}: {self._table.name(column)}"
        if written in (*ACCEL_UNITS, *GYRO_UNITS, "counts"):
            if written != "counts" and written not in units:
                raise UserError(
                    f"{what} is in {written}, which does not suit channel {name}; "
                    "accelerations go in ax, ay or az, and rotations in gx, gy or gz"
                )
            if stated not in (None, written):
                raise UserError(f"{what} is in {written}, but --units says {stated}; correct one")
            stated = written
        elif not self._units and self._names[column] == plain(name):
            stated = "counts"  # if the numbers turn out to be whole
        if stated is None:
            raise UserError(f"{what} states no unit that onnorm knows; {ASK_UNITS}")
        if stated == "counts":
            return Channel(column, 1.0, True)
        return Channel(column, units[stated] / per_count(settings, name), False)

    def time(self, taken: set[int]) -> Time | None:
        """The best time column: numbers with a unit, then bare numbers, then dates."""
        found, strange = [], []
        for i, meaning in enumerate(self._meanings):
            if not meaning.is_time or i in taken:
                continue
            cells = [row[i] for row in self._table.layout.sample if i < len(row) and row[i]]
            unit = meaning.unit or self._headings[i].unit
            if 2 * sum(map(is_number, cells)) > len(cells):
                found.append(Time(i, unit if unit in SECONDS else None, False))
            elif cells and seconds(pl.Series(cells)).is_not_null().any():
                found.append(Time(i, "s", True))
            elif cells:
                strange.append(f"{self._table.name(i)} holds {cells[0][:40]!r}")
        if strange and not found:
            raise UserError(
                f"{self._table.path}: {strange[0]}, which is not a time; write times as numbers "
                "or like 2024-01-31 12:00:00.010, or skip the column with --columns and give --rate"
            )
        return min(found, key=lambda time: (time.is_text, not time.unit), default=None)

    def label(self, taken: set[int]) -> int | None:
        found = [i for i, meaning in enumerate(self._meanings) if meaning.is_label]
        found.sort(key=lambda i: self._meanings[i].name != "label")
        return next((i for i in found if i not in taken), None)

    def _pick(self, listed: str, channels: list[str], wanted: list[str]) -> dict[str, int]:
        """The wanted channels' columns, if `listed` is a heading for each of `channels`."""
        headings = [text.strip() for text in listed.split(",")]
        if not all(headings) or len(headings) != len(channels):
            return {}
        chosen = {name: headings[channels.index(name)] for name in wanted}
        if any(self._names.count(text) != 1 for text in chosen.values()):
            return {}
        return {name: self._names.index(text) for name, text in chosen.items()}

    def _find(self, name: str, channels: list[str]) -> int:
        table = self._table
        if self._picked:
            return self._picked[name]
        if self._roles:
            found = [i for i, role in enumerate(self._roles) if role == plain(name)]
            if len(found) != 1:
                raise UserError(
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
            raise UserError(
                f"{table.path} has no column for {name} among {heads}; name them with --columns, "
                f'{"add --gyro FILE, " if name in GYRO else ""}or set "channels" in the config'
            )
        if len(found) > 1:
            raise UserError(
                f"{table.path}: columns {found[0] + 1} and {found[1] + 1} could both be {name}; "
                "choose with --columns"
            )
        return found[0]

    def _rank(self, column: int, name: str, channels: list[str]) -> tuple[bool, ...]:
        """How well a column fits a channel. The first item says whether it does at all."""
        found: Heading = self._headings[column]
        if self._names[column] == plain(name) and name not in ACCEL + GYRO:
            return (True, True)
        if name not in ACCEL + GYRO:
            return (found.name == re.sub(r"[\W_]", "", plain(name)),)
        gyro_only = "gyr" in self._table.path.name.lower() or not set(channels) & set(ACCEL)
        sensor = found.sensor or self._sensor or ("g" if gyro_only else "a")
        if sensor != name[0] or found.axis != name[1]:
            return (False,)
        asked = found.unit is not None and found.unit == self._units.get(sensor)
        physical = found.unit in (*ACCEL_UNITS, *GYRO_UNITS)
        return (True, len(found.name) > 1, asked, physical, "linear" not in found.name)


def _stated_units(text: str | None) -> dict[str, str]:
    """--units, by the first letter of the sensor's channels."""
    match [unit_named(part) for part in text.split(",")] if text else []:
        case []:
            return {}
        case ["counts"]:
            return {"a": "counts", "g": "counts"}
        case [str(accel)] if accel in ACCEL_UNITS:
            return {"a": accel}
        case [str(gyro)] if gyro in GYRO_UNITS:
            return {"g": gyro}
        case [str(a), str(g)] if a in (*ACCEL_UNITS, "counts") and g in (*GYRO_UNITS, "counts"):
            return {"a": a, "g": g}
    raise UserError(f"--units {text} is not understood; {ASK_UNITS}")
