"""How a new edition changes the register: a meter that has gone from it has left service."""

from datetime import date

import polars as pl

from meterdx.register.reading import IDENTITY, attributes_of
from meterdx.register.spelling import respell
from meterdx.schema import METERS, OPERATION_DATE, REMOVAL_DATE

KEY = "_key"


def departed(held: pl.DataFrame, listed: pl.DataFrame, since: date) -> pl.DataFrame:
    """The meters held that `listed` no longer has. `since` is the date of the edition before."""
    shared = [name for name in attributes_of(listed) if name in held]
    held = held.with_columns(respell(held[name], listed[name]) for name in shared)
    if held[IDENTITY].count() and listed[IDENTITY].count():
        named = pl.col(IDENTITY).is_not_null()
        return pl.concat(
            [
                _meters(held.filter(named), listed, since),
                _cohorts(held.filter(~named), listed.filter(~named), shared),
            ]
        )
    return _cohorts(held, listed, shared)


def _meters(held: pl.DataFrame, listed: pl.DataFrame, since: date) -> pl.DataFrame:
    """A changed operation date is a correction, unless the meter can have been installed anew."""
    key = pl.col(IDENTITY).hash().alias(KEY)
    earliest = listed.lazy().group_by(key).agg(_listed=pl.min(OPERATION_DATE), _found=True)
    found = held.lazy().select(key, OPERATION_DATE, REMOVAL_DATE)
    found = found.join(earliest, on=KEY, how="left", maintain_order="left")
    last_seen = pl.col(REMOVAL_DATE).fill_null(since)
    anew = (pl.col("_listed") >= last_seen) & (pl.col("_listed") > pl.col(OPERATION_DATE))
    verdict = found.select(
        gone=pl.col("_found").is_null() | anew.fill_null(False),
        left=pl.coalesce(REMOVAL_DATE, "_listed"),
    ).collect()
    return held.with_columns(verdict["left"].alias(REMOVAL_DATE)).filter(verdict["gone"])


def _cohorts(held: pl.DataFrame, listed: pl.DataFrame, shared: list[str]) -> pl.DataFrame:
    """What each cohort has lost: first removals known already, then meters that were in service."""
    key = pl.struct(*shared, OPERATION_DATE).hash().alias(KEY)
    count = pl.col(METERS).cast(pl.Int64)
    held, listed = (each.with_columns(key, count) for each in (held, listed))
    sizes = listed.group_by(KEY).agg(_listed=count.sum())
    removals = listed.select(KEY, REMOVAL_DATE).drop_nulls()
    lost = pl.col("_lost") - (count.cum_sum().over(KEY) - count)
    return (
        held.join(sizes, on=KEY, how="left", maintain_order="left")
        .with_columns(_lost=count.sum().over(KEY) - pl.col("_listed").fill_null(0))
        .join(removals, on=[KEY, REMOVAL_DATE], how="anti", maintain_order="left")
        .sort(REMOVAL_DATE, nulls_last=True, maintain_order=True)
        .with_columns(pl.min_horizontal(count, lost).alias(METERS))
        .filter(count > 0)
        .with_columns(count.cast(pl.UInt32))
        .drop(KEY, "_listed", "_lost")
    )
