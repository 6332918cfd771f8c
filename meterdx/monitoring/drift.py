"""What has changed in the newest records: attributes, the mix of faults, and new categories."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import cast

import numpy as np
import polars as pl
from scipy.special import ndtr

from meterdx import schema
from meterdx.delays import Delays
from meterdx.monitoring.findings import Drift, NewValues, Shift
from meterdx.scoring.probability import FLOOR, Array

RECENT_DAYS = 30
# A slow type shows only in a period that reaches back over its delay, up to this many days.
MAX_REACH = 120
YEAR = timedelta(days=365)
MIN_ROWS = 200
# The chance that a steady fleet gets any alert of one kind on a given day.
FALSE_ALARM = 0.002
# The comparison with a year ago only has to rule out the season.
NOT_THE_SEASON = 0.01
# A share must move by this many points, or else change threefold and by a third of them.
MIN_CHANGE = 0.08
NAMES_SHOWN = 10
FAULT_DATE, VALUE = pl.col(schema.FAULT_DATE), "value"


@dataclass(frozen=True)
class _Change:
    """Each value's shares, and the standard errors by which the counts exceed the expected."""

    before: Array
    now: Array
    errors: Array

    def beyond(self, chance: float) -> Array:
        """1 where a share has clearly risen, -1 where it has fallen, and otherwise 0."""
        change = self.now - self.before
        threefold = np.maximum(self.now, self.before) >= 3 * np.minimum(self.now, self.before)
        large = np.abs(change) >= np.where(threefold, MIN_CHANGE / 3, MIN_CHANGE)
        unlikely = 2 * ndtr(-self.errors * np.sign(change)) < chance
        return np.asarray(np.sign(change) * (large & unlikely))


def find_drift(records: pl.DataFrame, kinds: schema.Kinds, delays: Delays | None = None) -> Drift:
    """Compare the last 30 days with the year before, and with the same season a year ago.

    `delays` covers every fault type in the records.
    """
    days = records[schema.FAULT_DATE].sort()
    last = cast(date, days.max())
    start = min(last - timedelta(days=RECENT_DAYS - 1), days[max(len(days) - MIN_ROWS, 0)])
    recent, year, season = _periods(records, start, last)
    if year.height < MIN_ROWS:
        return Drift(start, recent.height, compared=False)

    # New batches come and old ones go in any fleet.
    columns = {n: pl.col(n).fill_null("(blank)") for n in kinds.categorical if n != "batch"}
    for name in kinds.numeric:
        if (median := year[name].median()) is not None:
            sides = {True: f"above {median!s}", False: f"up to {median!s}"}
            columns[name] = (pl.col(name) > median).replace_strict(sides, default="(blank)")
    chance = FALSE_ALARM / (len(columns) + 1)
    if delays and not recent[schema.FAULT_TYPE].has_nulls():
        year, season = (_as_if_recent(each, recent, delays) for each in (year, season))
    shifts = []
    for name, value in columns.items():
        shifts += _shifts(name, value, (recent, year, season), start, chance)

    reach = min(max(delays.median_days().values()), MAX_REACH) if delays else 0
    starts = [start, start - timedelta(days=reach)] if reach > RECENT_DAYS / 2 else [start]
    by_type: dict[str, Shift] = {}
    for since in starts:
        periods, label = _periods(records, since, last), pl.col(schema.FAULT_TYPE)
        for shift in _shifts(
            schema.FAULT_TYPE, label, periods, since, chance / len(starts), delays
        ):
            by_type.setdefault(shift.value, shift)

    new = {}
    for name in (*kinds.categorical, schema.FAULT_TYPE):
        known = records[name].filter(records[schema.FAULT_DATE] < start).unique()
        values = recent[name].filter(~recent[name].is_in(known.implode())).drop_nulls()
        if len(tally := values.alias(VALUE).value_counts().sort("count", VALUE)):
            new[name] = NewValues(len(tally), tally[VALUE].reverse().head(NAMES_SHOWN).to_list())
    return Drift(start, recent.height, True, [*shifts, *by_type.values()], new)


