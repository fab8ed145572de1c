"""What to test on in turn. Neighbouring rows share most of a window, so no split is random."""

from dataclasses import dataclass

import numpy as np

from .dataset import Dataset


@dataclass(frozen=True)
class Folds:
    by: str  # "group", "file" or "time"
    tests: list[np.ndarray]  # masks of frames; each holds every class, and so does its rest


def folds(data: Dataset, marks: np.ndarray, most: int) -> Folds:
    """Up to `most` folds of whole groups or files if that can be, or else of stretches of time.

    `marks` are the frames, in order, of the rows that are to be shared out.
    """
    owners = np.unique(data.groups or data.names, return_inverse=True)[1][data.files]
    tally = np.zeros((owners.max() + 1, len(data.labels)), int)
    np.add.at(tally, (owners[marks], data.classes[marks]), 1)
    tally = tally[:, tally.any(axis=0)]
    for count in range(min(most, np.count_nonzero(tally, axis=0).min()), 1, -1):
        if (shared := _shared(tally, count)) is not None:
            tests = [shared[owners] == fold for fold in range(count)]
            return Folds("group" if data.groups else "file", tests)
    return Folds("time", _stretches(data, marks, most))


def _shared(tally: np.ndarray, count: int) -> np.ndarray | None:
    """Each group's fold, such that every fold has every class; None if no try finds one."""
    rng, shares = np.random.default_rng(0), tally / tally.sum(axis=0)
    for attempt in range(20):
        held, shared = np.zeros((count, tally.shape[1])), np.zeros(len(tally), int)
        order = np.argsort(-shares.sum(axis=1), kind="stable")
        for group in rng.permutation(order) if attempt else order:
            lacking = ((held == 0) & (tally[group] > 0)).sum(axis=1)
            shared[group] = np.argmin(held @ shares[group] - lacking)
            held[shared[group]] += shares[group]
        if held.all():
            return shared
    return None


def _stretches(data: Dataset, marks: np.ndarray, most: int) -> list[np.ndarray]:
    """Fold k has the kth part of each class. A frame goes with its class's nearest mark."""
    each = {label: marks[data.classes[marks] == label] for label in np.unique(data.classes[marks])}
    count, parts = min(most, *map(len, each.values())), np.full(len(data.classes), -1)
    for label, own in each.items():
        frames = np.flatnonzero(data.classes == label)
        parts[frames] = np.searchsorted((own[1:] + own[:-1]) / 2, frames) * count // len(own)
    return [parts == fold for fold in range(count)] if count > 1 else []
