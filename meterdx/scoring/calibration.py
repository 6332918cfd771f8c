"""Turns any model's scores into probabilities."""

from dataclasses import dataclass

import numpy as np

from meterdx.scoring.probability import Array, log, of_types, softmax

BIAS_RIDGE = 0.1
# The mix of faults is taken to be steady within a stretch of this many rows, or of a tenth of all.
STRETCH_ROWS = 300
MAX_STRETCHES = 10


@dataclass(frozen=True)
class Taught:
    """The fault types as one fit met them, after sampling and resampling."""

    mix: list[float]
    present: list[bool]
    # No model is believed when it says that a type is 20,000 times rarer than usual.
    least_evidence: float = -10.0

    def evidence(self, scores: Array) -> Array:
        """What the scores say beyond the mix that the model was taught."""
        ratio = np.maximum(log(softmax(scores)) - np.log(self.mix), self.least_evidence)
        return np.where(self.present, ratio, 0.0)


@dataclass(frozen=True)
class Calibration:
    sharpness: float
    bias: list[float]

    def apply(self, evidence: Array) -> Array:
        return softmax(self.sharpness * evidence + self.bias)


def fit_sharpness(
    evidence: Array, types: Array, weight: Array, offset: Array, most: float
) -> tuple[float, Array]:
    """How far to believe a model's evidence on rows that it never saw, and their probabilities.

    Each stretch of rows gets a bias of its own, so a mix that moves is not held against the model.
    """
    from scipy.optimize import minimize  # here, because diagnosing must start quickly
    from threadpoolctl import threadpool_limits

    rows, classes = evidence.shape
    count = int(np.clip(rows // STRETCH_ROWS, 1, MAX_STRETCHES))
    stretch = np.arange(rows) * count // rows
    starts = np.searchsorted(stretch, np.arange(count))
    truth = np.eye(classes)[types]
    # Centring parts the sharpness from the biases, and scaling lets rare types converge as fast.
    centred = evidence - evidence.mean(axis=0)
    counts = np.add.reduceat(truth * weight[:, None], starts) + 0.5
    base = log(counts)[stretch] + offset
    scale = 1 / np.sqrt([weight.sum() * centred.var() + 1, *counts.ravel()])

    def probabilities(values: Array) -> Array:
        return softmax(values[0] * centred + base + values[1:].reshape(count, -1)[stretch])

    def loss(scaled: Array) -> tuple[float, Array]:
        values = scaled * scale
        chance, bias = probabilities(values), values[1:]
        error = (chance - truth) * weight[:, None]
        by_bias = np.add.reduceat(error, starts).ravel() + BIAS_RIDGE * bias
        value = -weight @ log(of_types(chance, types)) + BIAS_RIDGE * bias @ bias / 2
        return value, np.append((error * centred).sum(), by_bias) * scale

    start = np.append(1 / scale[0], np.zeros(counts.size))
    bounds = [(0, most / scale[0]), *[(None, None)] * counts.size]
    options = {"ftol": 1e-6, "maxiter": 60}
    # NumPy and SciPy each bring a BLAS, and their idle threads spin against each other.
    with threadpool_limits(1, "blas"):
        best = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B", options=options)
    return float(best.x[0] * scale[0]), probabilities(best.x * scale)
