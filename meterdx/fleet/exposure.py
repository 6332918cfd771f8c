"""Service and failures, tallied by cohort and month.

A cohort is the meters that share every attribute and entered service in the same month. A line is
a family's cohorts of one month. Months are counted back from the observation's date, so the newest
is always whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from meterdx.fleet.grouping import number
from meterdx.fleet.observation import Observation, day, days
from meterdx.register.concerned import COMMISSIONED
from meterdx.register.matching import FAMILY_COLUMNS
from meterdx.schema import FAULT_DATE, METERS, OPERATION_DATE, REMOVAL_DATE
from meterdx.scoring.probability import Array

YEAR = 365.25
MAX_MONTHS_AHEAD = 24
# An attribute with more values is tallied only when asked for: it would make each meter a cohort.
MAX_VALUES = 1_000
# Beyond this many lines times months, meters enter lines by the quarter or the year.
MAX_CELLS = 3_000_000
SPECIFICATION = "equipment_specification"
STARTED = "_started"


@dataclass(frozen=True)
class Events:
    """Failures or removals: each entry's cohort, month and count."""

    cohort: Array
    month: Array
    count: Array


@dataclass(frozen=True)
class Exposure:
    # The first day of each recorded month and of each month ahead, and the day after the last.
    edges: Array
    # Each month's years within the records, and the same less what gaps in the records took.
    spans: Array
    lengths: Array
    family_columns: tuple[str, ...]
    # Each cohort's attributes, line, and meters still in service.
    cohorts: pl.DataFrame
    line: Array
    in_service: Array
    # Each line's family, in rising order, and the month in which it entered service.
    family: Array
    started: Array
    # (cohorts, lines * months): the change in meters in service since the month before. A national
    # fleet has too many cohorts for a full table of months, but few of them change in any one.
    changes: sparse.csr_array
    # The cohort and month of each of the observation's faults.
    fault_cohort: Array
    fault_month: Array
    removals: Events

    @property
    def months(self) -> int:
        return len(self.lengths)

    @cached_property
    def cohort_family(self) -> Array:
        return np.asarray(self.family[self.line])

    def ages(self, months: Array) -> Array:
        """(lines, months): age in months."""
        return np.asarray(np.maximum(months - self.started[:, None], 0))

    def by_line(self, factors: Array) -> Array:
        """(lines, months): meter-years, each cohort's multiplied by its factor."""
        held = (factors @ self.changes).reshape(-1, self.months).cumsum(axis=1)
        return np.asarray(np.where(held > 1e-7, held, 0) * self.lengths)

    def by_cohort(self, rates: Array) -> Array:
        """Each cohort's expected count, at rates for each line and month."""
        return self._total(rates * self.lengths)

    def meter_years(self) -> Array:
        return self._total(np.tile(self.spans, (len(self.family), 1)))

    def _total(self, per_meter: Array) -> Array:
        remaining = per_meter[:, ::-1].cumsum(axis=1)[:, ::-1]
        return np.asarray(np.maximum(self.changes @ remaining.ravel(), 0))

    def failures(self, shares: Array) -> Events:
        some = shares > 0
        return Events(self.fault_cohort[some], self.fault_month[some], shares[some])


