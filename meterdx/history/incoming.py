"""An export's rows, made ready to meet the records."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from meterdx.exports.headers import wanted_columns
from meterdx.exports.reading import Export
from meterdx.exports.values import unify
from meterdx.exports.verdicts import REASON, STATUS
from meterdx.history.entries import Origin
from meterdx.history.matching import OPEN
from meterdx.history.merged import PENDING, SOURCE, TICKET_KEY, Merged
from meterdx.history.texts import mark_open
from meterdx.history.tickets import one_row_per_fault, ticket_keys
from meterdx.schema import (
    ASSET,
    CONFIRMED_DATE,
    EXPORT,
    FAULT_DATE,
    FAULT_TYPE,
    FILE,
    LINE,
    OPERATION_DATE,
    TICKET,
)
from meterdx.settings import Columns

USABLE = pl.col(STATUS).is_in(["accepted", "open"])


@dataclass(frozen=True)
class Incoming:
    rows: pl.DataFrame
    counts: dict[str, int]
    newest: date | None
    # The history's spellings, with those that this export adds.
    spellings: pl.DataFrame
    # The columns that the export has: those that describe a meter, its texts, and all that a
    # later row can correct.
    attributes: list[str]
    texts: list[str]
    values: list[str]


def incoming(merged: Merged, export: Export, origin: Origin, columns: Columns) -> Incoming:
    given = [each for each in wanted_columns(columns) if each.name in export.headers]
    attributes = [
        each.name
        for each in given
        if each.kind in ("categorical", "numeric") or each.name == OPERATION_DATE
    ]
    texts, kept = ([each.name for each in given if each.kind == kind] for kind in ("text", "kept"))
    rows = export.rows.with_columns(export.minutes).filter(USABLE).drop(STATUS, REASON)
    rows, spellings = _respell(rows, [w.name for w in given if w.respelled], merged.spellings)
    label, pending = pl.col(FAULT_TYPE), pl.col(FAULT_TYPE).is_in(merged.pending)
    stated = pl.col(CONFIRMED_DATE) if CONFIRMED_DATE in rows else pl.lit(None, pl.Date)
    rows = rows.with_columns(
        pl.when(pending).then(label).alias(PENDING),
        pl.when(~pending).then(label).alias(FAULT_TYPE),
        ticket_keys(rows[TICKET]) if TICKET in rows else pl.lit(None, pl.String).alias(TICKET_KEY),
    ).with_columns(
        pl.lit(len(merged.steps), pl.Int32).alias(SOURCE),
        pl.when(~OPEN).then(pl.lit(origin.id)).alias(EXPORT),
        pl.when(~OPEN).then(stated).alias(CONFIRMED_DATE),
        *mark_open(texts),
    )
    faults = one_row_per_fault(rows, attributes, texts)
    counts = export.counts | {
        "accepted": faults[FAULT_TYPE].count(),
        "open": faults[FAULT_TYPE].null_count(),
        "duplicate": export.counts["duplicate"] + rows.height - faults.height,
    }
    if origin.set_aside:
        faults = one_row_per_fault(rows.filter(OPEN), attributes, texts)
    newest = faults.select(pl.max(FAULT_DATE)).item()
    if origin.by_ticket:
        # Without a date no row of it becomes a record, which would lack the features.
        faults = faults.with_columns(pl.lit(None, pl.Date).alias(FAULT_DATE))
    values = [*attributes, *texts, *kept, FAULT_TYPE]
    return Incoming(faults, counts, newest, spellings, attributes, texts, values)


def usable_dates(export: Export) -> pl.Series:
    return export.rows.select(pl.col(FAULT_DATE).filter(USABLE)).to_series()


def rejected_rows(export: Export) -> pl.DataFrame:
    rows = export.rows if export.reasons else export.rows.clear()
    return rows.select(FILE, LINE, ASSET, REASON).drop_nulls(REASON)


def _respell(
    rows: pl.DataFrame, names: list[str], spellings: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Spell categories as the history first did, and learn the spellings of new ones."""
    learned = [spellings]
    for name in names:
        known = spellings.filter(column=name)["value"]
        if rows[name].is_in(known.implode()).all():
            continue
        rows = rows.with_columns(unify(rows[name], known))
        distinct = rows[name].unique(maintain_order=True).drop_nulls().to_frame("value")
        fresh = distinct.filter(~pl.col("value").is_in(known.implode()))
        learned.append(fresh.with_columns(column=pl.lit(name)).select(spellings.columns))
    return rows, pl.concat(learned)
