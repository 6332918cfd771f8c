"""One cause's hazard: a Poisson regression of its monthly counts on meter-years.

    hazard = age curve * calendar * design * place * the family's own ratio

A meter counts only while it is both in service and on record, which allows for survivors, for
removals, and for records that start late. Newton's method fits the shared terms with the families'
ratios solved out, so the number of families hardly matters. How far each kind of term may stray
from zero is learned from the fleet (Fellner and Schall's update).
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse, stats
from scipy.special import xlogy

from meterdx.fleet.exposure import Events, Exposure, summing, table
from meterdx.fleet.spread import Spread
from meterdx.fleet.terms import Terms
from meterdx.scoring.probability import Array

ROUNDS, STEPS = 4, 4
# The most that one step may change any log hazard.
MAX_STEP = 1.5
# Even a planned replacement takes a few days.
MAX_RATE = 100.0
HALF_YEAR = 6


@dataclass(frozen=True)
class Hazard:
    exposure: Exposure
    terms: Terms
    events: Events
    coefficients: Array
    covariance: Array
    # Each family's own ratio, and how far that moves against each age term, month and design.
    own: Array
    anchors: Array
    # For each attribute that varies within families: its values' ratios and their variances.
    places: dict[str, tuple[Array, Array]]

    def rates(self, months: Array, without: Collection[str] = ()) -> Array:
        """(lines, months): events per meter-year, but for places and the families' own ratios."""
        kept = np.array([name not in without for name in self.terms.designed], bool)
        return _rates(self.exposure, self.terms, self.coefficients, months, kept)

    def place_ratios(self, without: Collection[str] = ()) -> Array:
        """Each cohort's."""
        return _place_ratios(self.exposure, self.terms, self.places, without)

    def design_effects(self) -> tuple[Array, Array]:
        """What its manufacturer and design add to each family's log hazard, and its variance."""
        design, effects = self.terms.design, self.terms.split(self.coefficients)[2]
        start = len(self.coefficients) - len(effects)
        covariance, usual = self.covariance[start:, start:], design.mean(axis=0)
        # What all families share is the level's uncertainty, and tells none from another.
        own = design.multiply(design @ covariance).sum(axis=1)
        return design @ effects, own - 2 * design @ (covariance @ usual) + usual @ covariance @ usual

    def uncertainty(self, expected: Array, windows: Array) -> Array:
        """The standard error that the shared terms give the fleet's log total in each window.

        `expected` is (lines, months ahead), and `windows` is (months ahead, windows).
        """
        exposure, terms = self.exposure, self.terms
        ahead = exposure.months + np.arange(expected.shape[1])
        months = np.broadcast_to(np.arange(len(ahead)), expected.shape).ravel()
        shape = (len(terms.age), len(ahead))
        by_age = table(exposure.ages(ahead).ravel(), months, expected.ravel(), shape)
        by_month = np.zeros((len(terms.time), len(ahead)))
        by_month[ahead] = np.diag(expected.sum(axis=0))
        by_family = summing(exposure.family) @ expected
        shared = np.vstack([terms.age.T @ by_age, by_month])
        shared[: self.anchors.shape[1] - 1] -= self.anchors[:, :-1].T @ by_family
        design = terms.design.T @ (by_family * (1 - self.anchors[:, -1:]))
        slopes = terms.widening.T @ np.vstack([shared, design]) @ windows
        slopes /= np.maximum(expected.sum(axis=0) @ windows, 1e-12)
        return np.asarray(np.sqrt(np.maximum((slopes * (self.covariance @ slopes)).sum(axis=0), 0)))


def fit(exposure: Exposure, terms: Terms, events: Events) -> Hazard:
    family, months = exposure.family, np.arange(exposure.months)
    shape = (len(family), exposure.months)
    observed = table(exposure.line[events.cohort], events.month, events.count, shape)
    sums = _Sums(exposure, terms)
    places = {
        name: (np.ones(c.max() + 1), np.zeros(c.max() + 1)) for name, c in terms.places.items()
    }
    spreads = dict.fromkeys(places, Spread())
    years = exposure.by_line(np.ones(len(exposure.line)))
    coefficients, variances = np.zeros(len(terms.kinds)), terms.priors**2
    coefficients[0] = np.log((observed.sum() + 0.5) / (years.sum() + 1e-3))
    spread, trust = Spread(), np.ones((len(family), 1))

    for remaining in reversed(range(ROUNDS)):
        counts = observed * trust
        totals, seen = np.bincount(family, counts.sum(axis=1)), sums.by_term(counts)
        for _ in range(STEPS):
            expected = years * trust * _rates(exposure, terms, coefficients, months)
            due = np.bincount(family, expected.sum(axis=1))
            spread = spread.refit(totals, due)
            own, doubt = spread.ratios(totals, due)
            expected *= own[family, None]
            information, anchors = sums.information(expected, doubt)
            precision = 1 / variances[terms.kinds]
            factor = linalg.cho_factor(information + np.diag(precision))
            covariance = linalg.cho_solve(factor, np.eye(len(precision)))
            step = covariance @ (seen - sums.by_term(expected) - precision * coefficients)
            coefficients = coefficients + step / max(1, sums.reach(step, years) / MAX_STEP)
            variances = _learn_variances(terms, coefficients, 1 - np.diag(covariance) * precision)
        if not remaining:
            break
        rates = _rates(exposure, terms, coefficients, months)
        due = np.bincount(family, (years * rates).sum(axis=1))
        rates *= spread.ratios(sums.families @ observed.sum(axis=1), due)[0][family, None]
        trust = _trust(sums.families @ observed, sums.families @ (years * rates))[family, None]
        base = exposure.by_cohort(rates) if places else np.zeros(0)
        for name, codes in terms.places.items():
            due = np.bincount(codes, base * _place_ratios(exposure, terms, places, [name]))
            totals = np.bincount(codes[events.cohort], events.count, len(due))
            spreads[name] = spreads[name].refit(totals, due)
            ratios, doubt = spreads[name].ratios(totals, due)
            places[name] = (ratios, doubt)
        if places:
            years = exposure.by_line(_place_ratios(exposure, terms, places))

    due = np.bincount(family, (years * _rates(exposure, terms, coefficients, months)).sum(axis=1))
    own, _ = spread.ratios(sums.families @ observed.sum(axis=1), due)
    return Hazard(exposure, terms, events, coefficients, covariance, own, anchors, places)


