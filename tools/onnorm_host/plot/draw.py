"""The picture: a stack of panels for each signal, all on one time axis."""

from collections.abc import Iterable
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, NullFormatter

from ..console.notices import printable
from .gather import Rows, Stretch, Survey
from .health import ALARM, INK, draw_limit, draw_scores, draw_states
from .output import new_figure
from .traces import Trace

STYLE: Any = {"font.size": 8, "axes.titlesize": 9, "text.parse_math": False}
_SCALER = "#e08214"
_SHADES: dict[str, dict[str, Any]] = {
    "warm-up": {"facecolor": "0.87"},
    "learning": {"facecolor": "#e0eedd"},
    "frames lost": {"facecolor": "white", "edgecolor": "0.55", "hatch": "////", "linewidth": 0.5},
    "alarm": {"facecolor": ALARM, "edgecolor": ALARM, "linewidth": 1},
}
_MOST_LABELS = 20
_COLOURS = 2, 4, 9, 5, 6, 8, 7, 3, 0, 1  # for labels: those with another meaning come last
_LIMIT = 16  # of a score


def draw(survey: Survey) -> Figure:
    with rc_context(STYLE):
        return _Picture(survey).figure


def time_unit(seconds: float) -> tuple[str, int]:
    """The unit for an axis of that length, and its seconds."""
    return ("s", 1) if seconds < 900 else ("min", 60) if seconds < 4e4 else ("h", 3600)


def _title(survey: Survey) -> str:
    s = survey.settings
    rate = f"{survey.rate:g} Hz" + " (assumed)" * (survey.recording.rate_hz is None)
    pace = f"trigger on {s['trigger']['signal']}" if "trigger" in s else f"hop {s['hop']}"
    facts = [rate, f"window {s['window']}", pace, f"scale {s['scale']}"]
    if s["scale"] != "none":
        facts += [s["method"], s["policy"]]
        if s["policy"] == "adaptive":
            facts.append(f"α = {s['alpha']:g}" if "alpha" in s else f"memory {s['memory_s']:g} s")
    return f"{printable(survey.recording.path.name)}\n{', '.join(facts)}"


def _range_texts(low: float, high: float) -> list[str]:
    """Both ends, with the fewest digits that tell them apart."""
    size = max(abs(low), abs(high))
    places = 2 - int(np.floor(np.log10(min(high - low or size, size) or 1)))
    return [np.format_float_positional(round(x, places) + 0.0, trim="-") for x in (low, high)]


def _explain(axes: Any, text: str) -> None:
    """Say why a panel is empty."""
    box = {"facecolor": "white", "edgecolor": "none"}
    axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", va="center", bbox=box)


