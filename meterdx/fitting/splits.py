"""Which rows train, which validate and which test."""

import numpy as np

from meterdx.errors import MeterdxError
from meterdx.scoring.probability import Array
from meterdx.settings import Split

TRAIN, VALIDATION, TEST = range(3)


def by_date(days: Array, settings: Split) -> Array:
    """Each row's part, for rows in date order. A day is never divided."""
    starts = np.flatnonzero(np.diff(days)) + 1
    if len(starts) < 2:
        raise MeterdxError(
            "A split by date needs faults on at least three different days. "
            'Add exports, or set split.method = "random".'
        )
    test = 1 + np.abs(starts[1:] - len(days) * (1 - settings.test_share)).argmin()
    wanted = starts[test] - len(days) * settings.validation_share
    validation = np.abs(starts[:test] - wanted).argmin()
    return np.searchsorted(starts[[validation, test]], np.arange(len(days)), side="right")


def at_random(types: Array, settings: Split, seed: int) -> Array:
    """Each row's part, stratified by fault type. Folds move the test part along one shuffle."""
    rng = np.random.default_rng(seed)
    place = np.zeros(len(types))
    for each in np.unique(types):
        rows = np.flatnonzero(types == each)
        place[rows] = (rng.permutation(len(rows)) + 0.5) / len(rows)
    place = (place + settings.fold * settings.test_share) % 1
    edges = 1 - settings.test_share - np.array([settings.validation_share, 0])
    return np.searchsorted(edges, place, side="right")
