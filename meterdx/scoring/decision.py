"""From probabilities to one diagnosis and a set of candidates."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from meterdx.scoring.probability import Array, of_types

if TYPE_CHECKING:
    from meterdx.settings import Diagnosis

# The accuracy that the balanced objective may give up for the sake of rare types.
MAX_ACCURACY_COST = 0.01
F1_SHARES = (0.5, 0.4, 0.3, 0.22, 0.15, 0.1, 0.05, 0.02, 0)
# A type that is hardly expected now must not get a gain so large that any chance of it wins.
LEAST_MASS = 0.01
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

    def accuracy_given_up(self, probabilities: Array) -> float:
        """What the diagnoses lose to the most probable types, if the probabilities are right."""
        said = of_types(probabilities, self.diagnose(probabilities))
        return float((probabilities.max(axis=1) - said).mean())

    @classmethod
    def fit(cls, own: Array, past: Array, types: Array, weight: Array, settings: Diagnosis) -> Self:
        """`own` are the probabilities that the rule will be served with, on recent faults. `past`
        are out-of-time ones, with their `types` and a `weight` that leans towards now."""
        classes = own.shape[1]
        rule = plain = cls([1.0] * classes, [0.0] * classes)
        if settings.objective == "macro-f1":
            rule = plain._towards_f1(own, 1.0)
        elif settings.objective == "balanced":
            tries = (plain._towards_f1(own, share) for share in F1_SHARES)
            # The past holds other seasons and batches, on which the promise must hold too.
            rule = next(
                each
                for each in tries
                if max(each.accuracy_given_up(own), each.accuracy_given_up(past))
                <= MAX_ACCURACY_COST
            )
        misses = 1 - settings.coverage
        # Split conformal prediction counts the next fault as one more that may be missed.
        by_labels = rule._threshold(past, np.eye(classes)[types] * weight[:, None], misses, 1)
        return replace(rule, threshold=min(by_labels, rule._threshold(own, own, misses, 0)))

    def _towards_f1(self, probabilities: Array, share: float) -> Self:
        """Maximise `(1 - share) x accuracy + share x macro-F1` by Frank-Wolfe steps.

        With F = 2 x right / (true + said), one more diagnosis of a type, right with probability p,
        changes its F by (2p - F) / (true + said). That slope is the rule.
        """
        rows, classes = probabilities.shape
        true = probabilities.mean(axis=0)
        right, said = np.zeros(classes), np.zeros(classes)
        rule = self
        for step in range(STEPS):
            diagnoses = rule.diagnose(probabilities)
            rate = 2 / (step + 2)
            hits = np.bincount(diagnoses, of_types(probabilities, diagnoses), classes)
            right += rate * (hits / rows - right)
            said += rate * (np.bincount(diagnoses, minlength=classes) / rows - said)
            mass = np.maximum(true + said, LEAST_MASS)
            slope = share / classes / mass
            gain, cost = 1 - share + 2 * slope, slope * 2 * right / mass
            rule = replace(self, gain=gain.tolist(), cost=cost.tolist())
        return rule

    def _threshold(self, probabilities: Array, truth: Array, misses: float, unseen: int) -> float:
        """The highest threshold under which the candidates miss no more than that of `truth`."""
        optional = ~replace(self, threshold=1.0).candidates(probabilities) & (truth > 0)
        order = np.argsort(probabilities[optional])
        missed = truth[optional][order].cumsum()
        allowed = misses * (truth.sum() + unseen) - unseen
        if allowed < 0:
            return 0.0
        steps = np.append(probabilities[optional][order], 1.0)
        return float(steps[np.searchsorted(missed, allowed, side="right")])
