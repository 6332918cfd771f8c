"""Small operations on tables of probabilities: one row per record, one column per fault type."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

FLOOR = 1e-12


def softmax(scores: Array, dtype: type[np.floating[Any]] = np.float64) -> Array:
    # NumPy reduces a short last axis row by row, several times slower than column by column.
    top = reduce(np.maximum, np.moveaxis(scores, -1, 0)) if scores.ndim > 1 else scores.max()
    powers = np.exp(scores - top[..., None], dtype=dtype)
    powers /= np.einsum("...k->...", powers)[..., None]
    return np.asarray(powers)


def log(probabilities: Array) -> Array:
    return np.asarray(np.log(np.maximum(probabilities, FLOOR)))


def of_types(table: Array, types: Array) -> Array:
    """Each row's entry for the given fault type."""
    return table[np.arange(len(types)), types]


def shares(types: Array, classes: int, weight: Array | None = None) -> Array:
    """The mix of fault types. Half a record is added to each, so that none is impossible."""
    counts = np.bincount(types, weight, minlength=classes) + 0.5
    return np.asarray(counts / counts.sum())