def _periods(records: pl.DataFrame, start: date, last: date) -> tuple[pl.DataFrame, ...]:
    """The records since `start`, those of the year before, and those of that season a year ago."""
    earlier = records.filter(
        FAULT_DATE.is_between(start - max(YEAR, 2 * (last - start)), start, "left")
    )
    season = earlier.filter(FAULT_DATE.is_between(start - YEAR, last - YEAR))
    return records.filter(start <= FAULT_DATE), earlier, season


def _as_if_recent(earlier: pl.DataFrame, recent: pl.DataFrame, delays: Delays) -> pl.DataFrame:
    """Exports without open faults lack the slow types' newest records, attributes and all.

    So earlier records are thinned to the part of each type that could have shown by now.
    """
    shown = delays.confirmed_by(np.unique(delays.ages(recent))).mean(axis=0)
    part = pl.col(schema.FAULT_TYPE).replace_strict(
        delays.fault_types, shown / max(shown.max(), FLOOR)
    )
    return earlier.filter(pl.int_range(pl.len()).shuffle(0) < part * pl.len())


def _shifts(
    column: str,
    value: pl.Expr,
    periods: tuple[pl.DataFrame, ...],
    since: date,
    chance: float,
    delays: Delays | None = None,
) -> list[Shift]:
    """The values whose recent share differs, in one direction, from every usable reference."""
    recent, *references = (each.select(FAULT_DATE, value.alias(VALUE)) for each in periods)
    references = [each for each in references if each[VALUE].count() >= MIN_ROWS / 2]
    if recent[VALUE].count() < MIN_ROWS / 4 or not references:
        return []
    found = pl.concat(each[VALUE] for each in (recent, *references)).drop_nulls().unique().sort()
    values = pl.Series(VALUE, delays.fault_types) if delays else found
    first, *others = (_compare(recent, each, values, delays) for each in references)
    moved = first.beyond(chance / len(found))
    for other in others:
        moved *= moved == other.beyond(NOT_THE_SEASON)
    return [
        Shift(column, values[int(at)], float(first.before[at]), float(first.now[at]), since)
        for at in sorted(np.flatnonzero(moved), key=lambda at: -abs(first.now - first.before)[at])
    ]


def _compare(
    recent: pl.DataFrame, reference: pl.DataFrame, values: pl.Series, delays: Delays | None
) -> _Change:
    """A null value is a fault that is still open."""
    counts, earlier = (
        values.to_frame()
        .join(each[VALUE].value_counts(), VALUE, "left", maintain_order="left")["count"]
        .fill_null(0)
        .to_numpy()
        for each in (recent, reference)
    )
    seen = now = counts / counts.sum()
    expected = before = earlier / earlier.sum()
    due = recent.height * earlier.sum() / reference.height
    if delays:
        ages = delays.ages(recent.drop_nulls())
        before = delays.real_mix(earlier, delays.ages(reference.drop_nulls()))
        now = delays.real_mix(counts, ages, usual=before)
        expected = delays.given_confirmed(before, ages).mean(axis=0)
        due = (delays.confirmed_by(delays.ages(recent)) @ before).sum()
    # Verdicts that are overdue could be of any type, so they get the benefit of the doubt.
    overdue = 1 - counts.sum() / max(due, counts.sum())
    doubted = np.clip(expected, seen * (1 - overdue), seen * (1 - overdue) + overdue)
    # On the arcsine scale a share's variance is the same whether it is small or large.
    distance = 2 * (np.arcsin(np.sqrt(doubted.clip(0, 1))) - np.arcsin(np.sqrt(expected)))
    return _Change(before, now, distance / np.sqrt(1 / counts.sum() + 1 / earlier.sum()))