def _rates(
    exposure: Exposure, terms: Terms, coefficients: Array, months: Array, kept: Array | bool = True
) -> Array:
    age, time, design = terms.split(coefficients)
    rates = np.exp(np.minimum(terms.age @ age, 50))[exposure.ages(months)]
    rates *= np.exp(terms.time[months] @ time)
    rates *= np.exp(terms.design @ (design * kept))[exposure.family, None]
    return np.asarray(np.minimum(rates, MAX_RATE))


def _place_ratios(
    exposure: Exposure,
    terms: Terms,
    places: dict[str, tuple[Array, Array]],
    without: Collection[str] = (),
) -> Array:
    product = np.ones(len(exposure.line))
    for name, (ratios, _) in places.items():
        if name not in without:
            product *= ratios[terms.places[name]]
    return product


def _learn_variances(terms: Terms, coefficients: Array, freedom: Array) -> Array:
    """The prior counts as one coefficient more, so that a short history cannot set it to zero."""
    squares = np.bincount(terms.kinds, coefficients**2, len(terms.priors)) + terms.priors**2
    learned = squares / (np.bincount(terms.kinds, freedom, len(terms.priors)) + 1)
    return np.where(terms.learned, learned, terms.priors**2)


def _trust(observed: Array, expected: Array) -> Array:
    """Less weight for a family with a course of its own, lest its epidemic pass for a season."""
    starts = np.arange(0, observed.shape[1], HALF_YEAR)
    observed, expected = (np.add.reduceat(each, starts, axis=1) for each in (observed, expected))
    served = expected > 0
    ratio = observed / np.where(served, expected, 1)
    deviance = 2 * ((xlogy(observed, ratio) - observed + expected) * served).sum(axis=1)
    chance = stats.chi2.isf(0.01, np.arange(1, len(starts) + 1))
    return np.asarray(1 / np.maximum(deviance / chance[np.maximum(served.sum(axis=1) - 1, 0)], 1))


class _Sums:
    """Sums over a table of lines and months, in place of a design matrix too large to hold."""

    def __init__(self, exposure: Exposure, terms: Terms) -> None:
        self._terms, self._months = terms, exposure.months
        self._family = exposure.family
        self.families = summing(exposure.family)
        self._ages = exposure.ages(np.arange(self._months)).astype(np.int32)
        self._cells = (self._ages.astype(np.int64) * self._months + np.arange(self._months)).ravel()
        self._starts = self.families.indptr.astype(np.int32) * self._months
        ages, ahead = terms.age.shape[1], len(terms.time)
        future = np.arange(ages + self._months, ages + ahead)
        self._widening = np.delete(terms.widening, future, axis=0)

    def _by_age_and_month(self, counts: Array) -> Array:
        size = len(self._terms.age) * self._months
        return np.bincount(self._cells, counts.ravel(), size).reshape(-1, self._months)

    def by_term(self, counts: Array) -> Array:
        cells, terms = self._by_age_and_month(counts), self._terms
        by_design = terms.design.T @ (self.families @ counts.sum(axis=1))
        sums = np.concatenate([cells.sum(axis=1) @ terms.age, cells.sum(axis=0), by_design])
        return np.asarray(sums @ self._widening)

    def information(self, expected: Array, doubt: Array) -> tuple[Array, Array]:
        """Fisher's information on the coefficients, less what the families' ratios absorb.

        `doubt` is the variance of each family's log ratio.
        """
        age, design = self._terms.age, self._terms.design
        cells, by_month = self._by_age_and_month(expected), self.families @ expected
        totals = by_month.sum(axis=1)
        by_age = sparse.csr_array(
            (expected.ravel(), self._ages.ravel(), self._starts), (len(totals), len(age))
        )
        sums = np.hstack([by_age @ age, by_month])
        doubt = np.minimum(doubt, 1 / (totals + 0.3))
        anchors = sums * doubt[:, None]
        crossed = age.T @ cells
        shared = np.block(
            [[(age.T * cells.sum(axis=1)) @ age, crossed], [crossed.T, np.diag(cells.sum(axis=0))]]
        )
        left = design.multiply((1 - totals * doubt)[:, None]).T.tocsr()
        mixed, own = left @ sums, (left @ design.multiply(totals[:, None])).toarray()
        whole = np.block([[shared - sums.T @ anchors, mixed.T], [mixed, own]])
        anchors = np.column_stack([anchors, totals * doubt]).astype(np.float32)
        return self._widening.T @ whole @ self._widening, anchors

    def reach(self, step: Array, years: Array) -> float:
        """The most that a step changes the log hazard of any meter on record."""
        age, time, design = self._terms.split(step)
        served = self._by_age_and_month(years) > 0
        change = (self._terms.age @ age)[:, None] + self._terms.time[: self._months] @ time
        by_design = np.abs(self._terms.design @ design).max()
        return float(np.abs(change[served]).max(initial=0) + by_design)
