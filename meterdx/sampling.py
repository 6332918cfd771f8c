"""Which training rows a model sees, and how much each one counts."""

import numpy as np

from meterdx.features.views import Matrix
from meterdx.probability import Array

SMOTE_NEIGHBOURS = 5


def recency(rows: int, half_life: float) -> Array:
    """Weights with mean 1 for rows in date order. `half_life` is a share of the rows."""
    weight = 0.5 ** (np.linspace(1, 0, rows) / half_life)
    return np.asarray(weight / weight.mean(), np.float32)


def paper_counts(counts: Array, strength: float) -> Array:
    """The papers' formula, floor(N + a x (mean - N)). A type with no rows stays empty."""
    mean = counts[counts > 0].mean()
    return np.where(counts > 0, np.floor(counts + strength * (mean - counts)), 0).astype(np.int64)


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


def undersample(types: Array, targets: Array, seed: int) -> Array:
    """Row numbers, with each type cut at random to its target."""
    from imblearn.under_sampling import RandomUnderSampler  # slow to import; most callers skip it

    counts = np.bincount(types)
    kept = {int(t): int(min(counts[t], targets[t])) for t in np.flatnonzero(counts)}
    sampler = RandomUnderSampler(sampling_strategy=kept, random_state=seed)
    sampler.fit_resample(np.zeros((len(types), 1)), types)
    return np.sort(sampler.sample_indices_)


def oversample(
    matrix: Matrix, types: Array, targets: Array, seed: int, *, nominal: bool = False
) -> tuple[Array, Array]:
    """Fill each type up to its target by SMOTE, or by SMOTE-NC if `nominal`."""
    from imblearn.over_sampling import SMOTE, SMOTENC, RandomOverSampler

    nominal = nominal and bool(matrix.blocks)
    x = _to_levels(matrix) if nominal else matrix.x
    counts = np.bincount(types, minlength=len(targets))
    for each in np.flatnonzero(targets > counts):
        common = {"sampling_strategy": {each: targets[each]}, "random_state": seed}
        neighbours = int(min(SMOTE_NEIGHBOURS, counts[each] - 1))
        if not neighbours:
            sampler = RandomOverSampler(**common)
        elif nominal:
            sampler = SMOTENC(list(range(len(matrix.blocks))), k_neighbors=neighbours, **common)
        else:
            sampler = SMOTE(k_neighbors=neighbours, **common)
        x, types = sampler.fit_resample(x, types)
    return np.asarray(_to_one_hot(x, matrix.blocks) if nominal else x, np.float32), types


def _to_levels(matrix: Matrix) -> Array:
    *blocks, numbers = np.split(matrix.x, np.cumsum(matrix.blocks), axis=1)
    return np.column_stack([*(b @ np.arange(1, b.shape[1] + 1) for b in blocks), numbers])


def _to_one_hot(x: Array, blocks: tuple[int, ...]) -> Array:
    hot = [x[:, [index]] == np.arange(1, size + 1) for index, size in enumerate(blocks)]
    return np.hstack([*hot, x[:, len(blocks) :]])
