"""How families differ: most a little around the usual rate, and a few by far.

A family's ratio of observed to expected failures has a gamma distribution, of one shape for
ordinary families and of another for defective ones. So a small family borrows from the rest, and a
defective one neither passes for ordinary nor widens what counts as ordinary.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtri, expit, gammaln, logit, softmax, xlogy

from meterdx.scoring.probability import Array

DEFECTIVE_SHAPE, DEFECTIVE_RATE = 2.5, 0.7
# Coefficients of variation that ordinary families may have, and what is believed of them at first.
VARIATIONS = np.geomspace(0.04, 1.5, 20)
BELIEF = -np.log1p((VARIATIONS / 0.3) ** 2)
MAX_DEFECTIVE = 0.2
# The largest families say nearly all that there is to say about the spread.
MAX_WEIGHED = 3_000
HALF_YEAR = 6


def log_chance(
    observed: Array, expected: Array, shape: Array | float, rate: Array | float
) -> Array:
    """The negative binomial's log probability, less the terms that no gamma changes."""
    gammas = gammaln(observed + shape) - gammaln(shape)
    return np.asarray(gammas + xlogy(shape, rate) - (observed + shape) * np.log(rate + expected))


@dataclass(frozen=True)
class Spread:
    shape: float = 25.0
    defective: float = 0.02

    def suspicion(self, observed: Array, expected: Array) -> Array:
        """The probability that each family is a defective one."""
        evidence = log_chance(observed, expected, DEFECTIVE_SHAPE, DEFECTIVE_RATE)
        evidence -= log_chance(observed, expected, self.shape, self.shape)
        return np.asarray(expit(evidence + logit(self.defective)))

    def ratios(self, observed: Array, expected: Array) -> tuple[Array, Array]:
        """The mean of each family's ratio, and its variance as a share of the mean's square."""
        suspicion = self.suspicion(observed, expected)
        mean = second = np.zeros_like(suspicion)
        for weight, shape, rate in (
            (1 - suspicion, self.shape, self.shape),
            (suspicion, DEFECTIVE_SHAPE, DEFECTIVE_RATE),
        ):
            own = (observed + shape) / (expected + rate)
            mean = mean + weight * own
            second = second + weight * own**2 * (1 + 1 / (observed + shape))
        return mean, second / mean**2 - 1

    def refit(self, observed: Array, expected: Array) -> Self:
        """One step of expectation and maximisation."""
        largest = np.argsort(-expected)[: min(MAX_WEIGHED, np.count_nonzero(expected))]
        observed, expected = observed[largest], expected[largest]
        shapes = VARIATIONS[:, None] ** -2
        fits = np.logaddexp(
            np.log1p(-self.defective) + log_chance(observed, expected, shapes, shapes),
            np.log(self.defective)
            + log_chance(observed, expected, DEFECTIVE_SHAPE, DEFECTIVE_RATE),
        )
        shape = np.exp(softmax(fits.sum(axis=1) + BELIEF) @ np.log(shapes[:, 0]))
        share = (self.suspicion(observed, expected).sum() + 0.2) / (len(largest) + 10)
        return type(self)(float(shape), min(float(share), MAX_DEFECTIVE))


def centred(observed: Array, expected: Array) -> tuple[float, Spread]:
    """The ratio of an ordinary family, and the spread around it."""
    some = expected > 0
    if not (some.any() and observed[some].any()):
        return 1.0, Spread()
    observed, expected = observed[some], expected[some]
    pooled = observed.sum() / expected.sum()
    centre, spread = pooled * float(np.median((observed + 5) / (pooled * expected + 5))), Spread()
    for _ in range(10):
        due = centre * expected
        spread = spread.refit(observed, due)
        weights = (1 - spread.suspicion(observed, due)) / (1 + due / spread.shape)
        centre *= (weights @ observed + 1e-3) / (weights @ due + 1e-3)
    return centre, spread


def steadiness(observed: Array, expected: Array) -> Array:
    """Less weight for a family with a course of its own, lest its epidemic pass for a season."""
    starts = np.arange(0, observed.shape[1], HALF_YEAR)
    observed, expected = (np.add.reduceat(each, starts, axis=1) for each in (observed, expected))
    served = expected > 0
    ratio = observed / np.where(served, expected, 1)
    deviance = 2 * ((xlogy(observed, ratio) - observed + expected) * served).sum(axis=1)
    chance = chdtri(np.arange(1, len(starts) + 1), 0.01)
    return np.asarray(1 / np.maximum(deviance / chance[np.maximum(served.sum(axis=1) - 1, 0)], 1))
