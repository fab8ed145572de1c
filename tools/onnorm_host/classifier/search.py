"""The choice of window, columns and model, and the test of that choice on frames it never saw."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .. import config as configs
from ..errors import UserError
from . import columns, learners, splits
from .dataset import Dataset, Tell
from .events import Events
from .examples import Examples, Sliding, marked, too_few
from .export import steadied, with_model

_TESTS, _TRIALS = 5, 3  # folds to test a choice on, and to make it by
_TRIAL_ROWS, _FINAL_ROWS = 1200, 6000


@dataclass(frozen=True)
class Result:
    settings: configs.Settings
    kind: str  # of model, in words
    unit: str  # "windows" or "events"
    by: str  # what the folds were made of
    folds: int
    confusion: np.ndarray  # [true, predicted], over all folds


class Trainer:
    """`fixed` are the user's settings and the data's. `done` rises to 1 as `run` works."""

    def __init__(
        self, data: Dataset, fixed: configs.Settings, source: Sliding | Events, steady: int = 1
    ) -> None:
        self._data, self._fixed, self._source, self._steady = data, fixed, source, steady
        self._nothing = np.zeros(len(data.classes), bool)
        self.done, self._share = 0.0, 1.0

    def run(self, tell: Tell) -> Result:
        data, source = self._data, self._source
        folds = self._folds()
        self._share = 1 / (len(folds.tests) + 1)
        confusion = np.zeros((len(data.labels),) * 2, int)
        for tested in folds.tests:
            np.add.at(confusion, self._verdicts(self.fit(tested)[0], tested), 1)
        self._require(np.flatnonzero(confusion.sum(axis=1) == 0), source.rest)
        settings, kind = self.fit(self._nothing)
        self._tell_of_files(settings, tell)
        for note in source.notes if isinstance(source, Sliding) else ():
            tell(note)
        return Result(settings, kind, source.unit, folds.by, len(folds.tests), confusion)

    def fit(self, hidden: np.ndarray) -> tuple[configs.Settings, str]:
        """The whole choice, with no look at the `hidden` frames. Returns a config and its kind."""
        tables = [table.apart_from(hidden) for table in self._source.tables(hidden)]
        every, start = np.arange(len(self._data.labels)), self.done
        whole = [table for table in tables if np.isin(every, table.classes).all()]
        if not whole:
            self._require(np.setdiff1d(every, tables[0].classes))
        trials = splits.folds(self._data, whole[-1].marks, _TRIALS).tests
        tried = []
        for table in whole:
            tried.append((table, _scores(table, trials)))
            self.done += self._share / len(whole)
        self.done = start + self._share
        # A window is judged by all its models, since the best single score is partly luck.
        table, scores = max(tried, key=lambda entry: tuple(np.mean([*entry[1].values()], axis=0)))
        learn = max(scores, key=scores.__getitem__)
        settings = sealed(table.thinned(_FINAL_ROWS), learn, self._data.labels, self._fixed)
        return steadied(settings, self._steady), learners.KINDS[learn]

    def _folds(self) -> splits.Folds:
        data, table = self._data, self._source.tables(self._nothing)[-1]
        counts = np.bincount(table.classes, minlength=len(data.labels))
        self._require(np.flatnonzero(counts < self._source.least))
        folds = splits.folds(data, table.marks, _TESTS)
        if data.groups and folds.by != "group":
            held = np.array(data.groups)[data.files[table.marks]]
            homes = {name: set(held[table.classes == i]) for i, name in enumerate(data.labels)}
            lone = [f"{name} only in {min(home)}" for name, home in homes.items() if len(home) < 2]
            raise UserError(
                "no split by --group has every class on both sides"
                + f" ({', '.join(lone)})" * bool(lone)
                + "; record each class in two groups or more, or leave out --group"
            )
        return folds

    def _require(self, lacking: np.ndarray, excused: int = -1) -> None:
        if len(lacking := lacking[lacking != excused]):
            table = self._source.tables(self._nothing)[0]
            what = f"{self._source.unit} of {table.settings['window']} frames"
            step = ', set a shorter "window"' * ("window" in self._fixed)
            step += ", name it with --other if it is no gesture" * (self._source.unit == "events")
            raise too_few(self._data, lacking, what, step)

    def _verdicts(
        self, settings: configs.Settings, tested: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The true and the predicted classes of the `tested` frames' rows, as on a board."""
        breaks = None
        if self._steady > 1:  # so that no row is steadied by those that the model has learned
            starts = np.flatnonzero(np.diff(tested, prepend=False) & tested)
            starts = starts[self._data.ages()[starts] > settings["window"]]
            breaks = starts - settings["window"] + 1
        marks, words = marked(self._data, settings, breaks)
        scored = tested[marks] & (self._data.classes[marks] >= 0)
        return self._data.classes[marks[scored]], words[scored, len(columns.names(settings))]

    def _tell_of_files(self, settings: configs.Settings, tell: Tell) -> None:
        data, unit = self._data, self._source.unit
        marks = marked(data, settings)[0]
        made = np.bincount(data.files[marks[data.classes[marks] >= 0]], minlength=len(data.names))
        for file in np.flatnonzero(made == 0):
            classes = data.classes[data.files == file]
            if not (classes >= 0).any():
                tell(f"{data.names[file]} has no labelled frame, so it trains nothing")
            elif (classes != self._source.rest).any():
                tell(
                    f"{data.names[file]} gives no labelled {unit} of {settings['window']} frames "
                    f"in its {len(classes)}, so it trains nothing"
                )


def sealed(
    table: Examples, learn: Callable[..., Any], labels: list[str], fixed: configs.Settings
) -> configs.Settings:
    """The config of a model that has learned all of `table`."""
    view = learners.View(table)
    classifier, picked = learn(view)
    settings, inputs = table.settings, view.inputs(picked)
    prune = not {"keep", "anomaly", "limits"} & set(fixed)  # these two watch other columns too
    trim = partial(columns.trimmed, fixed=fixed)
    try:
        return with_model(
            settings, columns.names(settings), classifier, inputs, labels, prune, trim
        )
    except ValueError as error:
        raise UserError(str(error)) from error


def _scores(table: Examples, trials: list[np.ndarray]) -> dict[Any, tuple[float, float]]:
    """Each learner's balanced accuracy over the trials, then its Brier score to break ties."""
    present = np.unique(table.classes)
    truths, shares = [], {learn: list[np.ndarray]() for learn in learners.KINDS}
    for tested in trials:
        known = table.apart_from(tested).thinned(_TRIAL_ROWS)
        unseen = table.only(tested[table.marks]).thinned(_FINAL_ROWS)
        if not len(unseen.marks) or len(np.unique(known.classes)) < len(present):
            continue
        view = learners.View(known)
        truths.append(unseen.classes)
        for learn, found in shares.items():
            classifier, picked = learn(view)
            found.append(classifier.predict_proba(view.standard(unseen.words)[:, picked]))
    if not truths:  # too few to try any: the simplest is the safest
        return {learners.smooth: (0.0, 0.0)}
    truth = np.concatenate(truths)
    weights, scores = 1 / np.bincount(truth)[truth], {}
    for learn, found in shares.items():
        guess = np.concatenate(found)
        right = np.average(guess.argmax(axis=1) == truth, weights=weights)
        brier = np.average(
            ((guess - (truth[:, None] == present)) ** 2).sum(axis=1), weights=weights
        )
        scores[learn] = round(float(right), 3), -float(brier)
    return scores
