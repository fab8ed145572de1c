"""scikit-learn's linear models and perceptrons as the tables of `onnorm.models.network`."""

from typing import Any

import numpy as np

from onnorm.models.network import LEAST_SHIFT, LOGIT_BITS, MOST_POWER, MOST_WEIGHT, REACH, TOP

from .inputs import Inputs

Layer = tuple[np.ndarray, np.ndarray]  # weights as [inputs, neurons], and biases

_HEADROOM = 8  # a value is limited once it lies this many times as far out as any typical one


def layers_of(classifier: Any, inputs: Inputs) -> list[Layer]:
    """With the first over words, and the last giving a logit for every class."""
    if hasattr(classifier, "coefs_"):
        if classifier.activation != "relu":
            raise ValueError(f"a board has no {classifier.activation}; use activation='relu'")
        layers = list(zip(classifier.coefs_, classifier.intercepts_, strict=True))
    else:
        weights = np.atleast_2d(classifier.coef_).T
        layers = [(weights, np.broadcast_to(classifier.intercept_, weights.shape[1]))]
    weights, biases = layers[0]
    layers[0] = inputs.scales[:, None] * inputs.slopes @ weights, biases + inputs.offsets @ weights
    if layers[0][0][inputs.powers != 1].any():
        raise ValueError("a board holds var as its root; use std, or output='words'")
    weights, biases = layers[-1]
    if len(biases) == 1:  # two classes have one logit
        weights, biases = np.c_[0 * weights, weights], np.r_[0, biases]
    layers[-1] = weights - weights.mean(axis=1, keepdims=True), biases - biases.mean()
    return layers


def sources(layers: list[Layer]) -> np.ndarray:
    """The columns that have any weight."""
    return np.flatnonzero(layers[0][0].any(axis=1))


def tables(layers: list[Layer], inputs: Inputs, kept: np.ndarray) -> bytes:
    """`kept` are the columns that the board's rows will hold."""
    typical = inputs.words[:, kept].astype(float)
    least, most = typical.min(axis=0), typical.max(axis=0)
    powers = np.floor(np.log2(TOP / (_HEADROOM * (most - least + 1)))).clip(-MOST_POWER, MOST_POWER)
    gains = 2.0**powers  # an integer is (its real value - zero) * gain
    zeros = np.rint((least + most) / 2 - TOP / 2 / gains)
    parts = [_ints("<i4", len(layers), len(kept), zeros), _ints("<i2", powers)]
    for depth, (weights, biases) in enumerate(layers):
        weights = weights if depth else weights[kept]
        sums = typical @ weights + biases
        if depth < len(layers) - 1:
            wanted = TOP / (_HEADROOM * abs(sums).max(axis=0) + 1e-9)
        else:
            wanted = np.full(len(biases), 2**LOGIT_BITS / np.log(2))
        real = weights / gains[:, None] * wanted
        room = _room(real)
        shift = int(np.clip(np.floor(np.log2(room)), LEAST_SHIFT, 31))
        fitting = min(1.0, room / 2**shift)  # under 1 only for huge logits, whose order it keeps
        whole = np.rint(real * fitting * 2**shift)
        # The rounded weights are right at the typical mean, so their errors grow only about it.
        middle = (typical.mean(axis=0) - zeros) * gains
        offsets = sums.mean(axis=0) * wanted * fitting - middle @ whole / 2**shift
        parts += (
            _ints("<i4", len(biases), shift, offsets.clip(-REACH, REACH)),
            _ints("<i2", whole.T),
        )
        typical, gains, zeros = np.maximum(sums, 0), wanted * fitting, np.zeros(len(biases))
    return b"".join(parts)


def _room(weights: np.ndarray) -> float:
    """The greatest factor under which each weight and each neuron fits, once rounded."""
    sizes = abs(weights) + 1e-30
    return min(TOP / sizes.max(), (MOST_WEIGHT - len(weights)) / sizes.sum(axis=0).max())


def _ints(kind: str, *values: Any) -> bytes:
    return np.rint(np.concatenate([np.ravel(value) for value in values])).astype(kind).tobytes()
