"""A ticket's text stays as it last stood while the fault was open.

What is written on confirmation gives the answer away, and no open fault will ever have it.
"""

import polars as pl

from meterdx.history.matching import OPEN
from meterdx.history.merged import LATEST, REWRITTEN
from meterdx.schema import FAULT_TYPE


def mark_open(names: list[str]) -> list[pl.Expr]:
    """The two columns that go with each text, for an export's rows."""
    return [
        column
        for name in names
        for column in (
            pl.when(OPEN).then(False).alias(REWRITTEN + name),
            pl.lit(None, pl.String).alias(LATEST + name),
        )
    ]


def of_one_fault(name: str) -> list[pl.Expr]:
    """The text and its two columns, from several rows of one export."""
    last = pl.col(name).drop_nulls().last()
    kept = pl.when(OPEN.any()).then(pl.col(name).filter(OPEN).drop_nulls().last()).otherwise(last)
    latest = pl.when(last.ne_missing(kept)).then(last)
    rewritten = pl.when(OPEN.any()).then(latest.is_not_null())
    return [kept.alias(name), latest.alias(LATEST + name), rewritten.alias(REWRITTEN + name)]


def as_last_written(records: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """The texts that the next dump will have, by which a record without identity is known."""
    return records.with_columns(pl.coalesce(LATEST + name, name).alias(name) for name in names)


def withhold(old: pl.DataFrame, new: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Move the texts that come too late out of the way, so that they change nothing."""
    for name in names:
        after = old[FAULT_TYPE].is_not_null() | new[REWRITTEN + name].is_null()
        late = old[REWRITTEN + name].is_not_null() & after
        differs = late & new[name].ne_missing(old[name])
        new = new.with_columns(
            pl.when(~late).then(name).alias(name),
            pl.coalesce(LATEST + name, pl.when(differs).then(name)),
        )
    return new


def note_rewriting(updated: pl.DataFrame, new: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    for name in names:
        from_open_row = new[REWRITTEN + name].is_not_null() & new[name].eq_missing(updated[name])
        seen_open = updated[REWRITTEN + name].is_not_null() | from_open_row
        latest = new[LATEST + name].fill_null(updated[LATEST + name])
        rewritten = pl.when(seen_open).then(latest.is_not_null())
        updated = updated.with_columns(latest, rewritten.alias(REWRITTEN + name))
    return updated
