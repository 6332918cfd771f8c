"""Turnbull's estimator of each type's delays, with the open faults as the part not yet seen.

A long delay can only have been seen for an old fault. So the faults that are still waiting are
shared out among the types and the delays that they may yet have, and all is counted again until
it settles. A curve holds the chance that a verdict which comes at all has come by each age.
"""

import numpy as np

from meterdx.delays.waits import WINDOW_DAYS, Waits, weight
from meterdx.scoring.probability import FLOOR, Array

ROUNDS = 100
# Each type borrows this many faults from all types together, which is all that a new one has.
BORROWED = 0.5
# No delay is expected beyond twice the longest that was seen, or beyond this many days.
LEAST_HORIZON = 90
# Types differ if one's waits rank this many standard errors from the rest.
BEYOND_CHANCE = 4.0


def estimate(waits: Waits, types: Array, classes: int) -> tuple[Array, float]:
    """The curves, (classes, ages), and the share of faults that is never confirmed."""
    ages = np.arange(WINDOW_DAYS + 1)
    seen, still_open = waits.counts * weight(waits.ages), waits.still_open * weight(ages)
    seen_by_age = np.bincount(waits.ages, seen, len(ages))
    possible = ages <= max(2 * waits.longest, LEAST_HORIZON)
    chances = np.tile(possible / (ages + 1.0), (classes, 1))
    chances /= chances.sum(axis=1, keepdims=True)
    mix = (np.bincount(types, seen, classes) + FLOOR) / seen.sum()
    never = (still_open.sum() + 1) / (still_open.sum() + seen.sum() + 2) / 2

    for _ in range(ROUNDS):
        curves = chances.cumsum(axis=1)
        come = mix @ curves
        # The faults of each age, of which the open ones are the part that is left.
        faults = still_open / np.maximum(1 - (1 - never) * come, FLOOR)
        lost, due = never * faults.sum(), (1 - never) * faults
        # Exports that list only confirmed faults leave the waiting ones to be inferred.
        implied = seen_by_age / np.maximum(come, FLOOR)
        due += max(1 - due @ (1 - come) / max(implied @ (1 - come), FLOOR), 0) * implied
        unseen = mix[:, None] * (due.cumsum() - due)
        counts = chances * (unseen + _spread(waits, types, seen, curves))
        never = (lost + 0.5) / (lost + counts.sum() + 1)
        counts += BORROWED * counts.sum(axis=0) / counts.sum()
        mix = counts.sum(axis=1) / counts.sum()
        chances = counts / counts.sum(axis=1, keepdims=True)
    return np.minimum(chances.cumsum(axis=1), 1), float(never)


def _ends(waits: Waits, types: Array, curves: Array) -> tuple[Array, Array]:
    """Each group's curve just before its least wait, and at its most."""
    before = np.where(waits.least > 0, curves[types, waits.least - 1], 0)
    return before, curves[types, waits.most]


def _spread(waits: Waits, types: Array, seen: Array, curves: Array) -> Array:
    """Per type and delay: the faults that may have had it, each over its own likelihood."""
    before, after = _ends(waits, types, curves)
    each = seen / np.maximum(after - before, FLOOR)
    classes, width = len(curves), curves.shape[1] + 1
    starts, stops = (
        np.bincount(types * width + at, each, classes * width).reshape(classes, width)
        for at in (waits.least, waits.most + 1)
    )
    return np.asarray(np.maximum((starts - stops).cumsum(axis=1)[:, :-1], 0))


def types_differ(waits: Waits) -> bool:
    """A rank test, in which each wait is ranked among those that a fault of its age could show."""
    alike = np.zeros_like(waits.types)
    curve, _ = estimate(waits, alike, 1)
    before, after = _ends(waits, alike, curve)
    ranks = (before + after) / 2 / np.maximum(curve[0, waits.ages], FLOOR) - 0.5
    counts = waits.counts

    def among_its_age(values: Array) -> Array:
        sums, sizes = (
            np.bincount(waits.ages, each)[waits.ages] for each in (values * counts, counts)
        )
        return np.asarray(sums / sizes)

    ranks -= np.average(ranks, weights=counts)
    totals = np.bincount(waits.types, counts * ranks)
    variances = np.bincount(waits.types, counts * among_its_age(ranks**2))
    return bool((np.abs(totals) > BEYOND_CHANCE * np.sqrt(variances + FLOOR)).any())
