"""scikit-learn's trees as the tables of `onnorm.models.forest`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from onnorm.models.forest import LEAF, MORE, MOST_TREES, SPLIT_ENTRIES
from onnorm.models.stored import MOST_BYTES

from .inputs import Inputs

_REACH = 1 << 29  # of a row's words


def sources(trees: Sequence[Any], inputs: Inputs) -> np.ndarray:
    """The columns that any split reads."""
    read = np.unique(np.concatenate([tree.feature[tree.feature >= 0] for tree in trees]))
    slopes = inputs.slopes[:, read]
    if ((slopes != 0).sum(axis=0) != 1).any() or (slopes < 0).any():
        raise ValueError("a step mixes or negates the trees' columns; leave it out")
    return np.flatnonzero(slopes.any(axis=1))


def size(trees: Sequence[Any]) -> int:
    """The bytes that `tables` takes, at most."""
    leaves = [tree.value[tree.feature < 0] for tree in trees]
    entries = sum(SPLIT_ENTRIES * (len(each) - 1) + np.count_nonzero(each) for each in leaves)
    return 4 + 2 * int(entries)


def tables(trees: Sequence[Any], inputs: Inputs, kept: np.ndarray) -> bytes:
    """`kept` are the columns that the board's rows will hold."""
    if len(trees) > MOST_TREES or size(trees) > MOST_BYTES:
        raise ValueError(
            f"{len(trees)} trees take {size(trees):,} bytes, and the limits are {MOST_TREES} and "
            f"{MOST_BYTES:,}; lower n_estimators, or set max_leaf_nodes"
        )
    entries: list[int] = []
    for tree in trees:
        columns = inputs.slopes[:, np.maximum(tree.feature, 0)].argmax(axis=0)
        limits, places = _limits(tree, inputs, columns), np.searchsorted(kept, columns)
        waiting = [(0, 0)]  # nodes, each with the entry that must point to it, if any
        while waiting:
            node, pointer = waiting.pop()
            if pointer:
                entries[pointer] = len(entries)
            if tree.feature[node] < 0:
                entries += _leaf(tree.value[node, 0])
                continue
            waiting += (tree.children_right[node], len(entries) + 1), (tree.children_left[node], 0)
            entries += places[node], 0, limits[node] >> 16 & 65535, limits[node] & 65535
    return np.array([len(trees), len(entries), *entries], "<u2").tobytes()


def _limits(tree: Any, inputs: Inputs, columns: np.ndarray) -> np.ndarray:
    """The greatest word that goes left at each node, by bisection in scikit-learn's own floats."""
    features = np.maximum(tree.feature, 0)
    slopes, offsets = inputs.slopes[columns, features], inputs.offsets[features]
    left = np.where(inputs.powers[columns] == 1, -_REACH, -1)
    right = np.full(len(left), _REACH)
    while (right - left > 1).any():
        middle = (left + right + 1) // 2
        seen = (inputs.values(middle, columns) * slopes + offsets).astype(np.float32)
        goes_left = seen <= tree.threshold
        left, right = np.where(goes_left, middle, left), np.where(goes_left, right, middle)
    return left


def _leaf(weights: np.ndarray) -> list[int]:
    shares = np.rint(255 * weights / weights.sum()).astype(int)
    if shares.argmax() != weights.argmax():  # rounding has made a tie
        shares[weights.argmax()] += 1
    entries = [LEAF | MORE | label << 8 | shares[label] for label in np.flatnonzero(shares)]
    entries[-1] ^= MORE
    return entries
