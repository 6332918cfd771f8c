"""Knowing a fault again: by its ticket where there is one, or else by its asset and date."""

import polars as pl

from meterdx.exports.assets import identity
from meterdx.schema import ASSET, FAULT_DATE, TICKET

# The identities of the asset number and the ticket number. Null if blank or damaged.
METER, CASE = "asset", "ticket"
KEYS = (METER, CASE, FAULT_DATE)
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
    left = asked.lazy().select(KEYS).with_row_index(ASKED)
    right = held.lazy().select(KEYS).with_row_index(HELD)

    def agree(key: str) -> pl.Expr:
        return pl.col(key) == pl.col(f"{key}_right")

    # One work order may cover several meters, and one meter may have two tickets on a day.
    ways = [
        left.join(right, on=on, coalesce=False).filter(agree(other).fill_null(True))
        for on, other in (([CASE], METER), ([METER, FAULT_DATE], CASE))
    ]
    likeness = sum(
        agree(key).fill_null(False) * weight for key, weight in zip(KEYS, (2, 4, 1), strict=True)
    )
    pairs = pl.concat(way.select(ASKED, HELD, likeness=likeness) for way in ways).collect()
    nowhere = pl.Series(dtype=pl.UInt32).clear(asked.height)
    if pairs.is_empty():
        return nowhere
    best = pairs.filter(pl.col("likeness") == pl.col("likeness").max().over(ASKED))
    best = best.unique().unique(ASKED, keep="none")
    return nowhere.scatter(best[ASKED], best[HELD])
