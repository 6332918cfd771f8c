"""The hazards of a fleet's fault types, as competing risks."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from meterdx.fleet.exposure import Exposure, tally
from meterdx.fleet.grouping import summing, table
from meterdx.fleet.hazard import Hazard, fit
from meterdx.fleet.observation import Observation
from meterdx.fleet.sums import Sums
from meterdx.fleet.terms import Terms, terms_of
from meterdx.scoring.probability import Array

# Fault types with fewer failures, or beyond the commonest, share one hazard.
MIN_FAILURES = 30
MAX_CAUSES = 12


@dataclass(frozen=True)
class FleetModel:
    seen: Observation
    exposure: Exposure
    terms: Terms
    sums: Sums
    hazards: tuple[Hazard, ...]
    # Each fault type's position in `hazards`.
    cause: Array

    @cached_property
    def removal(self) -> Hazard | None:
        """The hazard of leaving service for any reason, failure included."""
        if not len(self.exposure.removals.count):
            return None
        with threadpool_limits(1, "blas"):
            return fit(self.exposure, self.terms, self.sums, self.exposure.removals)

    def cause_name(self, cause: int) -> str | None:
        """None for several rare types together."""
        (types,) = np.nonzero(self.cause == cause)
        return self.seen.fault_types[types[0]] if len(types) == 1 else None

    def observed(self, hazard: Hazard, groups: Array) -> Array:
        """(groups, months). `groups` gives each cohort's."""
        events, shape = hazard.events, (groups.max() + 1, self.exposure.months)
        return table(groups[events.cohort], events.month, events.count, shape)

    def expected(
        self, hazard: Hazard, groups: Array, without: Collection[str] = (), *, own: bool = False
    ) -> Array:
        """(groups, months), from all that is known but the attributes `without`.

        With `own`, that includes each family's own ratio.
        """
        exposure = self.exposure
        rates = hazard.rates(np.arange(exposure.months), without) * exposure.lengths
        if own:
            rates *= hazard.own[exposure.family, None]
        changes = (
            summing(groups).multiply(hazard.place_ratios(without)) @ exposure.changes
        ).tocoo()
        line, month = np.divmod(changes.col, exposure.months)
        # Each change holds from its month on, so it meets the rest of its line's rates.
        _, first, pair = np.unique(changes.row.astype(np.int64) * len(rates) + line, True, True)
        held = table(pair, month, changes.data, (len(first), exposure.months))
        held = np.cumsum(held, axis=1, out=held)
        held[held < 1e-7] = 0
        held *= rates[line[first]]
        expected = np.zeros((groups.max() + 1, exposure.months))
        if len(first):
            totals = summing(changes.row[first]) @ held
            expected[: len(totals)] = totals
        return expected


def fit_fleet(seen: Observation, by: Sequence[str] = ()) -> FleetModel:
    exposure = tally(seen, by)
    terms = terms_of(exposure)
    sums = Sums(exposure, terms)
    counts = seen.shares.sum(axis=0)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    cause = np.minimum(ranks, min((counts >= MIN_FAILURES).sum(), MAX_CAUSES - 1))
    shares = (seen.shares @ summing(cause).T).tocsc()
    # The matrices are small, and idle threads would spin against each other.
    with threadpool_limits(1, "blas"):
        hazards = tuple(
            fit(exposure, terms, sums, exposure.failures(shares[:, [each]].toarray()[:, 0]))
            for each in range(shares.shape[1])
        )
    return FleetModel(seen, exposure, terms, sums, hazards, cause)
