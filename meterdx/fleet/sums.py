"""Sums over a table of lines and months, in place of a design matrix too large to hold."""

import numpy as np
from scipy import sparse

from meterdx.fleet.exposure import Exposure
from meterdx.fleet.grouping import summing
from meterdx.fleet.terms import Terms
from meterdx.scoring.probability import Array


class Sums:
    def __init__(self, exposure: Exposure, terms: Terms) -> None:
        self._terms, self._months = terms, exposure.months
        self.families = summing(exposure.family)
        ages = exposure.ages(np.arange(self._months))
        self._cells = (ages * self._months + np.arange(self._months)).ravel()
        # Given a table as its data, this is (families, ages): cells of one age add up in a product.
        self._by_age = sparse.csr_array(
            (np.zeros(ages.size), ages.ravel(), self.families.indptr * self._months),
            (self.families.shape[0], len(terms.age)),
        )
        self._values = terms.design.T.tocsr()
        # (design values * design values, families): which families have both.
        values = np.arange(self._values.shape[0])
        self._pairs = self._values[values.repeat(len(values))].multiply(
            self._values[np.tile(values, len(values))]
        )
        future = terms.age.shape[1] + np.arange(self._months, len(terms.time))
        self._widening = np.delete(terms.widening, future, axis=0)

    def _by_age_and_month(self, counts: Array) -> Array:
        size = len(self._terms.age) * self._months
        return np.bincount(self._cells, counts.ravel(), size).reshape(-1, self._months)

    def _by_term(self, cells: Array, totals: Array) -> Array:
        parts = [cells.sum(axis=1) @ self._terms.age, cells.sum(axis=0), self._values @ totals]
        return np.asarray(np.concatenate(parts) @ self._widening)

    def by_term(self, counts: Array) -> Array:
        return self._by_term(self._by_age_and_month(counts), self.families @ counts.sum(axis=1))

    def information(self, expected: Array, doubt: Array) -> tuple[Array, Array, Array]:
        """The sums by term; Fisher's information, less what the families' ratios absorb; and how
        far each family's ratio moves against each age term, month and its design.

        `doubt` is the variance of each family's log ratio.
        """
        age = self._terms.age
        cells, by_month = self._by_age_and_month(expected), self.families @ expected
        totals = by_month.sum(axis=1)
        self._by_age.data = expected.ravel()
        sums = np.hstack([self._by_age @ age, by_month])
        # A family that may or may not be defective must not seem to absorb more than all.
        doubt = np.minimum(doubt, 1 / (totals + 0.3))
        anchors, left = sums * doubt[:, None], 1 - totals * doubt
        crossed = age.T @ cells
        shared = np.block(
            [[(age.T * cells.sum(axis=1)) @ age, crossed], [crossed.T, np.diag(cells.sum(axis=0))]]
        )
        mixed = self._values @ (sums * left[:, None])
        own = (self._pairs @ (totals * left)).reshape(len(mixed), len(mixed))
        whole = np.block([[shared - sums.T @ anchors, mixed.T], [mixed, own]])
        return (
            self._by_term(cells, totals),
            self._widening.T @ whole @ self._widening,
            np.column_stack([anchors, 1 - left]).astype(np.float32),
        )

    def served(self, years: Array) -> Array:
        """(ages, months): where any meter was on record."""
        return self._by_age_and_month(years) > 0

    def reach(self, step: Array, served: Array) -> float:
        """The most that a step changes the log hazard of any meter on record."""
        age, time, design = self._terms.split(step)
        change = (self._terms.age @ age)[:, None] + self._terms.time[: self._months] @ time
        by_design = np.abs(self._terms.design @ design).max()
        return float(np.abs(change[served]).max(initial=0) + by_design)
