"""What some exports add up to, with all that the next merge needs to know."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any

import polars as pl

from meterdx.exports.headers import wanted_columns
from meterdx.exports.reading import ALWAYS, MINUTE
from meterdx.exports.verdicts import REASON
from meterdx.schema import ASSET, CONFIRMED_DATE, EXPORT, FAULT_DATE, FAULT_TYPE, FILE, LINE
from meterdx.settings import Columns, Settings
from meterdx.wording import N_

# The position, among the active exports, of the one that last set a record.
SOURCE = "_source"
# What two spellings of the record's ticket number share.
TICKET_KEY = "_ticket"
# The label that an open record carries, if that label was found to mean "not known yet".
PENDING = "_pending"
LABEL = pl.coalesce(FAULT_TYPE, PENDING).alias("label")
ORIGINS: dict[str, Any] = {FILE: pl.String, LINE: pl.Int64, EXPORT: pl.String}
MARKS: dict[str, Any] = {
    MINUTE: pl.Int32,
    SOURCE: pl.Int32,
    TICKET_KEY: pl.String,
    PENDING: pl.String,
}
# Prefixes for each text column. The first says whether the text was rewritten since the fault was
# open, and is null if it was never seen open. The second holds what it was rewritten to.
REWRITTEN, LATEST = "_rewritten:", "_latest:"
# Columns that never leave the history.
INTERNAL = pl.selectors.by_name(*MARKS) | pl.selectors.starts_with(LATEST)
UNPLACED = N_("no single fault has this ticket number yet")


@dataclass(frozen=True)
class Step:
    """What one export held and changed."""

    name: str
    # Under the names in `receipt.COUNTS`.
    counts: dict[str, int]
    reasons: dict[str, int]
    notes: list[str]
    # Rows that were older news than the record.
    stale: int
    # Rows with no fault date of their own, whose ticket is not in the history.
    unplaced: int
    # New rows without identity that may be held ones under other values.
    lookalikes: int
    modified: float
    newest: date | None
    # The day that the history had reached with this export, by the fault dates.
    clock: date | None
    # The first day on which a row that was rejected as in the future no longer is.
    due: date | None


@dataclass(frozen=True)
class Merged:
    records: pl.DataFrame
    # A laboratory's rows that wait for their ticket.
    unplaced: pl.DataFrame
    # Records as they were before a correction, by which a stale dump is known.
    superseded: pl.DataFrame
    rejected: pl.DataFrame
    # The first spelling of each category value: `column` and `value`.
    spellings: pl.DataFrame
    # How many `records` of each fault date had their `label` replaced by another.
    replaced: pl.DataFrame
    # The labels that were merged as open, because of how they behave.
    pending: tuple[str, ...] = ()
    steps: list[Step] = field(default_factory=list)


def unused_rows(rejected: pl.DataFrame, unplaced: pl.DataFrame) -> pl.DataFrame:
    """The rows that are in no record, each with its reason."""
    waiting = unplaced.select(FILE, LINE, ASSET, pl.lit(UNPLACED).alias(REASON))
    return pl.concat([rejected, waiting])


def bookkeeping(columns: Columns) -> dict[str, Any]:
    """The columns that follow a record's own, in their order."""
    texts = [each.name for each in wanted_columns(columns) if each.kind == "text"]
    rewritten = {REWRITTEN + name: pl.Boolean for name in texts}
    return ORIGINS | rewritten | MARKS | {LATEST + name: pl.String for name in texts}


def nothing_merged(settings: Settings, pending: tuple[str, ...] = ()) -> Merged:
    schema = {
        each.name: each.dtype
        for each in wanted_columns(settings.columns)
        if each.named or each.name in (*ALWAYS, CONFIRMED_DATE)
    }
    records = pl.DataFrame(schema=schema | bookkeeping(settings.columns))
    return Merged(
        records=records,
        unplaced=records,
        superseded=records,
        rejected=records.select(FILE, LINE, ASSET, pl.col(FILE).alias(REASON)),
        spellings=pl.DataFrame(schema={"column": pl.String, "value": pl.String}),
        replaced=pl.DataFrame(
            schema={"label": pl.String, FAULT_DATE: pl.Date, "records": pl.UInt32}
        ),
        pending=pending,
    )
