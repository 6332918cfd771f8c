"""The papers' resampling: SMOTE for rare fault types, and random cuts for common ones."""

import numpy as np

from meterdx.features.views import Matrix
from meterdx.scoring.probability import Array

SMOTE_NEIGHBOURS = 5


def paper_counts(counts: Array, strength: float) -> Array:
    """The papers' formula, floor(N + a x (mean - N)). A type with no rows stays empty."""
    mean = counts[counts > 0].mean()
    return np.where(counts > 0, np.floor(counts + strength * (mean - counts)), 0).astype(np.int64)


def undersample(types: Array, targets: Array, seed: int) -> Array:
    """Row numbers, with each type cut at random to its target."""
    from imblearn.under_sampling import RandomUnderSampler  # slow to import; most callers skip it

    counts = np.bincount(types)
    kept = {int(t): int(min(counts[t], targets[t])) for t in np.flatnonzero(counts)}
    sampler = RandomUnderSampler(sampling_strategy=kept, random_state=seed)
    sampler.fit_resample(np.zeros((len(types), 1)), types)
    return np.sort(np.asarray(sampler.sample_indices_))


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
