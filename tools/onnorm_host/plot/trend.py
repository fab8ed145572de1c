"""The trend.csv of `onnorm pull` as a picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib import rc_context
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure

from ..console.notices import printable
from ..errors import UserError
from .draw import STYLE, time_unit
from .health import ALARM, INK, draw_scores, draw_states
from .output import new_figure

_PLACE = ["time", "start", "seconds", "frame", "ready"]
_MOST_PANELS = 32


def is_trend(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(64).startswith(",".join(_PLACE).encode())


def _read(path: str, start_s: float, end_s: float | None) -> pl.DataFrame:
    """Its ready rows in the span, with `elapsed`: seconds in which each start follows the last."""
    try:
        table = pl.read_csv(path, infer_schema=False).with_columns(
            pl.exclude("time").cast(pl.Float64),
            pl.col("time").str.to_datetime("%+", time_zone="UTC"),
        )
    except pl.exceptions.PolarsError as error:
        raise UserError(f"{path}: {str(error).splitlines()[0]}; pull the log again") from error
    ended = pl.col("seconds").shift() * (pl.col("start").diff() != 0)
    table = table.with_columns(elapsed=pl.col("seconds") + ended.fill_null(0).cum_sum())
    within = pl.col("elapsed").is_between(start_s, np.inf if end_s is None else end_s)
    table = table.filter(within, ready=1)
    if table.is_empty():
        raise UserError(f"{path} has no ready row to draw; check the file, --start and --end")
    return table


def _panels(table: pl.DataFrame, show: Sequence[str]) -> list[str]:
    """The detector's columns, then those of the signals in `show`."""
    health = [name for name in ("state", "anomaly") if name in table]
    others = [name for name in table.columns if name not in (*_PLACE, *health, "alarm", "elapsed")]
    for signal in show:
        if not any(name.startswith(f"{signal}_") for name in others):
            raise UserError(f"--show: no column is of {signal!r}; they are such as {others[0]}")
    shown = [name for name in others if not show or name.startswith(tuple(f"{s}_" for s in show))]
    if len(shown) > _MOST_PANELS:
        raise UserError(f"the trend has {len(shown)} columns; pick up to {_MOST_PANELS} by --show")
    return health + shown


def draw_trend(path: str, show: Sequence[str], start_s: float, end_s: float | None) -> Figure:
    table = _read(path, start_s, end_s)
    names, dated = _panels(table, show), not table["time"].has_nulls()
    unit, per = time_unit(np.ptp(table["elapsed"].to_numpy()))
    times = table["time"].to_numpy() if dated else table["elapsed"].to_numpy() / per
    starts = times[1:][np.diff(table["start"].to_numpy()) != 0]
    heights = [1.6 if name == "anomaly" else 0.9 if name == "state" else 0.55 for name in names]
    with rc_context(STYLE):
        figure = new_figure(11, 1 + sum(heights))
        figure.suptitle(printable(Path(path).name), fontsize=11)
        stack = figure.subplots(len(names), sharex=True, squeeze=False, height_ratios=heights)
        legend = {}
        for axes, name in zip(stack[:, 0], names, strict=True):
            values, across = table[name].to_numpy(), axes.get_xaxis_transform()
            if name == "state":
                draw_states(axes, times, values)
            elif name == "anomaly":
                legend["limit"] = draw_scores(axes, times, values)
            else:
                axes.plot(times, values, c=INK, lw=0.7)
                axes.set_ylabel(printable(name), rotation=0, ha="right", va="center")
            if "alarm" in table and (alarm := table["alarm"].to_numpy()).any():
                shade = {"step": "post", "color": ALARM, "linewidth": 0, "transform": across}
                legend["alarm"] = axes.fill_between(times, 0, alarm, **shade)
            if len(starts):
                legend["board reset"] = axes.vlines(starts, 0, 1, "0.3", ":", transform=across)
        axes.set_xlabel("time (UTC)" if dated else f"running time ({unit})")
        if dated:
            axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
        if legend:
            figure.legend(
                legend.values(), legend, frameon=False, loc="outside lower center", ncols=3
            )
    return figure
