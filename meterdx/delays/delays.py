"""The laboratory's delays by fault type, as they are stored with a champion."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.delays.estimation import estimate, types_differ
from meterdx.delays.waits import WINDOW_DAYS, Waits, waits_of
from meterdx.scoring.probability import FLOOR, Array

# The ages at which curves are kept: every day at first, then 4% apart.
KEPT_DAYS = np.unique(np.geomspace(1, WINDOW_DAYS + 1, 170).round().astype(int)) - 1
# Types whose curves are never this far apart have the same delays for any purpose.
MIN_GAP = 0.1
# However regular the laboratory, a few faults of any type are overlooked.
MIN_NEVER = 0.001
# And a few of any type are confirmed at once.
MIN_CONFIRMED = 0.001
MIX_ROUNDS, LENT = 20, 0.1


@dataclass(frozen=True)
class Delays:
    fault_types: list[str]
    as_of: date  # the records know of confirmations up to this day
    days: list[int]
    # (fault types, days): the chance of being confirmed by then. It never reaches 1.
    confirmed: list[list[float]]

    @classmethod
    def fit(cls, records: pl.DataFrame, fault_types: Sequence[str]) -> Self | None:
        """Learn from all records, open ones included. None if there is nothing to correct for."""
        waits = waits_of(records, list(fault_types))
        if waits is None or not types_differ(waits):
            return None
        delays = cls._of(waits, fault_types)
        return delays if np.ptp(delays.confirmed, axis=0).max() >= MIN_GAP else None

    @classmethod
    def measure(cls, records: pl.DataFrame, fault_types: Sequence[str]) -> Self | None:
        """As `fit`, whether or not the types differ. None only if nothing is known."""
        waits = waits_of(records, list(fault_types))
        return None if waits is None else cls._of(waits, fault_types)

    @classmethod
    def _of(cls, waits: Waits, fault_types: Sequence[str]) -> Self:
        curves, never = estimate(waits, waits.types, len(fault_types) + 1)
        confirmed = ((1 - max(never, MIN_NEVER)) * curves[:-1, KEPT_DAYS]).round(5)
        kept = 1 + (confirmed != confirmed[:, -1:]).any(axis=0).sum()
        days = KEPT_DAYS[:kept].tolist()
        return cls(list(fault_types), waits.as_of, days, confirmed[:, :kept].tolist())

    def ages(self, records: pl.DataFrame) -> Array:
        """The days from each fault to `as_of`; NaN without a fault date."""
        age = (self.as_of - pl.col(schema.FAULT_DATE)).dt.total_days()
        return records.select(age.cast(pl.Float64)).to_series().to_numpy()

    def confirmed_by(self, days: Array) -> Array:
        """(rows, fault types). It is 0 where `days` is negative or NaN."""
        days = np.nan_to_num(np.asarray(days, float), nan=-1)
        return np.column_stack([np.interp(days, self.days, own, left=0) for own in self.confirmed])

    def given_open(self, probabilities: Array, days: Array) -> Array:
        """Update the probabilities of faults that are still open `days` after they happened.

        Beyond every known delay a fault has been overlooked, which says nothing about its type.
        """
        chances = probabilities * (1 - self.confirmed_by(days))
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def given_confirmed(self, probabilities: Array, days: Array) -> Array:
        """Update the probabilities of faults that were confirmed within `days`."""
        chances = probabilities * np.maximum(self.confirmed_by(days), MIN_CONFIRMED)
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def real_mix(self, counts: Array, days: Array, usual: Array | None = None) -> Array:
        """The mix of all faults, from each type's count among confirmed ones of the ages `days`.

        A type that has had no time to show keeps its `usual` share.
        """
        ages, rows = np.unique(days, return_counts=True)
        chances = np.maximum(self.confirmed_by(ages), MIN_CONFIRMED)
        rows = rows * counts.sum() / rows.sum()
        mix = (counts + FLOOR) / counts.sum()
        for _ in range(MIX_ROUNDS):
            # The faults that there were, times the chance that one of each type would have shown.
            exposure = (rows / (chances @ mix)) @ chances
            # Where nothing could show, the usual share counts as a tenth of the faults.
            lent = LENT * (exposure.max() - exposure)
            mix = (counts + lent * (mix if usual is None else usual) + FLOOR) / (exposure + lent)
            mix /= mix.sum()
        return np.asarray(mix)

    def median_days(self) -> dict[str, int]:
        """For each type, the days within which half of its verdicts come."""
        halfway = [np.searchsorted(own, own[-1] / 2) for own in self.confirmed]
        return {name: self.days[at] for name, at in zip(self.fault_types, halfway, strict=True)}
