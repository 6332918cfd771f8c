"""Several models' evidence as one set of probabilities for today's faults."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from meterdx.scoring.calibration import Calibration, fit_sharpness
from meterdx.scoring.current_mix import bias_towards, follow_mix, sudden_changes, unexplained
from meterdx.scoring.metrics import beyond_noise, losses
from meterdx.scoring.probability import Array, log, of_types, shares, softmax

# In log loss. On a large history, even a gain too small to matter is beyond noise.
MIN_GAIN = 0.002
# Pulls the weights towards equal, as this many rows would.
PRIOR_ROWS = 20
# A row counts half as much as one this many rows later, or a third of all rows if that is more.
HALF_LIFE_ROWS = 1500
# The mix also drifts slowly, so it has a half-life too: this, or a sixth of the recent rows.
MIX_HALF_LIFE_ROWS = 1000
# What a row from before a sudden change still counts for in the mix.
BEFORE_JUMP = 0.1


@dataclass(frozen=True)
class Predictions:
    """Some confirmed faults in date order, and what each model made of them."""

    evidence: dict[str, Array]
    types: Array
    # (rows, types): the log of each type's chance to have been confirmed by now.
    offset: Array

    @property
    def weight(self) -> Array:
        rows = len(self.types)
        return np.asarray(0.5 ** (np.arange(rows)[::-1] / max(HALF_LIFE_ROWS, rows / 3)))


@dataclass(frozen=True)
class Believed:
    """One model on out-of-time rows."""

    sharpness: float
    probabilities: Array

    @classmethod
    def fit(cls, past: Predictions, name: str, most: float) -> Self:
        return cls(*fit_sharpness(past.evidence[name], past.types, past.weight, past.offset, most))


@dataclass(frozen=True)
class Blend:
    """A weighted mean of calibrated models, moved to the current mix of faults."""

    weights: dict[str, float]
    calibrations: dict[str, Calibration]
    shift: list[float]
    # The part of each type's probability that is the same for every meter.
    floor: list[float]

    def probabilities(self, evidence: Mapping[str, Array]) -> Array:
        own = {name: each.apply(evidence[name]) for name, each in self.calibrations.items()}
        moved = mix(self.weights, own) * np.exp(self.shift)
        rest = 1 - sum(self.floor)
        return np.asarray(rest * moved / moved.sum(axis=1, keepdims=True) + self.floor)

    @classmethod
    def fit(
        cls,
        members: Mapping[str, Believed],
        past: Predictions,
        recent: Predictions,
        *,
        dated: bool = True,
    ) -> Self:
        """Out-of-time rows say how far to believe each member, and `recent` ones give the mix."""
        on_past = {name: each.probabilities for name, each in members.items()}
        weights = weigh(on_past, past)
        classes = recent.offset.shape[1]
        jump = max(sudden_changes(recent.types, np.zeros_like(recent.offset)), default=0) * dated
        place = np.arange(len(recent.types))
        half_life = max(MIX_HALF_LIFE_ROWS, len(place) / 6) if dated else np.inf
        weight = 0.5 ** (place[::-1] / half_life) * np.where(place < jump, BEFORE_JUMP, 1.0)
        usual = shares(recent.types, classes, weight)
        calibrations, own = {}, {}
        for name, member in members.items():
            scores = member.sharpness * recent.evidence[name] + log(usual)
            bias = log(usual) + bias_towards(scores + recent.offset, usual, weight)
            calibrations[name] = Calibration(member.sharpness, bias.tolist())
            own[name] = calibrations[name].apply(recent.evidence[name])

        blended, shift, floor = mix(weights, own), np.zeros(classes), np.zeros(classes)
        if dated:
            shift = follow_mix(blended, recent.types, recent.offset)
        if jump:
            now = softmax(log(blended) + shift), recent.types
            floor, bias = unexplained(now, (mix(weights, on_past), past.types), jump)
            shift += bias
        return cls(weights, calibrations, shift.tolist(), floor.tolist())


def mix(weights: Mapping[str, float], probabilities: Mapping[str, Array]) -> Array:
    return np.asarray(sum(weight * probabilities[name] for name, weight in weights.items()))


def among_confirmed(probabilities: Array, offset: Array) -> Array:
    """The probabilities of faults that are known to have been confirmed by now."""
    return softmax(log(probabilities) + offset)


def choose_members(
    probabilities: Mapping[str, Array], past: Predictions, cheap: Collection[str]
) -> list[str]:
    """A member is refitted every day and run for every diagnosis, so a model that isn't `cheap`
    joins only for a gain beyond noise."""

    def loss(names: Collection[str]) -> Array:
        own = {name: probabilities[name] for name in names}
        return losses(mix(weigh(own, past), own), past.types)

    by_loss = sorted(probabilities, key=lambda name: loss([name]).mean())
    members = [name for name in by_loss if name in cheap] or by_loss[:1]
    for name in by_loss:
        if name not in members and beyond_noise(loss(members) - loss([*members, name]) - MIN_GAIN):
            members.append(name)
    return members


def weigh(probabilities: Mapping[str, Array], past: Predictions) -> dict[str, float]:
    """Maximum likelihood by expectation-maximisation."""
    likelihood = np.stack([of_types(each, past.types) for each in probabilities.values()], 1)
    likelihood += 1e-12
    count, weight = len(probabilities), past.weight
    weights = np.full(count, 1 / count)
    for _ in range(100 * (count > 1)):
        claimed = weights * ((weight / (likelihood @ weights)) @ likelihood) + PRIOR_ROWS / count
        weights = claimed / claimed.sum()
    return dict(zip(probabilities, weights.tolist(), strict=True))
