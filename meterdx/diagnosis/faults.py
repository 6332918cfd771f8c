"""Knowing a fault again: by its ticket where there is one, or else by its asset and date."""

import polars as pl

from meterdx.exports.assets import identity
from meterdx.schema import ASSET, FAULT_DATE, TICKET

# The identities of the asset number and the ticket number. Null if blank or damaged.
METER, CASE = "asset", "ticket"
KEYS = [METER, CASE, FAULT_DATE]
ASKED, HELD = "_asked", "_held"


def keys_of(rows: pl.DataFrame) -> pl.DataFrame:
    meter = identity(rows[ASSET])
    case = identity(rows[TICKET]) if TICKET in rows else meter.clear(rows.height)
    return pl.DataFrame({METER: meter, CASE: case, FAULT_DATE: rows[FAULT_DATE]})


def once_each(keyed: pl.DataFrame) -> pl.DataFrame:
    """The first row for each fault, and none for a fault that could never be known again."""
    ticketed, date = pl.col(CASE).is_not_null(), pl.col(FAULT_DATE)
    known = keyed.filter(ticketed | (pl.col(METER).is_not_null() & date.is_not_null()))
    return known.filter(pl.struct(METER, CASE, pl.when(~ticketed).then(date)).is_first_distinct())


def find(asked: pl.DataFrame, held: pl.DataFrame) -> pl.Series:
    """For each row of keys, its position in `held`. Null if none fits, or several fit alike."""
    left, right = asked[KEYS].with_row_index(ASKED), held[KEYS].with_row_index(HELD)
    ways = ([CASE], [METER, FAULT_DATE])
    pairs = pl.concat(left.join(right, on=on, coalesce=False) for on in ways)
    nowhere = pl.Series(dtype=pl.UInt32).clear(asked.height)
    if pairs.is_empty():
        return nowhere
    meter, case, day = (pl.col(key) == pl.col(f"{key}_right") for key in KEYS)
    likeness = 4 * case.fill_null(False) + 2 * meter.fill_null(False) + day.fill_null(False)
    # One work order may cover several meters, and one meter may have two tickets on a day.
    possible = pairs.filter((meter & case).fill_null(True))
    best = possible.filter(likeness == likeness.max().over(ASKED))[ASKED, HELD]
    best = best.unique().unique(ASKED, keep="none")
    return nowhere.scatter(best[ASKED], best[HELD])
