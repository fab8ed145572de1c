"""How closely the float scalers follow the exact batch mean, standard deviation and MAD."""

import argparse

import numpy as np

from common import run
from onnorm import OnlineMeanAbsoluteDeviationScaler, OnlineScaler
from onnorm_host.plot.output import add_picture_arguments, new_figure, save_picture

ROWS, COLUMNS, FITTED = 1000, 10, 100
NAMES = ("mean", "standard deviation", "mean absolute deviation")


def tracking_errors() -> np.ndarray:
    """|online - batch| after each update, indexed by statistic, row and column."""
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(ROWS, COLUMNS)), rng.uniform(0.1, 2, ROWS)
    std = OnlineScaler().fit(X[:FITTED], sample_weight=weights[:FITTED])
    mad = OnlineMeanAbsoluteDeviationScaler().fit(X[:FITTED], sample_weight=weights[:FITTED])
    errors = []
    for n in range(FITTED + 1, ROWS + 1):
        for scaler in (std, mad):
            scaler.update([X[n - 1]], sample_weight=[weights[n - 1]])
        mean = np.average(X[:n], 0, weights[:n])
        away = np.abs(X[:n] - mean)
        exact = mean, np.average(away**2, 0, weights[:n]) ** 0.5, np.average(away, 0, weights[:n])
        errors.append(np.abs(np.subtract([std.mean_, std.dispersion_, mad.dispersion_], exact)))
    return np.swapaxes(errors, 0, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_picture_arguments(parser, "tracking-error.png")
    args = parser.parse_args()

    figure = new_figure(7, 3.4)
    axes, rows = figure.subplots(), np.arange(FITTED + 1, ROWS + 1)
    for name, errors in zip(NAMES, tracking_errors(), strict=True):
        print(f"{name}: largest error {errors.max():.1e}")
        worst = errors.max(axis=1)
        axes.semilogy(rows, worst, linewidth=0.9, label=f"{name}: up to {worst.max():.1e}")
    axes.set(title="Distance from the exact batch value, in the worst of 10 columns")
    axes.set(xlabel="rows seen", ylabel="error, where σ = 1")
    axes.legend(loc="center", frameon=False, reverse=True)
    save_picture(figure, args.output, args.force)


if __name__ == "__main__":
    run(main)
