"""When a fault type became known, for exports that don't say.

The clock is the newest fault date so far. Unlike the wall's, it reads the same when a year of
daily files is replayed in an afternoon.
"""

from datetime import date, timedelta

import polars as pl

from meterdx.schema import FAULT_DATE, FAULT_TYPE

# After a longer gap, the day of an export says too little about the day of a label.
LONGEST_GAP = timedelta(days=35)
# Late results are a trickle. Old faults that swell the history by this share are an archive.
ARCHIVE_SHARE, FEWEST_ARCHIVED = 0.05, 50


def advance(clock: date | None, dates: pl.Series) -> date | None:
    """The clock after an export. A stray date far ahead of the rest is a slip, and is left out."""
    days = dates.drop_nulls().to_frame("day")
    if days.is_empty():
        return clock
    bulk = days.select(pl.col("day").top_k(days.height // 100 + 2).min()).item()
    horizon = max(bulk, clock or bulk) + LONGEST_GAP
    newest: date = days.filter(pl.col("day") <= horizon).max().item()
    return max(newest, clock or newest)


def day_of_arrival(before: date | None, after: date | None) -> date | None:
    """The day on which an export's labels became known, if its arrival tells."""
    return after if before and after and after - before <= LONGEST_GAP else None


def is_archive(added: pl.DataFrame, clock: date, held: int) -> bool:
    """Whether the records that an export adds were confirmed long before it came."""
    dates = added.drop_nulls(FAULT_DATE)
    old = dates.filter(pl.col(FAULT_DATE) < clock - LONGEST_GAP)
    swells = old[FAULT_TYPE].count() >= max(FEWEST_ARCHIVED, ARCHIVE_SHARE * held)
    return swells or old.height == dates.height > 1
