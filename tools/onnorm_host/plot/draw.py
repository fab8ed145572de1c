"""The picture: a stack of panels for each signal, all on one time axis."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, NullFormatter

from ..notices import printable
from .gather import Rows, Stretch, Survey

_STYLE: Any = {"font.size": 8, "axes.titlesize": 9, "text.parse_math": False}
_INK, _SCALER = "#1f4e79", "#e08214"
_SHADES: dict[str, dict[str, Any]] = {
    "warm-up": {"facecolor": "0.87"},
    "learning": {"facecolor": "#e0eedd"},
    "frames lost": {"facecolor": "white", "edgecolor": "0.55", "hatch": "////", "linewidth": 0.5},
    "drift alarm": {"facecolor": "#f9cfcf"},
}
_MOST_LABELS = 20


def draw(survey: Survey) -> Figure:
    with rc_context(_STYLE):
        return _Picture(survey).figure


def _title(survey: Survey) -> str:
    s = survey.settings
    rate = f"{survey.rate:g} Hz" + " (assumed)" * (survey.recording.rate_hz is None)
    facts = [rate, f"window {s['window']}", f"hop {s['hop']}", f"scale {s['scale']}"]
    if s["scale"] != "none":
        facts += [s["method"], s["policy"]]
        if s["policy"] == "adaptive":
            facts.append(f"α = {s['alpha']:g}" if "alpha" in s else f"memory {s['memory_s']:g} s")
    return f"{printable(survey.recording.path.name)}\n{', '.join(facts)}"


class _Picture:
    def __init__(self, survey: Survey) -> None:
        self.survey, settings = survey, survey.settings
        self.legend: dict[str, Any] = {}
        seconds = (survey.end - survey.span.start) / survey.rate
        unit, per = ("s", 1) if seconds < 900 else ("min", 60) if seconds < 4e4 else ("h", 3600)
        self.tick = 1 / survey.rate / per  # the length of a frame on the time axis

        lanes = max(len(self._columns(signal)) for signal in survey.signals)
        panels: list[tuple[Any, float]] = [(self._signal, 1.5)]
        if settings["scale"] == "samples":
            panels.append((self._scores, 1.1))
        if lanes:
            panels.append((self._features, 0.3 + 0.36 * lanes))
        if lanes and settings["scale"] == "features":
            panels.append((self._feature_scores, 0.3 + 0.36 * lanes))
        panels.append((self._spectrogram, 1.4))

        count = len(survey.signals)
        across = 2 if count == 4 else min(count, 3)
        heights = [height for _, height in panels] * -(-count // across)
        size = max(5.8 * across, 10), 1 + sum(heights) + 0.25 * len(heights)
        self.figure = Figure(size, layout="constrained")
        self.figure.suptitle(_title(survey), fontsize=11)
        grid = self.figure.add_gridspec(len(heights), across, height_ratios=heights)
        for index, signal in enumerate(survey.signals):
            for offset, (panel, _) in enumerate(panels):
                row = index // across * len(panels) + offset
                axes = self.figure.add_subplot(grid[row, index % across])
                axes.set_xlim(survey.span.start * self.tick, survey.end * self.tick)
                axes.tick_params(labelbottom=False)
                panel(axes, signal)
                self._breaks(axes)
            axes.tick_params(labelbottom=True)
            axes.set_xlabel(f"time ({unit})")
        if self.legend:
            handles, texts = list(self.legend.values()), list(self.legend)
            place = {"loc": "outside lower center", "ncols": 5 if across == 1 else 8}
            self.figure.legend(handles, texts, frameon=False, fontsize=9, **place)

    def _columns(self, signal: str) -> list[str]:
        return [n for n in self.survey.features.trace.names if n.rpartition("_")[0] == signal]

    def _signal(self, axes: Any, signal: str) -> None:
        survey, name = self.survey, f"{signal}_sample"
        factor, unit = survey.raw.units[name]
        self._curve(axes, survey.raw, name, factor)
        axes.set_title(signal, loc="left", fontweight="bold", fontsize=11)
        axes.set_ylabel(unit)
        axes.ticklabel_format(axis="y", useOffset=False)
        self._labels(axes)
        alarms = [
            (alarm, name)
            for name, stretches in survey.alarms.items()
            for alarm in self._shown(stretches)
            if survey.owner(name) == signal
        ]
        self._shade(axes, [alarm for alarm, _ in alarms], "drift alarm")
        if alarms:
            first, name = min(alarms, key=lambda pair: pair[0].start)
            more = f", and {len(alarms) - 1} more" * (len(alarms) > 1)
            text = f"{name} {first.text} at {first.start / survey.rate:.1f} s{more}"
            axes.set_title(text, loc="right", color="firebrick")

    def _scores(self, axes: Any, signal: str) -> None:
        rows = self.survey.scores
        axes.axhline(0, color="0.6", linewidth=0.5)
        self._curve(axes, rows, f"{signal}_sample")
        reach = max(3, *map(abs, axes.get_ylim()))
        axes.set(ylim=(-reach, reach), ylabel="score")
        axes.set_title("score of each sample", loc="left")
        self._waiting(axes, rows)

    def _features(self, axes: Any, signal: str) -> None:
        of = "scores" if self.survey.settings["scale"] == "samples" else "signal"
        axes.set_title(f"features of the {of}", loc="left")
        self._lanes(axes, self.survey.features, signal, False)

    def _feature_scores(self, axes: Any, signal: str) -> None:
        axes.set_title("score of each feature", loc="left")
        self._lanes(axes, self.survey.scores, signal, True)

    def _lanes(self, axes: Any, rows: Rows, signal: str, scores: bool) -> None:
        """A strip for each column, with its name on the left and its range on the right."""
        names, ranges = self._columns(signal)[::-1], []
        for lane, name in enumerate(names):
            values = rows.trace.column(name)[1:]
            low, high = (np.nanmin(values), np.nanmax(values)) if values.size else (0, 0)
            factor, unit = rows.units[name]
            text = f"{low * factor:.4g} to\n{high * factor:.4g} {unit}"
            ranges.append(text.strip() if values.size else "no row")
            if scores:  # so that healthy noise looks small
                low, high = min(low, -4), max(high, 4)
                alarms = self.survey.alarms.get(name, [])
                self._shade(axes, alarms, "drift alarm", lane / len(names), 1 / len(names))
            gain = 0.8 / ((high - low) or 1)
            self._curve(axes, rows, name, gain, lane + 0.5 - gain * (low + high) / 2, lane)
            axes.axhline(lane, color="0.75", linewidth=0.5)
        middles = np.arange(len(names)) + 0.5
        axes.set_ylim(0, len(names) or 1)
        axes.set_yticks(middles, [name.rpartition("_")[2] for name in names])
        right = axes.secondary_yaxis("right")
        right.set_yticks(middles, ranges, fontsize=7, color="0.3")
        for side in (axes, right):
            side.tick_params(axis="y", length=0)
        self._waiting(axes, rows)

    def _spectrogram(self, axes: Any, signal: str) -> None:
        survey, spectrogram = self.survey, self.survey.spectrogram
        factor, unit = survey.raw.units[f"{signal}_sample"]
        amplitudes = np.maximum(spectrogram.amplitudes(signal), 0.01) * factor
        top = np.nanmax(amplitudes, initial=10 * factor)
        step, start = survey.rate / spectrogram.window, survey.span.start
        stop = start + amplitudes.shape[1] * spectrogram.power.size
        image = axes.imshow(
            amplitudes,
            "magma",
            LogNorm(top / 1000, top),
            aspect="auto",
            origin="lower",
            extent=(start * self.tick, stop * self.tick, step / 2, (survey.rate + step) / 2),
        )
        axes.set(ylabel="Hz", ylim=(0, survey.rate / 2))
        axes.set_title(
            f"spectrogram of the signal, {spectrogram.window} frames a window", loc="left"
        )
        bar = self.figure.colorbar(image, axes.inset_axes((1.01, 0, 0.015, 1)))
        bar.formatter = FuncFormatter(lambda value, _: f"{value:g} {unit}")
        bar.minorformatter = NullFormatter()
        bar.ax.tick_params(labelsize=7)

    def _curve(
        self, axes: Any, rows: Rows, name: str, gain: float = 1, zero: float = 0, lane: int = -1
    ) -> None:
        """A column, through the extremes of every bucket, and its scaler's band if it has one."""
        frames, low, _, high = rows.trace.column(name)
        path = zero + gain * np.column_stack([low, high]).ravel()
        marker = "." if len(frames) < 60 else None
        axes.plot(frames.repeat(2) * self.tick, path, c=_INK, lw=0.7, marker=marker, ms=3)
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
        if resets := [frame * self.tick for frame in self.survey.resets]:
            axes.vlines(resets, 0, 1, "black", ":", lw=1, transform=axes.get_xaxis_transform())
            self.legend["board reset"] = Line2D([], [], color="black", linestyle=":")

    def _labels(self, axes: Any) -> None:
        """A ribbon above the signal, in a colour for each label."""
        labels = self._shown(self.survey.labels)
        texts = list(dict.fromkeys(label.text for label in labels))[:_MOST_LABELS]
        for index, text in enumerate(texts):
            style = {"facecolor": f"C{index}", "alpha": 1 if index < 10 else 0.4}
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
