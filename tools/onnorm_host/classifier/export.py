"""A fitted scikit-learn classifier as a stage of the pipeline."""

import base64
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from onnorm.models import stored
from onnorm.scaling import constants
from onnorm.units import scales

from .. import config as configs
from .. import outputs
from ..errors import UserError
from ..training import PipelineTransformer, base
from . import forest, network
from .inputs import Inputs

AGREEMENT = 0.99


def export_model(
    model: Any,
    transformer: PipelineTransformer,
    X: Any,
    path: outputs.StrPath,
    steady: int = 1,
    force: bool = False,
) -> float:
    """Write the config that runs `model` on a board. Returns the share of rows on which they agree.

    `model` was fitted on the rows that `transformer` makes of the frames `X`, or on some of their
    columns. It is a tree, a random forest, extra trees, a linear classifier or an MLPClassifier,
    alone or in a scikit-learn pipeline after scalers and selectors. `steady` is the number of rows
    over which the board averages it. Raises ValueError for what a board would not reproduce.
    """
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(model)
    before: Any
    before, classifier = (model[:-1], model[-1]) if isinstance(model, Pipeline) else ((), model)
    if len(before) and isinstance(before[0], PipelineTransformer):
        raise ValueError("the model starts with the transformer; give model[1:] and model[0]")
    try:
        outputs.check(path, force)
        settings = transformer.config_
        words = _rows(transformer, settings, "words", X)
        values = _rows(transformer, settings, transformer.output, X)
        if not len(words):
            raise ValueError("X gives no ready row; give the frames that the model was fitted on")
        named = list(getattr(model, "feature_names_in_", values.columns))
        if set(named) - set(values.columns) or len(named) != model.n_features_in_:
            raise ValueError("the model was fitted on other columns; give its own transformer")

        def shown(table: Any) -> Any:
            return table[named] if hasattr(model, "feature_names_in_") else table.to_numpy()

        def prepared(table: Any) -> np.ndarray:
            return np.asarray(before.transform(shown(table)) if len(before) else shown(table))

        units = np.ones((words.shape[1], 2))
        if transformer.output != "words":
            units[:] = scales(configs.build(settings), transformer.output == "physical")[2:]
        inputs = Inputs(words.to_numpy(), units[:, 0], units[:, 1], *_affine(prepared, values))
        labels = [str(label) for label in np.ravel(getattr(classifier, "classes_", ()))]
        alone = with_model(settings, list(words.columns), classifier, inputs, labels)
        ours = _rows(transformer, alone, "words", X)["prediction"]
        agreement = float(np.mean(classifier.classes_[ours] == model.predict(shown(values))))
        if agreement < AGREEMENT:
            raise ValueError(
                f"a board would agree with this model on only {agreement:.1%} of the rows; scale "
                "its inputs, or use a forest or LogisticRegression"
            )
        configs.save(steadied(alone, steady), path, force)
    except UserError as error:
        raise ValueError(str(error)) from error
    return agreement


def with_model(
    settings: configs.Settings,
    columns: Sequence[str],
    classifier: Any,
    inputs: Inputs,
    labels: Sequence[str],
    prune: bool = True,
    trim: Callable[[configs.Settings], configs.Settings] = dict,
) -> configs.Settings:
    """`settings`, whose rows have `columns`, with a classifier.

    `prune` keeps only the columns that it reads, and `trim` may then drop what makes no column.
    """
    trees = _trees(classifier)
    if trees:
        kind, used = "forest", forest.sources(trees, inputs)
    elif hasattr(classifier, "coefs_") or _is_linear(classifier):
        layers = network.layers_of(classifier, inputs)
        kind, used = "network", network.sources(layers)
    else:
        raise ValueError(
            f"a board cannot run a {type(classifier).__name__}; use a tree, a random forest, "
            "extra trees, LogisticRegression or MLPClassifier, with one output"
        )
    stored.check_labels(list(labels))
    kept = used if prune and len(used) else np.arange(len(columns))
    data = forest.tables(trees, inputs, kept) if trees else network.tables(layers, inputs, kept)
    picked = {"keep": [columns[i] for i in kept.tolist()]} if prune else {}
    settings = trim(configs.load(settings | picked).settings)
    if prune and settings["scale"] != "none" and "constants" in settings:
        settings["constants"] = {n: settings["constants"][n] for n in constants.watched(settings)}
    model = {"version": stored.VERSION, "kind": kind, "labels": list(labels), "steady": 1}
    model |= {
        "trained_for": stored.trained_for(settings),
        "tables": base64.b64encode(data).decode(),
    }
    return steadied(settings | {"model": model}, 1)


def steadied(settings: configs.Settings, rows: int) -> configs.Settings:
    """`settings` with its model averaged over so many rows, and sealed."""
    model = settings["model"] | {"steady": rows}
    return settings | {"model": model | {"checksum": stored.checksum(model)}}


def _trees(classifier: Any) -> list[Any]:
    from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    kinds = DecisionTreeClassifier, RandomForestClassifier, ExtraTreesClassifier
    if not isinstance(classifier, kinds) or classifier.n_outputs_ != 1:
        return []
    return [each.tree_ for each in getattr(classifier, "estimators_", [classifier])]


def _is_linear(classifier: Any) -> bool:
    """An SVC has `coef_` too, but votes between pairs of classes."""
    linear = base.is_classifier(classifier) and hasattr(classifier, "intercept_")
    return linear and hasattr(classifier, "coef_") and not hasattr(classifier, "support_")


def _rows(like: PipelineTransformer, settings: configs.Settings, output: str, X: Any) -> Any:
    return PipelineTransformer(settings, output, resolution=like.resolution).fit_transform(X)


def _affine(prepared: Any, values: Any) -> tuple[np.ndarray, np.ndarray]:
    """The slopes and offsets of the steps before a classifier, found by trying each column."""
    values = values.astype(float)
    steps = np.vstack([np.zeros(values.shape[1]), np.eye(values.shape[1])])
    tried = prepared(type(values)(steps, columns=values.columns))
    slopes, offsets = tried[1:] - tried[0], tried[0]
    real = prepared(values)
    if not np.allclose(values @ slopes + offsets, real, 1e-4, 1e-4 * abs(real).mean()):
        raise ValueError("a step before the classifier is not linear; use StandardScaler, or none")
    return slopes, offsets
