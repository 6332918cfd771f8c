"""Small operations on tables of probabilities: one row per record, one column per fault type."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

FLOOR = 1e-12


def softmax(scores: Array) -> Array:
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True), dtype=np.float64)
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


def log(probabilities: Array) -> Array:
    return np.asarray(np.log(np.maximum(probabilities, FLOOR)))


def of_types(table: Array, types: Array) -> Array:
    """Each row's entry for the given fault type."""
    return table[np.arange(len(types)), types]


def shares(types: Array, classes: int, weight: Array | None = None) -> Array:
    """The mix of fault types. Half a record is added to each, so that none is impossible."""
    counts = np.bincount(types, weight, minlength=classes) + 0.5
    return np.asarray(counts / counts.sum())
