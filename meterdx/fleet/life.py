"""Life curves: the share of meters that each fault type has claimed by each age.

This is Aalen and Johansen's estimator for competing risks. A meter is at risk from the age at which
the records begin for it, until its first failure, its removal, or the records' end.
"""

import numpy as np

from meterdx.fleet.exposure import YEAR
from meterdx.fleet.grouping import summing
from meterdx.fleet.observation import Observation, days
from meterdx.fleet.results import LifeCurves
from meterdx.register.matching import ROW
from meterdx.schema import FAULT_DATE, METERS, OPERATION_DATE, REMOVAL_DATE

# With fewer meters at risk, one failure would throw the rest of the curve.
MIN_AT_RISK = 30
STEP_DAYS = 30


def life_curves(seen: Observation) -> LifeCurves:
    spells, faults = seen.spells, seen.faults
    started, meters = days(spells[OPERATION_DATE]), spells[METERS].to_numpy()
    ended = np.minimum(days(spells[REMOVAL_DATE]), seen.last)
    dated, rows = days(faults[FAULT_DATE]), faults[ROW].cast(int).fill_null(-1).to_numpy()
    # A repaired meter's later failures belong to rates, but its life ended with the first.
    order = np.argsort(dated, kind="stable")
    first = np.zeros(len(rows), bool)
    first[order[np.unique(rows[order], return_index=True)[1]]] = True
    single = (rows >= 0) & (meters[rows] == 1)
    ended[rows[first & single]] = dated[first & single]
    counted = first | ~single

    entered = np.maximum(seen.first - started, 0)
    lasted = ended - started
    served = (lasted >= entered) & (meters > 0)
    ages = (dated - days(faults[OPERATION_DATE]))[counted]
    size = int(max(lasted.max(), ages.max())) + 2
    at_risk = np.cumsum(
        np.bincount(entered[served], meters[served], size)
        - np.bincount(lasted[served] + 1, meters[served], size)
    )
    failures = np.zeros((size, len(seen.fault_types)))
    failures[: ages.max() + 1] = (summing(ages) @ seen.shares[counted]).toarray()

    enough = at_risk >= min(MIN_AT_RISK, max(at_risk.max(), 1))
    risk = np.maximum(at_risk, failures.sum(axis=1))
    hazards = failures * np.divide(enough, risk, out=np.zeros(size), where=enough)[:, None]
    surviving = np.cumprod(np.concatenate([[1], 1 - hazards.sum(axis=1)[:-1]]))
    failed = np.cumsum(surviving[:, None] * hazards, axis=0)
    shown = np.arange(enough.argmax(), size - enough[::-1].argmax(), STEP_DAYS)
    return LifeCurves(
        years=(shown / YEAR).round(4).tolist(),
        at_risk=at_risk[shown].round().astype(int).tolist(),
        failed=dict(zip(seen.fault_types, failed[shown].T.round(6).tolist(), strict=True)),
    )
