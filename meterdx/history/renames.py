"""Fault types that seem to have been renamed: one stops just as another starts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from meterdx.schema import CONFIRMED_DATE, FAULT_DATE, FAULT_TYPE

DAY, PLACE = "_day", "_place"
# A type has stopped once this many more of it would have been expected. The same for a start.
MISSED = 12
# The two may overlap, or leave a gap, by this many of their records or this share of the fewer.
SEAM_RECORDS, SEAM_SHARE = 6, 0.1
STRAGGLERS = 0.02
# Their shares of all faults may differ by this factor, as where two types are merged into one.
UNLIKE = 3


@dataclass(frozen=True)
class Rename:
    old: str
    new: str
    day: date


@dataclass(frozen=True)
class Life:
    """A fault type's span, in places among all the confirmed records in order of time."""

    name: str
    records: int
    first: float
    last: float
    day: date

    @property
    def share(self) -> float:
        return min(self.records / max(self.last - self.first, 1), 1)


def likely_renames(records: pl.DataFrame, categories: Sequence[str]) -> list[Rename]:
    """A new name may apply from one fault date on, or from one day in the laboratory."""
    found: dict[str, tuple[float, Rename]] = {}
    for day in (pl.col(FAULT_DATE), pl.coalesce(CONFIRMED_DATE, FAULT_DATE)):
        lives = _lives(records.select(FAULT_TYPE, day.alias(DAY)).drop_nulls())
        total = sum(life.records for life in lives)
        stopped = [life for life in lives if _missed(life, total - life.last)]
        started = [life for life in lives if _missed(life, life.first)]
        pairs = [(old, new) for old in stopped for new in started if _follows(old, new)]
        if not pairs:
            continue
        mixes = _mixes(records, categories)
        for old, new in pairs:
            cost = abs(math.log(old.share / new.share)) + _distance(
                mixes[old.name], mixes[new.name]
            )
            if old.name not in found or cost < found[old.name][0]:
                found[old.name] = cost, Rename(old.name, new.name, new.day)
    return [found[name][1] for name in sorted(found)]


def _lives(labels: pl.DataFrame) -> list[Life]:
    days = labels.group_by(DAY).len().sort(DAY)
    middle = pl.col("len").cum_sum() - pl.col("len") / 2
    counts = labels.group_by(FAULT_TYPE, DAY).len()
    counts = counts.join(days.select(DAY, middle.alias(PLACE)), on=DAY).sort(DAY)
    reached = pl.col("len").cum_sum() / pl.sum("len")
    lives = counts.group_by(FAULT_TYPE).agg(
        records=pl.sum("len"),
        first=pl.col(PLACE).filter(reached > STRAGGLERS).first(),
        last=pl.col(PLACE).filter(reached >= 1 - STRAGGLERS).first(),
        day=pl.col(DAY).first(),
    )
    return [Life(*row) for row in lives.sort(FAULT_TYPE).rows()]


def _missed(life: Life, places: float) -> bool:
    return life.records >= MISSED and places * life.share >= MISSED + 2 * STRAGGLERS * life.records


def _follows(old: Life, new: Life) -> bool:
    trimmed = STRAGGLERS * (old.records / old.share + new.records / new.share)
    seam = abs(new.first - old.last - trimmed) * min(old.share, new.share)
    slack = max(SEAM_RECORDS, SEAM_SHARE * min(old.records, new.records))
    return (
        old.first < new.first
        and seam <= slack + STRAGGLERS * max(old.records, new.records) / 2
        and 1 / UNLIKE <= old.share / new.share <= UNLIKE
    )


Mix = dict[tuple[str, str | None], float]


def _mixes(records: pl.DataFrame, categories: Sequence[str]) -> dict[str, Mix]:
    """Each type's shares of each attribute's values, which tell apart several new names at once."""
    mixes: dict[str, Mix] = {name: {} for name in records[FAULT_TYPE].unique()}
    for column in categories:
        share = pl.col("_count") / pl.sum("_count").over(FAULT_TYPE)
        tally = records.group_by(FAULT_TYPE, column).len("_count").with_columns(share)
        for name, value, part in tally.rows():
            mixes[name][column, value] = part
    return mixes


def _distance(one: Mix, other: Mix) -> float:
    return sum(abs(one.get(key, 0) - other.get(key, 0)) for key in one.keys() | other.keys()) / 2
