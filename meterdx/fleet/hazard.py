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
from scipy import linalg

from meterdx.fleet.exposure import Events, Exposure
from meterdx.fleet.grouping import summing, table
from meterdx.fleet.spread import Spread, steadiness
from meterdx.fleet.sums import Sums
from meterdx.fleet.terms import Terms
from meterdx.scoring.probability import Array

# Newton's steps in each round. Between rounds, the places' ratios and the families' weights change.
ROUNDS = (5, 3, 2, 2)
# The most that one step may change any log hazard.
MAX_STEP = 1.5
# Even a planned replacement takes a few days.
MAX_RATE = 100.0
MAX_VARIANCE = 100.0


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
        return design @ effects, own - 2 * design @ (
            covariance @ usual
        ) + usual @ covariance @ usual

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


def fit(exposure: Exposure, terms: Terms, sums: Sums, events: Events) -> Hazard:
    family, months = exposure.family, np.arange(exposure.months)
    shape = (len(family), exposure.months)
    observed = table(exposure.line[events.cohort], events.month, events.count, shape)
    places = {
        name: (np.ones(c.max() + 1), np.zeros(c.max() + 1)) for name, c in terms.places.items()
    }
    spreads = dict.fromkeys(places, Spread())
    # A meter that fails on its first day, or after its removal, would have an endless rate.
    least = 2 * observed / MAX_RATE
    years = np.maximum(exposure.by_line(np.ones(len(exposure.line))), least)
    coefficients, variances = np.zeros(len(terms.kinds)), terms.priors**2
    coefficients[0] = np.log((observed.sum() + 0.5) / (years.sum() + 1e-3))
    spread, trust, served = Spread(), np.ones((len(family), 1)), sums.served(years)

    for number, steps in enumerate(ROUNDS, start=1):
        counts = observed * trust
        totals, seen = np.bincount(family, counts.sum(axis=1)), sums.by_term(counts)
        for _ in range(steps):
            expected = years * trust * _rates(exposure, terms, coefficients, months)
            due = np.bincount(family, expected.sum(axis=1))
            spread = spread.refit(totals, due)
            own, doubt = spread.ratios(totals, due)
            expected *= own[family, None]
            fitted, information, anchors = sums.information(expected, doubt)
            precision = 1 / variances[terms.kinds]
            factor = linalg.cho_factor(information + np.diag(precision))
            covariance = linalg.cho_solve(factor, np.eye(len(precision)))
            step = covariance @ (seen - fitted - precision * coefficients)
            coefficients = coefficients + step / max(1, sums.reach(step, served) / MAX_STEP)
            variances = _learn_variances(terms, coefficients, 1 - np.diag(covariance) * precision)
        if number == len(ROUNDS):
            break
        rates = _rates(exposure, terms, coefficients, months)
        due = np.bincount(family, (years * rates).sum(axis=1))
        rates *= spread.ratios(sums.families @ observed.sum(axis=1), due)[0][family, None]
        trust = steadiness(sums.families @ observed, sums.families @ (years * rates))[family, None]
        base = exposure.by_cohort(rates) if places else np.zeros(0)
        for name, codes in terms.places.items():
            due = np.bincount(codes, base * _place_ratios(exposure, terms, places, [name]))
            totals = np.bincount(codes[events.cohort], events.count, len(due))
            spreads[name] = spreads[name].refit(totals, due)
            ratios, doubt = spreads[name].ratios(totals, due)
            places[name] = (ratios, doubt)
        if places:
            years = np.maximum(exposure.by_line(_place_ratios(exposure, terms, places)), least)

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
    return np.where(terms.learned, np.minimum(learned, MAX_VARIANCE), terms.priors**2)
