"""Turns any model's scores into probabilities for the real, recent mix of faults."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from meterdx.scoring.probability import Array, log, of_types, softmax

# No model is believed when it says that a type is 20,000 times rarer than usual.
MIN_EVIDENCE = -10.0
BIAS_RIDGE = 2.0


@dataclass(frozen=True)
class Mixes:
    """The shares of the fault types around one fit. A refit has its own."""

    taught: list[float]  # in the rows that the model saw, after sampling and resampling
    real: list[float]  # in the training rows as they were
    recent: list[float]  # in the newest training rows
    present: list[bool]  # whether the model saw the type at all

    def evidence(self, scores: Array) -> Array:
        """What the scores say beyond the mix that the model was taught."""
        ratio = np.maximum(log(softmax(scores)) - np.log(self.taught), MIN_EVIDENCE)
        return np.where(self.present, ratio, 0.0)


@dataclass(frozen=True)
class Calibration:
    """log p = sharpness x evidence + log real + recency x log(recent / real) + bias"""

    sharpness: float
    recency: float
    bias: list[float]

    def apply(self, scores: Array, mixes: Mixes) -> Array:
        return self._probabilities(mixes.evidence(scores), mixes)

    def _probabilities(self, evidence: Array, mixes: Mixes) -> Array:
        prior = (1 - self.recency) * np.log(mixes.real) + self.recency * np.log(mixes.recent)
        return softmax(self.sharpness * evidence + prior + self.bias)

    @classmethod
    def fit(cls, scores: Array, types: Array, mixes: Mixes, *, with_bias: bool) -> Self:
        """Fit on validation rows.

        A bias per type would also absorb the validation period's own mix, which a refit then
        learns a second time. So only scores that need one get it: margins, and those after SMOTE.
        """
        from scipy.optimize import minimize  # here, because diagnosing must start quickly

        evidence = mixes.evidence(scores)
        trend = np.log(mixes.recent) - np.log(mixes.real)

        def loss(values: Array) -> tuple[float, Array]:
            sharpness, recency, bias = values[0], values[1], values[2:]
            error = cls(sharpness, recency, bias.tolist())._probabilities(evidence, mixes)
            value = -log(of_types(error, types)).sum() + BIAS_RIDGE * bias @ bias / 2
            error[np.arange(len(types)), types] -= 1
            by_type = error.sum(axis=0)
            gradient = [(error * evidence).sum(), by_type @ trend, *(by_type + BIAS_RIDGE * bias)]
            return value / len(types), np.array(gradient) / len(types)

        # Log odds that validation rows separate perfectly must not be sharpened without end.
        bounds = [(0, 20 if with_bias else 3), (0, 1)]
        bounds += [(-20, 20) if with_bias and present else (0, 0) for present in mixes.present]
        start = np.array([1.0, 0.5, *np.zeros(len(trend))])
        best = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x.tolist()
        return cls(best[0], best[1], best[2:])
