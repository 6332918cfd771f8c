"""Measures of quality, and how far chance could have moved them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from meterdx.scoring.probability import Array, log, of_types

CALIBRATION_BINS = 10
BLOCKS = 20
# The standard error of a single row: larger than any gain, and still valid JSON.
UNKNOWN_ERROR = 1e3


@dataclass(frozen=True)
class Coverage:
    """How often candidate sets hold the true type, and their size: overall and by true type."""

    covered: float
    size: float
    covered_by_type: list[float | None]
    size_by_type: list[float | None]


@dataclass(frozen=True)
class Scores:
    accuracy: float
    macro_f1: float
    log_loss: float
    # The 95% interval of each of those three.
    intervals: dict[str, list[float]]
    most_probable_accuracy: float
    most_probable_macro_f1: float
    calibration_error: float
    reliability: dict[str, list[float]]
    precision: list[float]
    recall: list[float]
    f1: list[float]
    confusion: list[list[int]]
    coverage: Coverage


def confusion(types: Array, diagnoses: Array, classes: int) -> Array:
    """Rows are the true types and columns the diagnoses."""
    return np.bincount(types * classes + diagnoses, minlength=classes**2).reshape(classes, -1)


def accuracy(matrix: Array) -> Any:
    return np.trace(matrix, axis1=-2, axis2=-1) / matrix.sum(axis=(-2, -1))


def per_type(matrix: Array) -> tuple[Array, Array, Array]:
    """Precision, recall and F of each type; 0 where there is nothing to divide by."""
    right = np.diagonal(matrix, axis1=-2, axis2=-1)
    true, said = matrix.sum(axis=-1), matrix.sum(axis=-2)
    return _ratio(right, said), _ratio(right, true), _ratio(2 * right, true + said)


def macro_f1(matrix: Array) -> Any:
    """The mean F over the types that occur among the true types or the diagnoses."""
    occurs = matrix.sum(axis=-1) + matrix.sum(axis=-2) > 0
    return per_type(matrix)[2].sum(axis=-1) / occurs.sum(axis=-1)


def losses(probabilities: Array, types: Array) -> Array:
    """Each row's log loss."""
    return -log(of_types(probabilities, types))


def reliability(probabilities: Array, types: Array) -> dict[str, list[float]]:
    """Rows binned by their top probability: how many, how sure on average, how often right."""
    top = probabilities.max(axis=1)
    band = np.minimum((top * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    _, band, rows = np.unique(band, return_inverse=True, return_counts=True)
    return {
        "rows": rows.tolist(),
        "stated": (np.bincount(band, top) / rows).tolist(),
        "observed": (np.bincount(band, probabilities.argmax(axis=1) == types) / rows).tolist(),
    }


def calibration_error(probabilities: Array, types: Array) -> float:
    bins = reliability(probabilities, types)
    gaps = np.abs(np.subtract(bins["stated"], bins["observed"]))
    return float(np.average(gaps, weights=bins["rows"]))


def coverage(sets: Array, types: Array) -> Coverage:
    held, size = of_types(sets, types), sets.sum(axis=1)
    groups = [types == each for each in range(sets.shape[1])]
    return Coverage(
        covered=float(held.mean()),
        size=float(size.mean()),
        covered_by_type=[float(held[rows].mean()) if rows.any() else None for rows in groups],
        size_by_type=[float(size[rows].mean()) if rows.any() else None for rows in groups],
    )


def mean_and_error(values: Array) -> tuple[float, float]:
    """The mean of values in date order, and its standard error.

    Faults come in bursts, so the spread between blocks of neighbouring rows counts too.
    """
    if len(values) < 2:
        return float(values.mean()), UNKNOWN_ERROR
    blocks = np.array([block.mean() for block in np.array_split(values, min(BLOCKS, len(values)))])
    errors = (each.std(ddof=1) / np.sqrt(len(each)) for each in (values, blocks))
    return float(values.mean()), float(max(errors))


def beyond_noise(gains: Array) -> bool:
    """Whether per-row gains are positive by more than two standard errors."""
    mean, error = mean_and_error(gains)
    return mean > 2 * error + 1e-4


def association(probabilities: Array, types: Array) -> Array:
    """Per row, how much better the probabilities fit its own label than another row's.

    The mean is 0 when the labels are scrambled, whatever the mix of fault types.
    """
    logs = np.log(np.maximum(probabilities, 1e-4))
    logs -= logs.mean(axis=0)
    mix = np.bincount(types, minlength=logs.shape[1]) / len(types)
    return np.asarray(of_types(logs, types) - logs @ mix)


def summarise(
    probabilities: Array, diagnoses: Array, sets: Array, types: Array, seed: int
) -> Scores:
    """Every score of one model on one set of rows, with 95% intervals."""
    classes = probabilities.shape[1]
    matrix = confusion(types, diagnoses, classes)
    plain = confusion(types, probabilities.argmax(axis=1), classes)
    redrawn = np.random.default_rng(seed).multinomial(len(types), matrix.ravel() / len(types), 400)
    redrawn = redrawn.reshape(-1, classes, classes)
    loss, error = mean_and_error(losses(probabilities, types))
    margin = min(1.96 * error, loss)
    precision, recall, f1 = per_type(matrix)
    return Scores(
        accuracy=float(accuracy(matrix)),
        macro_f1=float(macro_f1(matrix)),
        log_loss=loss,
        intervals={
            "accuracy": np.quantile(accuracy(redrawn), [0.025, 0.975]).tolist(),
            "macro_f1": np.quantile(macro_f1(redrawn), [0.025, 0.975]).tolist(),
            "log_loss": [loss - margin, loss + margin],
        },
        most_probable_accuracy=float(accuracy(plain)),
        most_probable_macro_f1=float(macro_f1(plain)),
        calibration_error=calibration_error(probabilities, types),
        reliability=reliability(probabilities, types),
        precision=precision.tolist(),
        recall=recall.tolist(),
        f1=f1.tolist(),
        confusion=matrix.tolist(),
        coverage=coverage(sets, types),
    )


def _ratio(above: Array, below: Array) -> Array:
    return np.asarray(above / np.maximum(below, 1e-12))
