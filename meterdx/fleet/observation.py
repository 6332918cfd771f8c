"""A fleet as it was known on one date: its meters' spells of service, and their failures."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl
from scipy import sparse

from meterdx.errors import InputError
from meterdx.exports import is_not_a_fault
from meterdx.exports.assets import identity
from meterdx.exports.files import refusing
from meterdx.fleet.open_faults import RECORD, Diagnose, share_out
from meterdx.fleet.window import Gap, gaps, meter_days, recorded_days
from meterdx.register.concerned import commissioning_quarter
from meterdx.register.matching import FAMILY_COLUMNS, ROW, Match, match_faults, refuse_stranger
from meterdx.register.reading import IDENTITY, attributes_of
from meterdx.schema import (
    ASSET,
    CONFIRMED_DATE,
    FAULT_DATE,
    FAULT_TYPE,
    METERS,
    OPERATION_DATE,
    REMOVAL_DATE,
)
from meterdx.scoring.probability import Array
from meterdx.settings import Settings

EPOCH = date(1970, 1, 1)
NEVER = (date.max - EPOCH).days
# An attribute cannot explain failures if it is blank this much more often in them.
BLANKER = 0.2


@dataclass(frozen=True)
class Records:
    """All that is known of a fleet. A fault's `_row` is its row of `spells`, if it has one."""

    spells: pl.DataFrame
    faults: pl.DataFrame
    match: Match
    # The attributes that both meters and faults have.
    attributes: tuple[str, ...]


@dataclass(frozen=True)
class Observation:
    """Faults were recorded from the day `first` to the day `last`, counted from 1970."""

    as_of: date
    first: int
    last: int
    gaps: list[Gap]
    # Faults dated before `first`, which are left out.
    strays: int
    spells: pl.DataFrame
    faults: pl.DataFrame
    attributes: tuple[str, ...]
    fault_types: tuple[str, ...]
    # (faults, fault types). A row adds up to less than 1 if it may prove to be no fault.
    shares: sparse.csr_array

    @property
    def failures(self) -> Array:
        return np.asarray(self.shares.sum(axis=1))


def days(dates: pl.Series) -> Array:
    """Days since 1970. A blank is later than any date."""
    return dates.to_physical().fill_null(NEVER).to_numpy()


def day(number: int) -> date:
    return EPOCH + timedelta(days=int(number))


def combine(records: pl.DataFrame, meters: pl.DataFrame) -> Records:
    """Complete the register with the failed meters that it doesn't list."""
    faults, match = match_faults(records.with_row_index(RECORD), meters)
    with refusing("the register"):
        refuse_stranger(match, records, meters)
    attributes = tuple(name for name in attributes_of(meters) if _shared(name, faults, meters))
    unlisted = _unlisted(faults, meters)
    columns = [*attributes, OPERATION_DATE, REMOVAL_DATE, METERS]
    spells = _date_the_undated(meters.select(columns), meters, attributes)
    faults = _date_the_undated(faults, meters, attributes)
    if not meters[IDENTITY].count():
        faults = _date_as_cohorts(faults, spells, attributes)
    faults = faults.with_columns(
        pl.min_horizontal(OPERATION_DATE, FAULT_DATE),
        pl.when(unlisted).then(unlisted.cum_sum() + meters.height - 1).otherwise(ROW).alias(ROW),
    )
    failed = faults.filter(unlisted).with_columns(
        pl.col(FAULT_DATE).alias(REMOVAL_DATE), pl.lit(1, pl.UInt32).alias(METERS)
    )
    spells = _end_fatal_faults(pl.concat([spells, failed.select(columns)]), faults)
    if "batch" not in attributes:
        quarter = commissioning_quarter().cast(pl.Categorical)
        spells, faults = spells.with_columns(quarter), faults.with_columns(quarter)
    return Records(spells, faults, match, attributes)


def _shared(name: str, faults: pl.DataFrame, meters: pl.DataFrame) -> bool:
    count = meters[METERS].cast(pl.Int64)
    blank = int(count.filter(meters[name].is_null()).sum()) / max(int(count.sum()), 1)
    return blank < 1 and faults[name].null_count() <= (blank + BLANKER) * faults.height


def _unlisted(faults: pl.DataFrame, meters: pl.DataFrame) -> pl.Series:
    """The faults whose meters the register leaves out. Without a number, its removals tell."""
    removals = meters.select(REMOVAL_DATE, METERS).drop_nulls()
    earlier = (faults[FAULT_DATE] < removals[REMOVAL_DATE].min()) if removals.height else True
    uncounted = pl.Series([False]).new_from_index(0, faults.height) | earlier
    if removals[METERS].sum() * 2 < (~uncounted).sum():
        uncounted |= True
    if meters[IDENTITY].count():
        uncounted |= identity(faults[ASSET]).is_not_null()
    return faults[ROW].is_null() & uncounted


