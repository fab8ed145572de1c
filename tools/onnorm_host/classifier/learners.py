"""The models that `train` tries. Each is made to fit a Pico: see BYTES and WEIGHTS."""

import warnings
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from . import forest
from .examples import Examples
from .inputs import Inputs

BYTES = 7400  # of a forest's tables. A board holds them as text too
WEIGHTS = 3200  # a Pico multiplies so many within half a millisecond
_MANY, _FEW = 160, 80  # columns for a linear model, and for the others
_NEURONS, _TREES, _STEPS, _BATCH = 32, 20, 400, 128

Fitted = tuple[Any, np.ndarray]  # a classifier, and the columns that it reads


class View:
    """Examples as standard scores, with their columns from the most telling to the least."""

    def __init__(self, examples: Examples) -> None:
        self._words, self.y = examples.words, examples.classes
        self._mean, spread = self._words.mean(axis=0), self._words.std(axis=0)
        self._slope = 1 / np.maximum(spread, 1)
        self.X, self.classes = self.standard(self._words), len(np.unique(self.y))
        self._order = np.argsort(-_trees(max_depth=10).fit(self.X, self.y).feature_importances_)
        self._order = self._order[: max(np.count_nonzero(spread), 1)]

    def standard(self, words: np.ndarray) -> np.ndarray:
        return (words - self._mean) * self._slope

    def best(self, count: int) -> np.ndarray:
        return np.sort(self._order[:count])

    def inputs(self, picked: np.ndarray) -> Inputs:
        slopes, offsets = np.diag(self._slope), -self._mean * self._slope
        return Inputs.of_words(self._words, slopes[:, picked], offsets[picked])


def _trees(**options: Any) -> Any:
    return ExtraTreesClassifier(_TREES, class_weight="balanced", random_state=0, **options)


def _fitted(classifier: Any, X: np.ndarray, y: np.ndarray) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the steps are few on purpose
        return classifier.fit(X, y)


def _linear(view: View, freedom: float) -> Fitted:
    picked = view.best(min(_MANY, WEIGHTS // (view.classes + 6)))
    model = LogisticRegression(C=freedom / len(view.y), class_weight="balanced", tol=1e-3)
    return _fitted(model, view.X[:, picked], view.y), picked


def smooth(view: View) -> Fitted:
    return _linear(view, 20)


def sharp(view: View) -> Fitted:
    return _linear(view, 1000)


def trees(view: View) -> Fitted:
    picked = view.best(_FEW)
    leaves = min(max(32, 2 * view.classes), BYTES // (8 + 2 * view.classes))  # one tree must fit
    model = _trees(max_leaf_nodes=leaves, max_features=0.3).fit(view.X[:, picked], view.y)
    while forest.size([each.tree_ for each in model.estimators_]) > BYTES:
        model.estimators_.pop()
    model.n_estimators = len(model.estimators_)
    return model, picked


def network(view: View) -> Fitted:
    picked = view.best(min(_FEW, WEIGHTS // _NEURONS - view.classes))
    most = np.bincount(view.y).max()
    even = np.concatenate([np.resize(np.flatnonzero(view.y == y), most) for y in np.unique(view.y)])
    batch = min(_BATCH, len(even))
    epochs = max(_STEPS * batch // len(even), 20) // (1 + (batch < _BATCH))
    options = {"alpha": 1, "learning_rate_init": 0.003, "batch_size": batch, "max_iter": epochs}
    model = MLPClassifier([_NEURONS], random_state=0, **options)
    return _fitted(model, view.X[even][:, picked], view.y[even]), picked


KINDS = {smooth: "linear model", sharp: "linear model", trees: "forest", network: "network"}
