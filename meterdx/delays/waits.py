"""What the records say about how long each fault waited for its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.scoring.probability import Array

# Only faults this recent count, and the newer the more, since a laboratory's pace changes.
WINDOW_DAYS = 730
HALF_LIFE_DAYS = 180
# After the newest fault, a date this far beyond the one before it is taken for a slip of the pen.
STRAY_DAYS = 45
MIN_DATED = 10


@dataclass(frozen=True)
class Waits:
    """Confirmed faults, in groups that share all of the first four arrays. Times are in days."""

    types: Array
    ages: Array  # from the fault to `as_of`
    least: Array  # the wait was at least this long
    most: Array  # and at most this long
    counts: Array
    longest: int  # among faults whose confirmation has a date
    still_open: Array  # how many faults of each age are open
    as_of: date


def weight(ages: Array) -> Array:
    return np.asarray(0.5 ** (ages / HALF_LIFE_DAYS))


def waits_of(records: pl.DataFrame, fault_types: Sequence[str]) -> Waits | None:
    """None if too few confirmations have a date. Other types get the number after the last.

    Labels may come in weekly files, so a date only says "since the date before it".
    """
    if schema.CONFIRMED_DATE not in records.columns:
        return None
    fault, confirmed = pl.col(schema.FAULT_DATE), pl.col(schema.CONFIRMED_DATE)
    label = pl.col(schema.FAULT_TYPE)
    records = records.select(
        fault, label, pl.when(label.is_not_null() & (confirmed >= fault)).then(confirmed)
    ).drop_nulls(schema.FAULT_DATE)
    if records[schema.CONFIRMED_DATE].count() < MIN_DATED:
        return None
    dates = _dates_of_verdicts(records)
    today, day = dates[-1], fault.cast(pl.Int32)
    previous = confirmed.cast(pl.Int32).replace_strict(dates[1:], dates[:-1], default=None)
    # A verdict without a date came before the dates began, or failing that, by today.
    by = pl.when(day <= dates[0]).then(dates[0]).otherwise(today)
    by = pl.when(previous.is_null()).then(by).otherwise(confirmed.cast(pl.Int32))
    number = label.replace_strict(
        fault_types, range(len(fault_types)), default=len(fault_types), return_dtype=pl.Int64
    )
    recent = records.filter((today - day).is_between(0, WINDOW_DAYS))
    groups = (
        recent.drop_nulls(schema.FAULT_TYPE)
        .group_by(
            type=number,
            age=today - day,
            least=(previous + 1 - day).fill_null(0).clip(0),
            most=by - day,
            dated=previous.is_not_null(),
        )
        .len()
        .sort(pl.all())
    )
    dated = groups.filter("dated")
    if dated["len"].sum() < MIN_DATED:
        return None
    open_ages = recent.filter(label.is_null()).select(today - day).to_series().to_numpy()
    types, ages, least, most, _, counts = (column.to_numpy().astype(int) for column in groups)
    return Waits(
        types,
        ages,
        least,
        most,
        counts,
        int(dated["most"].to_numpy().max()),
        np.bincount(open_ages, minlength=WINDOW_DAYS + 1),
        date(1970, 1, 1) + timedelta(days=today),
    )


def _dates_of_verdicts(records: pl.DataFrame) -> list[int]:
    """The days on which verdicts came, after the day by which the undated ones had come."""
    faults = records[schema.FAULT_DATE].to_physical()
    dates = records[schema.CONFIRMED_DATE].drop_nulls().unique().sort().to_physical().to_numpy()
    stray = dates[1:] > np.maximum(dates[:-1], faults.to_numpy().max()) + STRAY_DAYS
    dates = dates[: 1 + (~stray).cumprod().sum()]
    undated = records[schema.FAULT_TYPE].is_not_null() & records[schema.CONFIRMED_DATE].is_null()
    # They had not all come before the newest of their faults, nor long before the first date.
    earliest = [*faults.filter(undated & (faults < dates[0])).top_k(1)]
    if len(dates) > 1:
        earliest.append(dates[0] - int(np.median(np.diff(dates))))
    return [int(max(earliest, default=faults.to_numpy().min() - 1)), *dates.tolist()]
