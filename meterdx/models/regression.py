"""Multinomial ridge regression on indicator columns and numbers, with a ridge per column."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse
from threadpoolctl import threadpool_limits

from meterdx.scoring.current_mix import bias_towards
from meterdx.scoring.probability import Array, log, of_types, shares, softmax

MAX_ITERATIONS = 100


@dataclass(frozen=True)
class Design:
    indicators: sparse.csr_array
    numbers: Array

    @classmethod
    def of(cls, cells: Array, columns: int, numbers: Array) -> Design:
        """Each row of `cells` lists the indicator columns that are 1 in that row."""
        starts = np.arange(0, cells.size + 1, cells.shape[1], dtype=np.int32)
        ones = np.ones(cells.size, np.float32)
        return cls(sparse.csr_array((ones, cells.ravel(), starts), (len(cells), columns)), numbers)

    def scores(self, weights: Array) -> Array:
        split = self.indicators.shape[1]
        return np.asarray(self.indicators @ weights[:split] + self.numbers @ weights[split:])


def starting_bias(types: Array, weight: Array, classes: int, offset: Array | None) -> Array:
    """The scores that, with the offset and no feature, give the rows' mix of fault types."""
    mix = shares(types, classes, weight)
    bias = log(mix) if offset is None else log(mix) + bias_towards(offset + log(mix), mix, weight)
    return bias.astype(np.float32)


def regress(
    design: Design,
    types: Array,
    weight: Array,
    ridge: Array,
    classes: int,
    out_of_time: Callable[[], bool] = lambda: False,
    offset: Array | None = None,
    *,
    tolerance: float = 1e-5,
    near: Array | None = None,
) -> tuple[Array, Array]:
    """The weights (columns, types) and the bias. `ridge` is (columns, 1) or (columns, types).

    The search starts from the weights `near`, if given.
    """
    mix = shares(types, classes, weight)
    bias = starting_bias(types, weight, classes, offset)
    start = bias if offset is None else bias + offset
    # Scaling by the Hessian's diagonal lets rare and common levels converge together.
    mass = np.concatenate([design.indicators.T @ weight, weight @ design.numbers**2])[:, None]
    scale = 1 / np.sqrt(mass * mix * (1 - mix) + ridge)

    def unpack(flat: Array) -> Array:
        return np.asarray(flat.reshape(scale.shape) * scale, np.float32)

    def loss(flat: Array) -> tuple[float, Array]:
        weights = unpack(flat)
        error = softmax(design.scores(weights) + start, np.float32)
        value = -weight @ log(of_types(error, types).astype(float)) + (ridge * weights**2).sum() / 2
        error[np.arange(len(types)), types] -= 1
        error *= weight[:, None]
        gradient = np.vstack([design.indicators.T @ error, design.numbers.T @ error])
        return float(value), ((gradient + ridge * weights) * scale).ravel()

    def watch_the_clock(_: Array) -> None:
        if out_of_time():
            raise StopIteration

    # NumPy and SciPy each bring a BLAS, and their idle threads spin against each other.
    with threadpool_limits(1, "blas"):
        best = optimize.minimize(
            loss,
            np.zeros(scale.size) if near is None else (near / scale).ravel(),
            jac=True,
            method="L-BFGS-B",
            callback=watch_the_clock,
            options={"maxiter": MAX_ITERATIONS, "ftol": tolerance},
        )
    return unpack(best.x), bias
