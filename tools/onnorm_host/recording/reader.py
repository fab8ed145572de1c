"""Any recording, as frames of counts at a config's ranges, in flat memory."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from onnorm.units import GYRO, per_count

from .. import config as configs
from ..console import notices
from ..errors import UserError
from ..outputs import StrPath
from . import raw
from .blocks import Block, Tally, split
from .columns import roles
from .events import Event, Gap, Item, Restart
from .join import join, thinning
from .options import DEFAULTS, FileOptions
from .resample import MAX_RATIO, bridge, resample
from .source import Source
from .table import Table
from .timebase import near

FULL_SCALE = 32768 - 16  # counts, from which the board too takes a sample for clipped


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
        channels = self.settings["channels"]
        table = Table(self.path, channels, self._tell_once, len(roles(options)))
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
        elif {"file", "frame", "read_for"} <= set(table.layout.names or ()) - set(channels):
            raise UserError(
                f"{self.path} joins recordings, as read_frames does; give those instead"
            )
        self._open(table, options)
        self._options, self._ratio, self.resampled = options, 1.0, options.resample
        self.rate_hz = self._settle_rate(any_rate)
        self.labelled = self._source.label is not None or bool(
            self._recorded and any(raw.key_of(note) == "label" for note in table.notes())
        )
        sample = table.layout.sample or [[""]]
        line = sum(len(cell) + 1 for row in sample for cell in row) / len(sample)
        self._size, self._passes, table.position = self.path.stat().st_size, 0, 0
        self.length = round(self._size / line * self._ratio)  # roughly, in frames
        self.gaps = self.longest_run = 0  # of the last whole pass; the run is in frames

    @property
    def progress(self) -> float:
        """How many times the frames have been read, such as 0.5."""
        return self._passes + min(self._source.table.position / self._size, 1.0)

    @property
    def recorded(self) -> bool:
        """Whether onnorm wrote the file, which then states its own settings."""
        return self._recorded is not None

    def own_rate(self) -> float | None:
        """The rate that the options, the times or the titles give, whatever the config's is."""
        return self.rate_hz or self._source.rate(self.settings["rate_hz"])

    def counts(self) -> Iterator[np.ndarray]:
        """The frames alone."""
        return (np.ascontiguousarray(item) for item in self if isinstance(item, np.ndarray))

    def __iter__(self) -> Iterator[Item]:
        gaps, bridged, clipped = Tally(), Tally(), np.zeros(len(self.settings["channels"]), int)
        items = split(self._blocks(clipped))
        if self.resampled:
            items = bridge(items, bridged)
            items = items if self._ratio == 1 else resample(items, self._ratio)
        run = longest = 0
        for item in items:
            if isinstance(item, np.ndarray):
                item, run = _rounded(item), run + len(item)
                longest = max(longest, run)
            elif isinstance(item, Gap):
                gaps.add(item)
            run = 0 if isinstance(item, Gap | Restart) else run
            yield item
        bridged.tell(self._tell, "--resample has interpolated them")
        gaps.tell(self._tell, "the window fills again")
        if clipped.any():
            counts = zip(self.settings["channels"], clipped, strict=True)
            which = ", ".join(f"{count} of {name}" for name, count in counts if count)
            self._tell(
                f"{self.path}: samples clipped at full scale: {which}; consider a wider range"
            )
        self.gaps, self.longest_run = gaps.count, longest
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
        notes = table.layout.titles.items()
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
            self._source = Source(table, channels, self.settings, options, recorded=self.recorded)
            return
        second = Table(Path(options.gyro), channels, self._tell_once, len(roles(options)))
        spun = [name for name in channels if name in GYRO]
        rest = [name for name in channels if name not in GYRO]
        if not spun or not rest:
            raise UserError("--gyro needs a config with channels of both sensors; leave it out")
        self._source = Source(table, rest, self.settings, options, "a")
        if options.columns:  # the second file is laid out like the first
            options = replace(options, columns=re.sub(r"\ba([xyz])\b", r"g\1", options.columns))
        self._gyro = Source(second, spun, self.settings, options, "g")
        self._thinning = thinning(self._source, self._gyro, self.settings["rate_hz"])

    def _settle_rate(self, any_rate: bool) -> float | None:
        options, nominal = self._options, self.settings["rate_hz"]
        rate = options.rate or (self._recorded.rate_hz if self._recorded else None)
        if any_rate and not options.resample and not self._source.unit:
            return rate
        rate = rate or self._source.rate(nominal)
        if rate is None:
            assumed = "rate_hz" not in self._config.stated
            assumed = assumed and configs.build(self.settings, block=1).uses_rate
            if options.resample or assumed:
                why = "--resample" if options.resample else "this config"
                raise UserError(f"{self.path} states no rate, and {why} needs it; give --rate HZ")
            return None
        if options.resample:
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

    def _blocks(self, clipped: np.ndarray) -> Iterator[Block]:
        """In the config's counts. Adds each channel's samples at full scale to `clipped`."""
        source, channels = self._source, self.settings["channels"]
        if self._gyro:
            blocks = join(source, self._gyro, channels, self._thinning)
        else:
            blocks = source.blocks(self._event if self._recorded else None)
        factors = self._factors(self._recorded)
        for block in blocks:
            read = block.values
            values = read if (factors == 1).all() else read * factors
            for i, (row, event) in enumerate(block.events):
                if isinstance(event, Restart):
                    factors, values = self._factors(event), values.astype(float)
                    values[row:] = read[row:] * factors
                    block.events[i] = row, self._restart(event)
            if any(v.size and max(-float(v.min()), v.max()) >= FULL_SCALE for v in (read, values)):
                sizes = np.maximum(abs(read.astype(float)), abs(values.astype(float)))
                clipped += (sizes >= FULL_SCALE).sum(axis=0)
            block.values = values if self.resampled else _rounded(values)
            yield block

    def _factors(self, recorded: Restart | None) -> np.ndarray:
        """From the counts of a board to those of the config that was given."""
        ours = self.settings
        theirs = recorded.settings if recorded and self._config.given else ours
        return np.array([per_count(theirs, n) / per_count(ours, n) for n in ours["channels"]])

    def _restart(self, recorded: Restart) -> Restart:
        settings = self.settings if self._config.given else recorded.settings
        fixed = self._options.rate or self.resampled
        rate_hz = self.rate_hz if fixed else recorded.rate_hz
        return replace(recorded, settings=settings, rate_hz=rate_hz)

    def _event(self, note: str, line: int) -> Event | None:
        where = self._source.table.where(line)
        event = raw.read_note(note, where, self._tell_once)
        if isinstance(event, Restart):
            self._tell(f"{where}: the board was reset, so frames count from 0 again")
        return event


def _rounded(counts: np.ndarray) -> np.ndarray:
    if counts.dtype == np.int16:
        return counts
    whole = np.rint(counts)
    return whole.clip(-32768, 32767, out=whole).astype(np.int16)