def _date_the_undated(
    rows: pl.DataFrame, meters: pl.DataFrame, attributes: tuple[str, ...]
) -> pl.DataFrame:
    if not rows[OPERATION_DATE].has_nulls():
        return rows
    usual = pl.col(OPERATION_DATE).to_physical().median().cast(pl.Int32).cast(pl.Date)
    guess = pl.lit(meters.select(usual).item())
    if family := [name for name in FAMILY_COLUMNS if name in attributes]:
        known = meters.group_by(family).agg(_usual=usual)
        found = rows.select(family).join(known, on=family, how="left", maintain_order="left")
        guess = pl.coalesce(found["_usual"], guess)
    if REMOVAL_DATE in rows:
        guess = pl.min_horizontal(guess, REMOVAL_DATE)
    return rows.with_columns(pl.col(OPERATION_DATE).fill_null(guess))


def _date_as_cohorts(
    faults: pl.DataFrame, spells: pl.DataFrame, attributes: tuple[str, ...]
) -> pl.DataFrame:
    """Where cohorts are dated by the month or the year, their failed meters must be too."""
    if faults[OPERATION_DATE].is_in(spells[OPERATION_DATE].implode()).sum() * 2 > faults.height:
        return faults
    family = [name for name in FAMILY_COLUMNS if name in attributes]
    cohorts = spells.select(*family, OPERATION_DATE, _cohort=OPERATION_DATE).sort(OPERATION_DATE)
    found = faults.sort(OPERATION_DATE).join_asof(
        cohorts, on=OPERATION_DATE, by=family or None, tolerance="366d", check_sortedness=False
    )
    dated = pl.coalesce("_cohort", OPERATION_DATE).alias(OPERATION_DATE)
    return found.with_columns(dated).drop("_cohort").sort(RECORD)


def _end_fatal_faults(spells: pl.DataFrame, faults: pl.DataFrame) -> pl.DataFrame:
    """Failed meters that are listed in service were repaired, unless they never fail again."""
    listed = faults.select(ROW, FAULT_DATE).drop_nulls()
    listed = listed.filter(spells[REMOVAL_DATE].gather(listed[ROW]).is_null())
    ends = listed.group_by(ROW).agg(pl.max(FAULT_DATE))
    first, last = days(faults[FAULT_DATE]).min(), days(faults[FAULT_DATE]).max()
    served = meter_days(_spans(spells), first, last).sum()
    repeats_due = faults.height / max(served, 1) * (last - days(listed[FAULT_DATE])).sum()
    if repeats_due < 10 or listed.height - ends.height > repeats_due / 5:
        return spells
    return spells.with_columns(spells[REMOVAL_DATE].clone().scatter(ends[ROW], ends[FAULT_DATE]))


def _spans(spells: pl.DataFrame) -> tuple[Array, Array, Array]:
    return days(spells[OPERATION_DATE]), days(spells[REMOVAL_DATE]), spells[METERS].to_numpy()


def observe(
    known: Records, settings: Settings, as_of: date | None = None, diagnose: Diagnose | None = None
) -> Observation:
    """The fleet at the end of `as_of`, by default the day of the newest fault."""
    faults = known.faults
    if as_of and CONFIRMED_DATE in faults:
        unconfirmed = pl.col(CONFIRMED_DATE) > as_of
        faults = faults.with_columns(
            pl.when(unconfirmed).then(None).otherwise(FAULT_TYPE).alias(FAULT_TYPE)
        )
    as_of = as_of or day(days(faults[FAULT_DATE]).max())
    faults = faults.filter(pl.col(FAULT_DATE) <= as_of)
    if faults.is_empty():
        oldest = day(days(known.faults[FAULT_DATE]).min())
        raise InputError(f"No fault was known by {as_of}. The first is of {oldest}.")
    # Rows stay in place for `_row`, so a meter that was installed later counts as none.
    spells = known.spells.with_columns(
        pl.when(pl.col(OPERATION_DATE) <= as_of).then(METERS).otherwise(0),
        pl.when(pl.col(REMOVAL_DATE) <= as_of).then(REMOVAL_DATE),
    )
    first, last = recorded_days(days(faults[FAULT_DATE]), _spans(spells), (as_of - EPOCH).days)
    if start := settings.fleet.records_start:
        first = (start - EPOCH).days
    strays = int((faults[FAULT_DATE] < day(first)).sum())
    faults = faults.filter(pl.col(FAULT_DATE) >= day(first))
    if faults.is_empty() or not spells[METERS].max():
        raise InputError(
            f"No meter was in service and no fault known from {day(first)} to {as_of}."
        )
    names, shares = share_out(faults, diagnose)
    real = ~is_not_a_fault(names, settings.fault_types)
    shares = shares[:, np.flatnonzero(real)]
    failed = shares.sum(axis=1) > 0
    if not failed.any():
        raise InputError("Every fault is of a type under fault_types.not_a_fault.")
    return Observation(
        as_of=as_of,
        first=first,
        last=last,
        gaps=gaps(days(faults[FAULT_DATE])),
        strays=strays,
        spells=spells,
        faults=faults.filter(failed),
        attributes=known.attributes,
        fault_types=tuple(names.filter(real)),
        shares=shares[failed],
    )
