"""Any recording, as frames of counts at a config's ranges, in flat memory."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from .. import config as configs
from ..console import notices
from ..errors import UserError
from ..outputs import StrPath
from ..units import ACCEL, GYRO, per_count
from . import raw
from .clock import near
from .events import Gap, Item, Restart
from .join import join
from .options import DEFAULTS, FileOptions
from .source import Block, Source
from .splitter import Splitter, gap_text
from .table import Note, Table


class Recording:
    """Iterating gives int16 arrays of [frames, channels], and the events between them.

    Without a `config`, a file from `--record` brings its own. `any_rate` is for callers to whom
    the rate does not matter. `tell` hears, once, of all that is odd but not fatal.
    """

    def __init__(
        self,
        path: StrPath,
        config: configs.Source = None,
        options: FileOptions = DEFAULTS,
        any_rate: bool = False,
        tell: Callable[[str], None] = notices.tell,
    ) -> None:
        self.path = Path(path)
        self.listener: Callable[[str], None] | None = tell
        self._told: set[str] = set()
        self._config = configs.load(config)
        self.settings = self._config.settings
        table = Table(self.path, self.settings["channels"], self._tell_once)
        self._recorded = self._own_header(table)
        if self._recorded:
            table.whole_lines = True
            if options.columns or options.units or options.time_unit or options.gyro:
                tell(f"{self.path} is onnorm's own, so it is read as counts, as its header says")
            options = FileOptions(rate=options.rate, resample=options.resample)
            if not self._config.given:
                self.settings = self._recorded.settings
        elif not table.layout.sample:
            raise UserError(f"{self.path} has no rows of numbers; record or export it again")
        elif {"file", "frame", "read_for"} <= set(table.layout.names or ()):
            raise UserError(
                f"{self.path} joins recordings, as read_frames does; give those instead"
            )
        self._open(table, options)
        self._doubt_units = bool(options.units) and set(ACCEL) <= set(self.settings["channels"])
        self._options, self._ratio = options, 1.0
        self.rate_hz = self._settle_rate(any_rate)
        self.labelled = self._source.label is not None or bool(
            self._recorded and any(raw.key_of(note.text) == "label" for note in table.notes())
        )
        sample = table.layout.sample or [[""]]
        line = sum(len(cell) + 1 for row in sample for cell in row) / len(sample)
        self._size, self._passes, table.position = self.path.stat().st_size, 0, 0
        self.length = round(self._size / line * self._ratio)  # roughly, in frames

    @property
    def progress(self) -> float:
        """How many times the frames have been read, such as 0.5."""
        return self._passes + min(self._source.table.position / self._size, 1.0)

    def counts(self) -> Iterator[np.ndarray]:
        """The frames alone."""
        return (np.ascontiguousarray(item) for item in self if isinstance(item, np.ndarray))

    def __iter__(self) -> Iterator[Item]:
        items = self._items()
        if self._ratio != 1:
            from .resample import resample

            items = resample(items, self._ratio)
        yield from self._rounded(items)
        self.listener = None
        self._passes, self._source.table.position = self._passes + 1, 0

    def _tell(self, text: str) -> None:
        if self.listener:
            self.listener(text)

    def _tell_once(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self._tell(text)

    def _own_header(self, table: Table) -> Restart | None:
        """The pipeline that recorded this file, if onnorm did."""
        notes = table.layout.notes
        if not any(raw.key_of(text) in ("onnorm_recording", "pipeline") for _, text in notes):
            return None
        events = [raw.read_note(text, table.where(line), self._tell) for line, text in notes]
        for event in events:
            if isinstance(event, Restart):
                return event
        raise UserError(f"{self.path} has lost its pipeline note; delete its first line too")

    def _open(self, table: Table, options: FileOptions) -> None:
        channels = self.settings["channels"]
        self._gyro = None
        if options.gyro is None:
            self._source = Source(table, channels, self.settings, options)
            return
        second = Table(Path(options.gyro), channels, self._tell_once)
        spun = [name for name in channels if name in GYRO]
        rest = [name for name in channels if name not in GYRO]
        if not spun or not rest:
            raise UserError("--gyro needs a config with channels of both sensors; leave it out")
        self._source = Source(table, rest, self.settings, options, "a")
        if options.columns:  # the second file is laid out like the first
            options = replace(options, columns=re.sub(r"\ba([xyz])\b", r"g\1", options.columns))
        self._gyro = Source(second, spun, self.settings, options, "g")
        rates = []
        for source in (self._source, self._gyro):
            if not (rate := source.rate(self.settings["rate_hz"])):
                raise UserError(f"{source.table.path} has no times to join by; export it with them")
            rates.append(rate)
        if not near(rates[1], rates[0]):
            self._tell(f"{second.path} is at {rates[1]:.5g} Hz, and is read at {rates[0]:.5g} Hz")

    def _settle_rate(self, any_rate: bool) -> float | None:
        options, nominal = self._options, self.settings["rate_hz"]
        if any_rate and not options.resample and not self._source.unit:
            return options.rate or (self._recorded.rate_hz if self._recorded else None)
        rate = options.rate or (
            self._recorded.rate_hz if self._recorded else self._source.rate(nominal)
        )
        if rate is None:
            assumed = "rate_hz" not in self._config.stated and _needs_rate(self.settings)
            if options.resample or assumed:
                why = "--resample" if options.resample else "this config"
                raise UserError(f"{self.path} states no rate, and {why} needs it; give --rate HZ")
            return None
        if options.resample:
            from .resample import MAX_RATIO

            self._ratio = nominal / rate
            if not 1 / MAX_RATIO <= self._ratio <= MAX_RATIO:
                raise UserError(
                    f"{self.path} is at {rate:.5g} Hz, over {MAX_RATIO} times from the config's "
                    f"{nominal:g} Hz; check --rate and --time-unit"
                )
            return nominal
        as_recorded = self._recorded and self._recorded.settings["rate_hz"] == nominal
        if not (any_rate or near(rate, nominal) or (as_recorded and not options.rate)):
            raise UserError(
                f"{self.path} is at {rate:.5g} Hz, but the config is for {nominal:g} Hz; "
                'add --resample, or set "rate_hz" in the config'
            )
        return float(f"{rate:.5g}")

    def _items(self) -> Iterator[Item]:
        source, channels = self._source, self.settings["channels"]
        parts = join(source, self._gyro, channels) if self._gyro else source.blocks()
        splitter = Splitter(source, self._tell)
        recorded, current = self._recorded, self.settings
        for part in parts:
            if isinstance(part, Block):
                if recorded:
                    ranges = [
                        per_count(recorded.settings, n) / per_count(current, n) for n in channels
                    ]
                    if set(ranges) != {1}:
                        part.values = part.values * ranges
                yield from splitter.split(part)
            elif recorded and (event := self._event(part)):
                if isinstance(event, Restart):
                    recorded = event
                    current = self.settings if self._config.given else event.settings
                    fixed = self._options.rate or self._options.resample
                    event = Restart(current, self.rate_hz if fixed else event.rate_hz)
                yield event
        splitter.finish()

    def _event(self, note: Note) -> Item | None:
        where = self._source.table.where(note.line)
        event = raw.read_note(note.text, where, self._tell_once)
        if isinstance(event, Gap):
            self._tell(gap_text(event, "a gap"))
        elif isinstance(event, Restart):
            self._tell(f"{where}: the board was reset, so frames count from 0 again")
        return event

    def _weigh(self, counts: np.ndarray) -> None:
        """Gravity shows when --units is wrong."""
        self._doubt_units = False
        axes = counts[:4096, [self.settings["channels"].index(name) for name in ACCEL]]
        g = np.median(np.linalg.norm(axes, axis=1)) * per_count(self.settings, "ax")
        if not 0.3 < g < 3:
            self._tell(
                f"{self.path}: gravity reads {g:.2g} g; if it should be there, check --units"
            )

    def _rounded(self, items: Iterable[Item]) -> Iterator[Item]:
        channels = self.settings["channels"]
        clipped = np.zeros(len(channels), int)
        for item in items:
            if isinstance(item, np.ndarray) and self._doubt_units and len(item) >= 32:
                self._weigh(item)
            if isinstance(item, np.ndarray) and item.dtype != np.int16:
                whole = np.rint(item)
                item = whole.clip(-32768, 32767).astype(np.int16)
                if whole.min() < -32768 or whole.max() > 32767:
                    clipped += (whole != item).sum(axis=0)
            yield item
        if clipped.any():
            which = ", ".join(f"{n} of {c}" for c, n in zip(channels, clipped, strict=True) if n)
            self._tell(f"{self.path}: samples clipped to the config's ranges: {which}")


def _needs_rate(settings: configs.Settings) -> bool:
    spelled = " ".join([*settings["features"], *(settings.get("derived") or ())])
    timed = settings.get("memory_s") or settings["policy"] == "learn"
    return bool(timed or re.search(r"(?i)\d *(hz|rpm)|(jerk|pass|envelope) *\(", spelled))
