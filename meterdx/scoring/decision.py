"""From probabilities to one diagnosis and a set of candidates."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from meterdx.scoring.probability import Array, of_types
from meterdx.settings import Diagnosis

# The accuracy that the balanced objective may give up for the sake of rare types.
MAX_ACCURACY_COST = 0.01
STEPS = 30


@dataclass(frozen=True)
class Rule:
    """The diagnosis maximises `gain x probability - cost`."""

    gain: list[float]
    cost: list[float]
    # A type is a candidate from this probability up.
    threshold: float = 0.0

    def diagnose(self, probabilities: Array) -> Array:
        return np.asarray((probabilities * self.gain - self.cost).argmax(axis=1))

    def candidates(self, probabilities: Array) -> Array:
        """A 0/1 table. The diagnosis and the most probable type are always in."""
        chosen = probabilities >= np.minimum(self.threshold, probabilities.max(axis=1)[:, None])
        chosen[np.arange(len(chosen)), self.diagnose(probabilities)] = True
        return np.asarray(chosen)

    @classmethod
    def fit(cls, probabilities: Array, types: Array, settings: Diagnosis) -> Self:
        """Fit on validation rows."""
        # Half label and half probability: a rare type has too few labels to tune on alone.
        truth = (np.eye(probabilities.shape[1])[types] + probabilities) / 2
        rule = cls.aiming(probabilities, truth, settings)
        return rule._covering(probabilities, types, settings.coverage)

    @classmethod
    def aiming(cls, probabilities: Array, truth: Array, settings: Diagnosis) -> Self:
        """The gains and costs that serve the objective, where `truth` is each type's chance."""
        classes = probabilities.shape[1]
        rule = cls([1.0] * classes, [0.0] * classes)
        if settings.objective == "macro-f1":
            rule = rule._towards_f1(probabilities, truth, 1.0)
        elif settings.objective == "balanced":
            floor = of_types(truth, probabilities.argmax(axis=1)).mean() - MAX_ACCURACY_COST
            tries = (rule._towards_f1(probabilities, truth, w) for w in np.linspace(0.5, 0, 11))
            rule = next(
                r for r in tries if of_types(truth, r.diagnose(probabilities)).mean() > floor
            )
        return rule

    def _towards_f1(self, probabilities: Array, truth: Array, weight: float) -> Self:
        """Maximise `(1 - weight) x accuracy + weight x macro-F1` by Frank-Wolfe steps.

        With F = 2 x right / (true + said), one more diagnosis of a type, right with probability p,
        changes its F by (2p - F) / (true + said). That slope is the rule.
        """
        rows, classes = probabilities.shape
        true = truth.mean(axis=0)
        right, said = np.zeros(classes), np.zeros(classes)
        rule = self
        for step in range(STEPS):
            diagnoses = rule.diagnose(probabilities)
            rate = 2 / (step + 2)
            hits = np.bincount(diagnoses, of_types(truth, diagnoses), classes)
            right += rate * (hits / rows - right)
            said += rate * (np.bincount(diagnoses, minlength=classes) / rows - said)
            mass = true + said + 1 / rows
            slope = weight / classes / mass
            gain, cost = 1 - weight + 2 * slope, slope * 2 * right / mass
            rule = replace(self, gain=gain.tolist(), cost=cost.tolist())
        return rule

    def _covering(self, probabilities: Array, types: Array, coverage: float) -> Self:
        """Split conformal prediction: the highest threshold that misses few enough true types."""
        anyway = of_types(replace(self, threshold=1.0).candidates(probabilities), types)
        needed = np.sort(np.where(anyway, 1.0, of_types(probabilities, types)))
        misses = len(types) - math.ceil((len(types) + 1) * coverage)
        return replace(self, threshold=float(needed[misses]) if misses >= 0 else 0.0)
