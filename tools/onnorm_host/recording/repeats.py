"""Rows that were logged twice: the stamp and the values are those of the row before.

Under coarse stamps a quiet sensor gives such rows too, but its values then repeat as often where
the stamp moves on. A test of the two proportions tells the cases apart.
"""

from collections.abc import Iterator

import numpy as np

from .table import Cells, Table

_SURE = 4  # standard errors


def without_repeats(
    table: Table, blocks: Iterator[Cells], time: int, channels: set[int]
) -> Iterator[Cells]:
    """`time` and `channels` are the columns that are compared."""
    last: dict[int, float] = {}
    seen, told = np.zeros((2, 2)), False  # rows, by whether their stamp and their values repeat
    for cells in blocks:
        if len(cells.lines):
            columns = {i: cells.columns[i].to_numpy() for i in (time, *channels)}
            stamp = _repeated(columns[time], last.get(time))
            if stamp.any():
                values = np.all([_repeated(columns[i], last.get(i)) for i in channels], axis=0)
                seen += np.bincount((2 * stamp + values)[0 if last else 1 :], minlength=4).reshape(
                    2, 2
                )
                if (twice := stamp & values).any() and _beyond_chance(seen, len(channels)):
                    if not told:
                        where, told = table.where(cells.lines[twice][0]), True
                        table.tell(f"{where} repeats the row before; such rows are skipped")
                    cells.columns = {i: c.filter(~twice) for i, c in cells.columns.items()}
                    cells.lines = cells.lines[~twice]
            last = {i: column[-1] for i, column in columns.items()}
        yield cells


def _repeated(column: np.ndarray, before: float | None) -> np.ndarray:
    return np.append(column[0] == before, column[1:] == column[:-1])


def _beyond_chance(seen: np.ndarray, channels: int) -> bool:
    if not (rows := seen.sum(axis=1)).all():
        return False
    moved, stood = seen[:, 1] / rows
    if channels < 3 and stood < 0.5:  # so few values may match while the rest of the row differs
        return False
    pooled = seen[:, 1].sum() / rows.sum()
    error = np.sqrt(pooled * (1 - pooled) * (1 / rows).sum())
    return bool(stood - moved > max(moved, _SURE * error))
