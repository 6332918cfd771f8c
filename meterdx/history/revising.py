"""What a later row does to the record that it speaks of."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import polars as pl

from meterdx.exports.assets import identity
from meterdx.exports.labels import is_vague
from meterdx.exports.reading import MINUTE
from meterdx.history.incoming import Incoming
from meterdx.history.matching import OPEN, differences
from meterdx.history.merged import PENDING, SOURCE, TICKET_KEY
from meterdx.history.texts import note_rewriting, withhold
from meterdx.schema import ASSET, CONFIRMED_DATE, EXPORT, FAULT_DATE, FAULT_TYPE, FILE, LINE, TICKET


@dataclass(frozen=True)
class Revision:
    """Some records before and after the rows that speak of them."""

    old: pl.DataFrame
    updated: pl.DataFrame
    # Those of `old` in which a value was replaced.
    superseded: pl.DataFrame
    confirmed: int
    corrected: int
    stale: int


def revise(
    old: pl.DataFrame,
    new: pl.DataFrame,
    offered: Incoming,
    find_stale: Callable[[pl.DataFrame, pl.DataFrame, pl.Series], pl.Series],
    arrival: date | None,
) -> Revision:
    """A blank says nothing, so it never erases what is known."""
    values = offered.values
    new = withhold(old, _keep_firm_labels(old[FAULT_TYPE], new), offered.texts)
    # A laboratory dates its own work, so the earlier of two dates is the fault's.
    earlier = (new[FAULT_DATE] < old[FAULT_DATE]).fill_null(False)
    changes = (differences(old, new, values) > 0) | earlier
    stale = find_stale(old, new, changes)
    applies = changes
    for name in (*values, FAULT_DATE):
        applies = applies | (new[name].is_not_null() & old[name].is_null())
    applies &= ~stale
    confirmed = applies & old[FAULT_TYPE].is_null() & new[FAULT_TYPE].is_not_null()
    relabels = confirmed | (applies & (new[FAULT_TYPE] != old[FAULT_TYPE]).fill_null(False))
    redates = applies & (earlier | old[FAULT_DATE].is_null())
    same_day = new[FAULT_DATE].eq_missing(old[FAULT_DATE])
    mends = identity(old[ASSET]).is_null() & identity(new[ASSET]).is_not_null()
    renumbers = new[TICKET_KEY].is_not_null() & new[TICKET_KEY].ne_missing(old[TICKET_KEY])
    stated = new[CONFIRMED_DATE].is_not_null() & ~stale

    def take(where: pl.Series, *names: str) -> list[pl.Series]:
        return [new[name].zip_with(where, old[name]) for name in names if name in old]

    updated = old.with_columns(
        *(new[name].fill_null(old[name]).zip_with(applies, old[name]) for name in values),
        *take(applies, FILE, LINE, SOURCE),
        *take(relabels, EXPORT),
        *take(redates, FAULT_DATE),
        *take(redates | (same_day & old[MINUTE].is_null()), MINUTE),
        *take(mends, ASSET),
        *take(renumbers, TICKET, TICKET_KEY),
        *take(stated, CONFIRMED_DATE),
        *take(new[PENDING].is_not_null(), PENDING),
    ).with_columns(pl.when(OPEN).then(PENDING).alias(PENDING), date_labels(arrival, confirmed))
    # A ticket that arrives after its laboratory's row is a new record, and no correction.
    corrected = applies & ~confirmed & old[FAULT_DATE].is_not_null()
    return Revision(
        old,
        note_rewriting(updated, new, offered.texts),
        old.filter(changes & applies),
        *(int(mask.sum()) for mask in (confirmed, corrected, stale)),
    )


def date_labels(arrival: date | None, fresh: pl.Series | pl.Expr = ~OPEN) -> pl.Expr:
    """Give `fresh` labels the day of their arrival, unless they have a date of their own."""
    day = pl.col(CONFIRMED_DATE).fill_null(pl.when(fresh).then(pl.lit(arrival, pl.Date)))
    return pl.when(day < pl.col(FAULT_DATE)).then(FAULT_DATE).otherwise(day).alias(CONFIRMED_DATE)


def _keep_firm_labels(labels: pl.Series, new: pl.DataFrame) -> pl.DataFrame:
    """Blank a vague label such as "unknown" where the record has a real fault type."""
    yields = (new[FAULT_TYPE] != labels).fill_null(False)
    if not yields.any():
        return new
    yields &= is_vague(new[FAULT_TYPE]) & ~is_vague(labels)
    return new.with_columns(pl.when(~yields).then(pl.col(FAULT_TYPE, CONFIRMED_DATE)))