class _Picture:
    def __init__(self, survey: Survey) -> None:
        self.survey, settings = survey, survey.settings
        self.legend: dict[str, Any] = {}
        self.source = "scores" if settings["scale"] == "samples" else "signal"
        seconds = (survey.end - survey.span.start) / survey.rate
        self.unit, per = time_unit(seconds)
        self.tick = 1 / survey.rate / per  # the length of a frame on the time axis

        lanes = max(len(self._columns(signal)) for signal in survey.signals)
        panels: list[tuple[Any, float]] = [(self._signal, 1.5)]
        if settings["scale"] == "samples":
            panels.append((self._scores, 1.1))
        if lanes:
            panels.append((self._features, 0.3 + 0.36 * lanes))
        if lanes and settings["scale"] == "features":
            panels.append((self._feature_scores, 0.3 + 0.36 * lanes))
        if survey.features.bins.trace.names:
            panels.append((self._spectrum, 1.6))
            if settings["scale"] == "features":
                panels.append((self._spectrum_scores, 1.6))
        panels.append((self._spectrogram, 1.4))

        count = len(survey.signals)
        across = 2 if count == 4 else min(count, 3)
        above = [(self._states, 0.9), (self._anomaly, 1.5)] if "anomaly" in settings else []
        heights = [height for _, height in above + panels * -(-count // across)]
        size = max(5.8 * across, 10), 1 + sum(heights) + 0.25 * len(heights)
        self.figure = new_figure(*size)
        self.figure.suptitle(_title(survey), fontsize=11)
        grid = self.figure.add_gridspec(len(heights), across, height_ratios=heights)
        for row, (draw_health, _) in enumerate(above):
            axes = self._axes(grid[row, :], labelled=row == len(above) - 1)
            draw_health(axes)
            self._shade(axes, survey.learning, "learning")
            self._shade(axes, survey.verdicts, "alarm")
            self._breaks(axes)
        for index, signal in enumerate(survey.signals):
            for offset, (panel, _) in enumerate(panels):
                row = len(above) + index // across * len(panels) + offset
                axes = self._axes(grid[row, index % across], labelled=offset == len(panels) - 1)
                panel(axes, signal)
                self._breaks(axes)
            axes.set_xlabel(f"time ({self.unit})")
        if self.legend:
            handles, texts = list(self.legend.values()), list(self.legend)
            place: Any = {"loc": "outside lower center", "ncols": 5 if across == 1 else 8}
            self.figure.legend(handles, texts, frameon=False, fontsize=9, **place)

    def _axes(self, place: Any, labelled: bool) -> Any:
        axes = self.figure.add_subplot(place)
        axes.set_xlim(self.survey.span.start * self.tick, self.survey.end * self.tick)
        axes.tick_params(labelbottom=labelled)
        return axes

    def _columns(self, signal: str) -> list[str]:
        return [n for n in self.survey.features.trace.names if self.survey.owner(n) == signal]

    def _extremes(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        frames, low, _, high = self.survey.health.column(name)
        return frames.repeat(2) * self.tick, np.column_stack([low, high]).ravel()

    def _states(self, axes: Any) -> None:
        draw_states(axes, *self._extremes("state"))
        if verdicts := self._shown(self.survey.verdicts):
            first = f"{verdicts[0].start * self.tick:.1f} {self.unit}: {verdicts[0].text}"
            axes.set_title(fill(first, 130, max_lines=3), loc="left", color="firebrick", fontsize=8)

    def _anomaly(self, axes: Any) -> None:
        self.legend["limit"] = draw_scores(axes, *self._extremes("anomaly"))

    def _signal(self, axes: Any, signal: str) -> None:
        survey, name = self.survey, f"{signal}_sample"
        factor, unit = survey.raw.units[name]
        self._curve(axes, survey.raw, name, factor)
        axes.set_title(signal, loc="left", fontweight="bold", fontsize=11)
        axes.set_ylabel(unit)
        axes.ticklabel_format(axis="y", useOffset=False)
        self._labels(axes)
        self._trigger(axes, signal)
        alarms = [
            (alarm, name)
            for name, stretches in survey.alarms.items()
            for alarm in self._shown(stretches)
            if survey.owner(name) == signal
        ]
        self._shade(axes, [alarm for alarm, _ in alarms], "alarm")
        if alarms:
            first, name = min(alarms, key=lambda pair: pair[0].start)
            more = f", and {len(alarms) - 1} more" * (len(alarms) > 1)
            text = f"{name} {first.text} at {first.start * self.tick:.1f} {self.unit}{more}"
            axes.set_title(text, loc="right", color="firebrick")

    def _trigger(self, axes: Any, signal: str) -> None:
        trigger = self.survey.settings.get("trigger")
        if not trigger or trigger["signal"] != signal:
            return
        style = {"color": "firebrick", "linewidth": 0.7, "linestyle": "--"}
        if axes.get_ylim()[0] < -trigger["above"]:
            axes.axhline(-trigger["above"], **style)
        self.legend["trigger level"] = axes.axhline(trigger["above"], **style)
        times = [frame * self.tick for frame in self.survey.peaks if frame in self.survey.span]
        top = {"transform": axes.get_xaxis_transform(), "clip_on": False}
        (self.legend["peak with a row"],) = axes.plot(
            times, [1] * len(times), "v", c="firebrick", ms=4, **top
        )

    def _scores(self, axes: Any, signal: str) -> None:
        rows = self.survey.scores
        axes.axhline(0, color="0.6", linewidth=0.5)
        self._curve(axes, rows, f"{signal}_sample")
        reach = max(3, *map(abs, axes.get_ylim()))
        if reach > _LIMIT:
            reach = 1.2 * _LIMIT
            for limit in (-_LIMIT, _LIMIT):
                line = axes.axhline(limit, color="0.4", linewidth=0.6, linestyle="--")
            self.legend[f"scores stop at ±{_LIMIT}"] = line
        axes.set(ylim=(-reach, reach), ylabel="score")
        axes.set_title("score of each sample", loc="left")
        self._waiting(axes, rows)

    def _features(self, axes: Any, signal: str) -> None:
        axes.set_title(f"features of the {self.source}", loc="left")
        self._lanes(axes, self.survey.features, signal, False)

    def _feature_scores(self, axes: Any, signal: str) -> None:
        axes.set_title("score of each feature", loc="left")
        self._lanes(axes, self.survey.scores, signal, True)

    def _lanes(self, axes: Any, rows: Rows, signal: str, scores: bool) -> None:
        """A strip for each column, with its name on the left and its range on the right."""
        names = self._columns(signal)[::-1]
        per_row = self.survey.settings["scale"] == "features"
        judged = self.survey.scores if per_row else self.survey.features  # the rows a board sends
        ticks: dict[float, str] = {}
        for lane, name in enumerate(names):
            values = rows.trace.column(name)[1:]
            low, high = (np.nanmin(values), np.nanmax(values)) if values.size else (0, 0)
            factor, unit = rows.units[name]
            limit = self.survey.settings.get("limits", {}).get(name, []) if rows is judged else []
            limits = [end / factor for end in np.atleast_1d(limit) if end is not None]
            low, high = min([low, *limits]), max([high, *limits])
            if rows is judged:
                alarms = self.survey.alarms.get(name, [])
                self._shade(axes, alarms, "alarm", lane / len(names), 1 / len(names))
            if scores:  # so that healthy noise looks small
                low, high = min(np.floor(low), -4), max(np.ceil(high), 4)
            if values.size:
                least, most = _range_texts(low * factor, high * factor)
                ends = {lane + 0.1: least, lane + 0.9: most} if high > low else {lane + 0.5: most}
                ticks |= {at: f"{text} {unit}".strip() for at, text in ends.items()}
            gain = 0.8 / ((high - low) or 1)
            zero = lane + 0.5 - gain * (low + high) / 2
            self._curve(axes, rows, name, gain, zero, lane)
            for end in limits:
                self.legend["limit"] = draw_limit(axes, zero + gain * end)
            axes.axhline(lane, color="0.75", linewidth=0.5)
        middles = np.arange(len(names)) + 0.5
        axes.set_ylim(0, len(names) or 1)
        axes.set_yticks(middles, [name.removeprefix(f"{signal}_") for name in names])
        right = axes.secondary_yaxis("right")
        right.set_yticks(list(ticks), list(ticks.values()), fontsize=7, color="0.3")
        for at, label in zip(ticks, right.get_yticklabels(), strict=True):
            label.set_verticalalignment("baseline" if at % 1 < 0.5 else "top")  # within its lane
        axes.tick_params(axis="y", length=0)
        self._waiting(axes, rows)
        if not names:
            _explain(axes, "none is kept")
        elif not ticks:
            _explain(axes, "no row is ready yet")

    def _spectrum(self, axes: Any, signal: str) -> None:
        rows = self.survey.features
        axes.set_title(f"spectrum columns of the {self.source}", loc="left")
        names = (name for name in rows.units if name.startswith(f"{signal}_bin"))
        factor, unit = rows.units.get(next(names, ""), (1, ""))
        sizes = rows.bins.sizes(signal) * factor
        top = np.nanmax(sizes, initial=0.01 * factor)
        self._bins(axes, rows, np.maximum(sizes, top / 100), LogNorm(top / 100, top), unit)

    def _spectrum_scores(self, axes: Any, signal: str) -> None:
        axes.set_title("size of each spectrum column's score", loc="left")
        rows = self.survey.scores
        self._bins(axes, rows, rows.bins.sizes(signal), Normalize(0, _LIMIT), "")

    def _bins(self, axes: Any, rows: Rows, sizes: np.ndarray, norm: Normalize, unit: str) -> None:
        hz = (rows.bins.edges - 0.5) * self.survey.rate / self.survey.settings["window"]
        axes.set_yscale("log")
        axes.yaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
        self._waiting(axes, rows)
        self._heat(axes, rows.bins.trace, hz, sizes, norm, unit, "no row is ready yet")

    def _spectrogram(self, axes: Any, signal: str) -> None:
        survey, spectrogram = self.survey, self.survey.spectrogram
        factor, unit = survey.raw.units[f"{signal}_sample"]
        amplitudes = np.maximum(spectrogram.amplitudes(signal), 0.01) * factor
        top = np.nanmax(amplitudes, initial=10 * factor)
        window = spectrogram.window
        axes.set_title(f"spectrogram of the signal, {window} frames a window", loc="left")
        hz = (np.arange(window // 2 + 1) + 0.5) * survey.rate / window
        norm = LogNorm(top / 1000, top)
        self._heat(axes, spectrogram.power, hz, amplitudes, norm, unit, "too few frames")

    def _heat(
        self,
        axes: Any,
        trace: Trace,
        hz: np.ndarray,
        sizes: np.ndarray,
        norm: Normalize,
        unit: str,
        excuse: str,
    ) -> None:
        """`sizes` as colours, between the frequencies `hz` and over the buckets of `trace`."""
        axes.set(ylabel="Hz", ylim=(hz[0], hz[-1]))
        if np.isnan(sizes).all():
            return _explain(axes, excuse)
        times = (trace.span.start + trace.size * np.arange(sizes.shape[1] + 1)) * self.tick
        mesh = axes.pcolormesh(times, hz, sizes, cmap="magma", norm=norm, rasterized=True)
        bar = self.figure.colorbar(mesh, axes.inset_axes((1.01, 0, 0.015, 1)))
        bar.formatter = FuncFormatter(lambda value, _: f"{_range_texts(0, value)[1]} {unit}")
        bar.minorformatter = NullFormatter()
        bar.ax.tick_params(labelsize=7)

    def _curve(
        self, axes: Any, rows: Rows, name: str, gain: float = 1, zero: float = 0, lane: int = -1
    ) -> None:
        """A column, through the extremes of every bucket, and its scaler's band if it has one."""
        frames, low, _, high = rows.trace.column(name)
        path = zero + gain * np.column_stack([low, high]).ravel()
        marker = "." if len(frames) < 60 or rows.uneven else None
        axes.plot(frames.repeat(2) * self.tick, path, c=INK, lw=0.7, marker=marker, ms=3)
        if rows.band and rows.band.count.any():
            frames, _, mean, _ = rows.band.column(f"{name} mean")
            scale = rows.band.column(f"{name} scale")[2]
            edges = zero + gain * np.array([mean - scale, mean, mean + scale])
            edges = edges if lane < 0 else edges.clip(lane, lane + 1)
            band = {"color": _SCALER, "alpha": 0.35, "linewidth": 0, "zorder": 3}
            fill = axes.fill_between(frames * self.tick, edges[0], edges[2], **band)
            (line,) = axes.plot(frames * self.tick, edges[1], c=_SCALER, lw=1, zorder=3)
            kind = "running" if self.survey.settings["policy"] == "adaptive" else "frozen"
            self.legend[f"{kind} mean ± scale"] = fill, line

    def _waiting(self, axes: Any, rows: Rows) -> None:
        learns = self.survey.settings["policy"] == "learn"
        self._shade(axes, rows.waiting, "learning" if learns else "warm-up")

    def _breaks(self, axes: Any) -> None:
        self._shade(axes, self.survey.gaps, "frames lost")
        for meaning, frames, dashes in (
            ("board reset", self.survey.resets, ":"),
            ("gap of unknown length", self.survey.breaks, "-."),
        ):
            if times := [frame * self.tick for frame in frames if frame in self.survey.span]:
                where = axes.get_xaxis_transform()
                lines = axes.vlines(times, 0, 1, "0.3", dashes, lw=1, transform=where)
                self.legend[meaning] = lines

    def _labels(self, axes: Any) -> None:
        """A ribbon above the signal, in a colour for each label."""
        labels = self._shown(self.survey.labels)
        texts = list(dict.fromkeys(label.text for label in labels))[:_MOST_LABELS]
        for index, text in enumerate(texts):
            style = {"facecolor": f"C{_COLOURS[index % 10]}", "alpha": 1 if index < 10 else 0.4}
            mine = [label for label in labels if label.text == text]
            self._shade(axes, mine, f"“{printable(text)[:30]}”", 0.95, 0.05, style)
        if texts:
            low, high = axes.get_ylim()
            axes.set_ylim(low, high + 0.06 * (high - low))

    def _shown(self, stretches: Iterable[Stretch]) -> list[Stretch]:
        span = self.survey.span
        return [s for s in stretches if s.stop > span.start and s.start < span.stop]

    def _shade(
        self,
        axes: Any,
        stretches: Iterable[Stretch],
        meaning: str,
        bottom: float = 0,
        height: float = 1,
        style: dict[str, Any] | None = None,
    ) -> None:
        bars = [(s.start, s.stop - s.start) for s in self._shown(stretches)]
        if bars:
            style, limits = style or _SHADES[meaning], axes.get_ylim()
            where = axes.get_xaxis_transform()
            axes.broken_barh(
                np.multiply(bars, self.tick), (bottom, height), transform=where, **style
            )
            axes.set_ylim(limits)
            self.legend[meaning] = Patch(**style)
