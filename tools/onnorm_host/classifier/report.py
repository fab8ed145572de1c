"""What `train` found, as text and as a picture."""

from typing import Any

import numpy as np

from ..console.notices import printable
from ..plot.output import new_figure
from . import columns
from .search import Result

_FOLDS = {
    "group": "groups",
    "file": "files",
    "time": "stretches of the same recordings; another person or day may score less",
}


def recalls(confusion: np.ndarray) -> np.ndarray:
    """The share of each class that was named right; NaN for one that was never tested."""
    with np.errstate(invalid="ignore"):
        return confusion.diagonal() / confusion.sum(axis=1)


def _headline(confusion: np.ndarray) -> str:
    balanced, plain = np.nanmean(recalls(confusion)), confusion.trace() / confusion.sum()
    return f"balanced accuracy {balanced:.3f}, plain {plain:.3f}"


def text(result: Result) -> str:
    settings, confusion = result.settings, result.confusion
    labels, rate = [printable(x) for x in settings["model"]["labels"]], settings["rate_hz"]
    kilobytes = len(settings["model"]["tables"]) * 0.75 / 1024
    lines = [
        f"model: a {result.kind} of {kilobytes:.1f} KB over {len(columns.names(settings))} "
        f"columns; window {settings['window']} ({settings['window'] / rate:.2g} s at {rate:g} Hz)"
    ]
    if trigger := settings.get("trigger"):
        lines.append(f"trigger: {trigger['signal']} above {trigger['above']:g}")
    lines.append(f"tested in {result.folds} folds on unseen {_FOLDS[result.by]}")
    lines += [f"{_headline(confusion)}, over {confusion.sum()} {result.unit}", ""]
    with np.errstate(invalid="ignore"):
        shares = zip(recalls(confusion), recalls(confusion.T), strict=True)
    table = [["class", "recall", "precision", "predicted:", *labels]]
    for label, pair, counts in zip(labels, shares, confusion, strict=True):
        scores = ["-" if np.isnan(share) else f"{share:.3f}" for share in pair]
        table.append([label, *scores, "", *map(str, counts)])
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    for name, *cells in table:
        lines.append("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]))
    return "\n".join(lines)


def picture(result: Result) -> Any:
    """The confusion matrix, shaded by each true class's shares."""
    confusion, labels = result.confusion, result.settings["model"]["labels"]
    side = 3 + 0.55 * len(labels)
    figure = new_figure(side + 1.5, side)
    axes, places = figure.subplots(), range(len(labels))
    shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(confusion):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, count, ha="center", va="center", color=colour)
    scored = [
        label if np.isnan(recall) else f"{label}  {recall:.0%}"
        for label, recall in zip(labels, recalls(confusion), strict=True)
    ]
    axes.set_xticks(places, labels, rotation=30, ha="right", parse_math=False)
    axes.set_yticks(places, scored, parse_math=False)
    axes.set(xlabel="predicted", ylabel="true, with its recall", title=_headline(confusion))
    return figure
