"""A weighted mean of several models' probabilities."""

import numpy as np

from meterdx.scoring.metrics import beyond_noise, losses
from meterdx.scoring.probability import Array, of_types

MIN_WEIGHT = 0.05
# In log loss. On a large history, even a gain too small to matter is beyond noise.
MIN_GAIN = 0.002
# Pulls the weights towards equal, as this many rows would.
PRIOR_ROWS = 10


def mix(weights: dict[str, float], probabilities: dict[str, Array]) -> Array:
    return np.asarray(sum(weight * probabilities[name] for name, weight in weights.items()))


def fit_blend(probabilities: dict[str, Array], types: Array, cheap: list[str]) -> dict[str, float]:
    """Weights from validation rows.

    A member has to be refitted every day and run for every diagnosis, so a model that isn't
    `cheap` joins only for a gain beyond noise.
    """
    by_loss = sorted(probabilities, key=lambda name: losses(probabilities[name], types).mean())
    weights = _weigh([name for name in by_loss if name in cheap], probabilities, types)
    for name in by_loss:
        if name not in cheap:
            wider = _weigh([*weights, name], probabilities, types)
            before, after = (losses(mix(w, probabilities), types) for w in (weights, wider))
            if beyond_noise(before - after - MIN_GAIN):
                weights = wider
    return weights


def _weigh(names: list[str], probabilities: dict[str, Array], types: Array) -> dict[str, float]:
    """Maximum likelihood by expectation-maximisation, without the members that add little."""
    likelihood = np.stack([of_types(probabilities[name], types) for name in names], axis=1) + 1e-12
    weights = np.full(len(names), 1 / len(names))
    for _ in range(200):
        claimed = weights * ((1 / (likelihood @ weights)) @ likelihood) + PRIOR_ROWS / len(names)
        weights = claimed / claimed.sum()
    if weights.min() < MIN_WEIGHT:
        return _weigh([n for n in names if n != names[weights.argmin()]], probabilities, types)
    return dict(zip(names, weights.tolist(), strict=True))