def tally(seen: Observation, by: Sequence[str] = ()) -> Exposure:
    """`by` names the attributes that results will be wanted by."""
    present = seen.spells[METERS] > 0
    spells = seen.spells if present.all() else seen.spells.filter(present)
    family_columns = _family_columns(seen.attributes)
    modelled = (name for name in seen.attributes if spells[name].n_unique() <= MAX_VALUES)
    columns = list(dict.fromkeys([*family_columns, *by, *modelled]))
    entered, left = days(spells[OPERATION_DATE]), days(spells[REMOVAL_DATE])
    grid = _month_starts(seen, min(entered.min(), days(seen.faults[OPERATION_DATE]).min()))
    skipped = int(np.searchsorted(grid, seen.first, side="right")) - 1
    edges, months = grid[skipped:], len(grid) - skipped - MAX_MONTHS_AHEAD - 1
    recorded = np.clip(edges[: months + 1], seen.first, seen.last + 1)
    unheard = np.zeros(months)
    for gap in seen.gaps:
        unheard += np.diff(np.clip(recorded, gap.first, gap.last + 1)) * (1 - gap.share)

    rows = pl.concat([each.select(*columns, OPERATION_DATE) for each in (spells, seen.faults)])
    started = np.searchsorted(grid, days(rows[OPERATION_DATE]), side="right") - 1 - skipped
    rows = rows.with_columns(pl.Series(STARTED, started.astype(np.int16))).drop(OPERATION_DATE)
    cohort, examples = number(rows, [*columns, STARTED])
    cohorts = rows[examples]
    line, family, started = _lines(cohorts, family_columns, months)
    cohort, fault_cohort = cohort[: spells.height], cohort[spells.height :]

    meters, gone = spells[METERS].to_numpy(), left <= seen.last
    removed = gone & (left >= seen.first)
    changes = _entries(cohort, entered, meters, line, recorded)
    changes -= _entries(cohort[gone], left[gone], meters[gone], line, recorded)
    staying = spells[REMOVAL_DATE].is_null().to_numpy()
    return Exposure(
        edges=edges,
        lengths=(np.diff(recorded) - unheard) / YEAR,
        spans=np.diff(recorded) / YEAR,
        family_columns=family_columns,
        cohorts=cohorts.drop(STARTED),
        line=line,
        in_service=np.bincount(cohort, meters * staying, len(line)),
        family=family,
        started=started,
        changes=changes,
        fault_cohort=fault_cohort,
        fault_month=np.searchsorted(edges, days(seen.faults[FAULT_DATE]), side="right") - 1,
        removals=Events(
            cohort[removed],
            np.searchsorted(edges, left[removed], side="right") - 1,
            meters[removed].astype(float),
        ),
    )


def _family_columns(attributes: tuple[str, ...]) -> tuple[str, ...]:
    """Without a batch column, a batch is a manufacturer, a specification and a quarter."""
    named = [name for name in FAMILY_COLUMNS if name in attributes]
    if "batch" in named:
        return tuple(named)
    return (*named, *([SPECIFICATION] if SPECIFICATION in attributes else []), COMMISSIONED)


def _month_starts(seen: Observation, oldest: int) -> Array:
    after = seen.as_of + timedelta(days=1)
    back = (after - day(min(oldest, seen.first))).days // 28 + 1
    offsets = pl.format("{}mo", pl.int_range(-back, MAX_MONTHS_AHEAD + 1))
    return days(pl.select(pl.lit(after).dt.offset_by(offsets)).to_series())


def _lines(
    cohorts: pl.DataFrame, family_columns: Sequence[str], months: int
) -> tuple[Array, Array, Array]:
    """Each cohort's line, and each line's family and month."""
    family, _ = number(cohorts, family_columns)
    started = cohorts[STARTED].to_numpy().astype(np.int64)
    for width in (1, 3, 6, 12):
        block = (started - started.min()) // width
        _, examples, line = np.unique(
            family.astype(np.int64) * (block.max() + 1) + block, True, True
        )
        if len(examples) * months <= MAX_CELLS:
            break
    middle = np.bincount(line, started) / np.bincount(line)
    return line.astype(np.int32), family[examples], middle.round().astype(np.int32)


def _entries(
    cohort: Array, on: Array, meters: Array, line: Array, recorded: Array
) -> sparse.csr_array:
    """Meters that come a third into a month add two thirds to it, and the rest to the next."""
    months = len(recorded) - 1
    on = np.maximum(on, recorded[0])
    month = (np.searchsorted(recorded, on, side="right") - 1).astype(np.int32)
    widths = np.diff(recorded, append=recorded[-1] + 1)
    later = (on - recorded[month]) / widths[month] * meters
    shape = (len(line), (int(line.max()) + 1) * months)

    def spread(counts: Array, month: Array) -> sparse.csr_array:
        some = (month < months) & (counts != 0)
        cells = line[cohort[some]] * months + month[some]
        return sparse.csr_array((counts[some], (cohort[some], cells)), shape)

    return spread(meters - later, month) + spread(later, month + 1)
