"""What `onnorm replay` is timed against: the default config's rows, by a pandas script."""

import sys

import pandas as pd


def read(path: str) -> pd.DataFrame:
    """Counts, from a file of them or from one with a time column, in g and °/s."""
    table = pd.read_csv(path)
    if "time (s)" in table:
        table = (table.drop(columns="time (s)") / ([0.000488] * 3 + [0.07] * 3)).round()
    return table.rename(columns=lambda name: name[:2])


def scores(counts: pd.DataFrame) -> pd.DataFrame:
    past = counts.ewm(alpha=0.01)
    scale = past.var(bias=True).clip(lower=1 / 12) ** 0.5
    return ((counts - past.mean().shift()) / scale.shift()).clip(-16, 16)


def rows(counts: pd.DataFrame) -> pd.DataFrame:
    z = scores(counts)
    windows = z.rolling(128)
    features = {"sample": z[127::32], "min": windows.min()[127::32], "max": windows.max()[127::32]}
    table = pd.DataFrame({f"{c}_{name}": f[c] for c in counts for name, f in features.items()})
    ready = table.index >= 127 + 50
    table.loc[~ready] = 0
    table.insert(0, "ready", ready.astype(int))
    return table


if __name__ == "__main__":
    rows(read(sys.argv[1])).round(4).to_csv(sys.argv[2], index_label="frame")
