"""onnorm's timings beside ulab's, as a picture."""

from typing import Any

from .report import Timing


def draw(pairs: list[Timing], where: str, peer: str) -> Any:
    from matplotlib.figure import Figure
    from matplotlib.ticker import StrMethodFormatter

    figure = Figure(figsize=(8, 1.6 + 0.26 * len(pairs)), layout="constrained")
    axes = figure.subplots()
    names, ours, theirs = zip(*pairs, strict=True)
    places = range(len(pairs))
    axes.hlines(places, ours, theirs, color="0.8", zorder=1)
    axes.scatter(ours, places, color="#0072b2", label=f"onnorm: {where}")
    axes.scatter(theirs, places, color="#e69f00", marker="s", label=f"ulab: {peer}")
    axes.set(xscale="log", xlabel="µs per six-axis frame (less is better)")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.set_yticks(places, names)
    axes.set_ylim(len(pairs) - 0.4, -0.6)
    axes.grid(axis="x", color="0.92")
    axes.set_axisbelow(True)
    ratios = [b / a for _, a, b in pairs]
    words = [f"{r:.1f}× faster" if r >= 1 else f"{1 / r:.1f}× slower" for r in ratios]
    axes.secondary_yaxis("right").set_yticks(places, words)
    figure.legend(loc="outside upper left", frameon=False)
    return figure
