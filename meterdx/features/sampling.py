"""Which rows a model sees, and how much each one counts."""

import numpy as np

from meterdx.scoring.probability import Array


def recency(rows: int, half_life: float) -> Array:
    """Weights with mean 1 for rows in date order. `half_life` is a share of the rows."""
    weight = 0.5 ** (np.linspace(1, 0, rows) / half_life)
    return np.asarray(weight / weight.mean(), np.float32)


def bounded(types: Array, weight: Array, most: int, seed: int) -> Array:
    """At most `most` row numbers. The commonest types give up rows first, and old rows most."""
    if len(types) <= most:
        return np.arange(len(types))
    counts = np.sort(np.bincount(types))
    below = np.cumsum(counts) - counts
    ceiling = max(((most - below) // np.arange(len(counts), 0, -1)).max(), 1)
    # Exponential clocks: the earliest are a weighted sample without replacement.
    clock = np.random.default_rng(seed).exponential(size=len(types)) / weight
    order = np.argsort(clock)
    return np.sort(np.concatenate([order[types[order] == t][:ceiling] for t in np.unique(types)]))


def evenly(rows: int, most: int) -> Array:
    """At most `most` row numbers, evenly spaced."""
    return np.linspace(0, rows - 1, min(rows, most)).round().astype(np.int64)
