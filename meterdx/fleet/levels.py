"""Each family's level in the months ahead, from its whole record and from its recent one.

How much the recent months should count, and how far the future strays from any estimate, differ
from fleet to fleet. Both are chosen by forecasting the fleet's own past, for each distance ahead.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.signal import lfilter

from meterdx.fleet.spread import Spread, log_chance
from meterdx.scoring.probability import Array

# The months ahead at which each band of distances ends.
BANDS = (1, 3, 6, 12, 24)
# The half-life of a month's weight, and the failures that it takes to move a level halfway.
MEMORIES = np.array([*product((0.5, 1, 2, 4, 8), (1, 5, 25)), (8, 1e9)])
# Coefficients of variation of the future around its forecast, beyond chance.
STRAYS = np.array([0.02, 0.08, 0.16, 0.3, 0.5, 0.8, 1.3])
UNTRIED = 0.3
STEPS = 60
# The trial forecasts: of the largest families, from the newest months that have a future.
FAMILIES, ORIGINS, WARM_UP = 200, 36, 3


@dataclass(frozen=True)
class Levels:
    """(families, months ahead): a ratio to the expected count, and its coefficient of variation."""

    ratio: Array
    variation: Array


def levels_ahead(observed: Array, expected: Array, spread: Spread, months: int) -> Levels:
    """`observed` and `expected` are (families, months)."""
    settled, doubt = spread.ratios(observed.sum(axis=1), expected.sum(axis=1))
    recent = _recent(observed, expected, settled[:, None], np.array([observed.shape[1] - 1]))[
        ..., 0
    ]
    largest = np.argsort(-(observed + expected).sum(axis=1))[:FAMILIES]
    trial = _Trial(observed[largest], expected[largest], spread)
    # With no past to try, the whole record counts alike, and may be well off.
    ratio, stray = settled, np.full(len(settled), UNTRIED)
    ratios, variances = [], []
    for start, stop in zip((0, *BANDS), BANDS, strict=False):
        if start >= months:
            break
        if (fits := trial.fits(start, stop)) is not None:
            usual, own = _weigh(fits)
            ratio = usual.sum(axis=1) @ recent
            ratio[largest] = np.einsum("fms,mf->f", own, recent[:, largest])
            stray = np.full(len(settled), usual.sum(axis=0) @ STRAYS)
            stray[largest] = own.sum(axis=1) @ STRAYS
        ratios += [ratio] * (stop - start)
        variances += [doubt + stray**2] * (stop - start)
    return Levels(np.array(ratios[:months]).T, np.sqrt(variances[:months]).T)


def _weigh(fits: Array) -> tuple[Array, Array]:
    """How common each memory and stray is in the fleet, and how probable for each family."""
    usual = np.full(fits.shape[1:], 1 / fits[0].size)
    chances = np.exp(fits - fits.max(axis=(1, 2), keepdims=True))
    for _ in range(STEPS):
        own = chances * usual
        own /= own.sum(axis=(1, 2), keepdims=True)
        usual = (own.sum(axis=0) + 1 / usual.size) / (len(own) + 1)
    return usual, own


def _recent(observed: Array, expected: Array, settled: Array, origins: Array) -> Array:
    """(memories, families, origins): the settled level, moved towards that of recent months."""
    faded = {
        half_life: lfilter([1], [1, -(0.5 ** (1 / half_life))], [observed, expected])[..., origins]
        for half_life in np.unique(MEMORIES[:, 0])
    }
    return np.array(
        [
            settled * (inertia + faded[half_life][0]) / (inertia + settled * faded[half_life][1])
            for half_life, inertia in MEMORIES
        ]
    )


class _Trial:
    def __init__(self, observed: Array, expected: Array, spread: Spread) -> None:
        self._observed, self._expected = observed.cumsum(axis=1), expected.cumsum(axis=1)
        settled, self._doubt = spread.ratios(self._observed, self._expected)
        self._levels = _recent(observed, expected, settled, np.arange(observed.shape[1]))

    def fits(self, start: int, stop: int) -> Array | None:
        """(families, memories, strays): the log likelihood of forecasts for that band."""
        origins = np.arange(WARM_UP - 1, self._observed.shape[1] - stop)[-ORIGINS:]
        if not len(origins):
            return None
        observed, expected = (
            each[:, origins + stop] - each[:, origins + start]
            for each in (self._observed, self._expected)
        )
        cases = (expected > 0) & (self._expected[:, origins] > 0)
        forecasts = np.where(cases, self._levels[:, :, origins] * expected, 1)[:, None]
        shape = 1 / (self._doubt[:, origins] + STRAYS[:, None, None] ** 2)
        chances = log_chance(observed, forecasts, shape, shape) + observed * np.log(forecasts)
        # Neighbouring origins share most of their future, so together they count as one.
        overlap = min(stop - start, len(origins))
        return np.asarray((chances * cases).sum(axis=3).transpose(2, 0, 1) / overlap)
