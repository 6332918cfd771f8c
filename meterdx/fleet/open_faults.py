"""Open faults are failures too. Each is shared out among the fault types."""

from collections.abc import Callable

import numpy as np
import polars as pl
from scipy import sparse

from meterdx.delays.delays import Delays
from meterdx.diagnosis.predictor import Predictor
from meterdx.fleet.grouping import number, summing
from meterdx.register.matching import FAMILY_COLUMNS
from meterdx.runs.releases import Releases
from meterdx.schema import FAULT_DATE, FAULT_TYPE
from meterdx.scoring.probability import Array
from meterdx.workspace import Workspace

# A fault's row among the records.
RECORD = "_record"
# Rows of the records in; a column of probabilities for each fault type out.
Diagnose = Callable[[pl.Series], pl.DataFrame]
# The one type of a fleet in which no fault is confirmed yet.
UNKNOWN = "unknown"
# A family's own mix counts as much as the fleet's once it has this many confirmed faults.
BORROWED = 20
MONTH = 30


def by_champion(workspace: Workspace, records: pl.DataFrame) -> Diagnose | None:
    """None without a champion that can read these records."""
    releases = Releases.load(workspace)
    if not releases.champion or not records[FAULT_TYPE].has_nulls():
        return None
    predictor = Predictor(releases.run())
    if not {*predictor.card.columns} <= {*records.columns}:
        return None

    def diagnose(rows: pl.Series) -> pl.DataFrame:
        chances = predictor.probabilities(records[rows])
        if delays := Delays.fit(records, predictor.fault_types):
            chances = delays.given_open(chances, delays.ages(records[rows]))
        return pl.DataFrame(chances, schema=predictor.fault_types, orient="row")

    return diagnose


def share_out(
    faults: pl.DataFrame, diagnose: Diagnose | None
) -> tuple[pl.Series, sparse.csr_array]:
    """The fault types, and each fault's share of each."""
    types = (
        faults[FAULT_TYPE] if faults[FAULT_TYPE].count() else faults[FAULT_TYPE].fill_null(UNKNOWN)
    )
    names = types.unique().drop_nulls().sort()
    codes = types.cast(pl.Enum(names)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    known, pending = np.flatnonzero(codes >= 0), np.flatnonzero(codes < 0)
    shape = (len(codes), len(names))
    shares = sparse.csr_array((np.ones(len(known)), (known, codes[known])), shape)
    if not len(pending):
        return names, shares
    chances = _from_the_mix(faults, shares, pending)
    if diagnose:
        given = diagnose(faults[RECORD].gather(pending))
        learned = names.is_in(given.columns).to_numpy()
        # Types that were too rare for the champion to learn keep their share.
        rest = chances[:, learned].sum(axis=1, keepdims=True)
        if learned.any():
            told = np.column_stack([given[name] for name in names.filter(learned)])
            told = told / told.sum(axis=1, keepdims=True) * rest
            chances[:, learned] = np.where(np.isfinite(told), told, chances[:, learned])
    rows, columns = np.repeat(pending, len(names)), np.tile(np.arange(len(names)), len(pending))
    return names, shares + sparse.csr_array((chances.ravel(), (rows, columns)), shape)


def _from_the_mix(faults: pl.DataFrame, confirmed: sparse.csr_array, pending: Array) -> Array:
    """Its family's mix of faults, leaning to the types that its month's confirmed faults lack.

    A laboratory confirms some types more slowly, so those are commoner among open faults.
    """
    family, _ = number(faults, [name for name in FAMILY_COLUMNS if name in faults])
    dated = faults[FAULT_DATE].to_physical().to_numpy()
    month = (dated.max() - dated) // MONTH

    by_month, totals = (summing(month) @ confirmed).toarray(), np.bincount(month)
    settled = (by_month.sum(axis=1) >= 0.9 * totals)[month]
    own = (summing(family).multiply(settled | (settled.mean() <= 0.5)) @ confirmed).toarray()
    mix = (own.sum(axis=0) + 0.5) / (own.sum(axis=0) + 0.5).sum()
    own = (own + BORROWED * mix) / (own.sum(axis=1, keepdims=True) + BORROWED)
    due = totals[:, None] * mix
    # Seasons and chance move a month's mix too, so a lack that they explain changes little.
    noise = (0.05 * totals + np.sqrt(totals))[:, None] * mix
    lacking = np.maximum(due - by_month, 0) + noise
    chances = own[family[pending]] * (lacking / mix)[month[pending]]
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))
