"""How one more export changes the records."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from meterdx.exports.assets import identity
from meterdx.exports.headers import Wanted, wanted_columns
from meterdx.exports.labels import is_vague
from meterdx.exports.reading import MINUTE, Export
from meterdx.exports.values import unify
from meterdx.exports.verdicts import FUTURE, REASON, STATUS
from meterdx.history import clock
from meterdx.history.dumps import stale_rows
from meterdx.history.entries import Origin
from meterdx.history.matching import NEW, OLD, OPEN, differences
from meterdx.history.merged import MARKS, ORIGINS, PENDING, SOURCE, TICKET_KEY, Merged, Step
from meterdx.history.pairing import pair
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
from meterdx.settings import Settings

LABEL = pl.coalesce(FAULT_TYPE, PENDING).alias("label")


@dataclass(frozen=True)
class Revision:
    """Some records before and after the rows that speak of them, and what happened to each."""

    old: pl.DataFrame
    updated: pl.DataFrame
    changed: pl.Series
    confirmed: pl.Series
    corrected: pl.Series
    stale: pl.Series


def merge(merged: Merged, export: Export, origin: Origin, settings: Settings) -> Merged:
    wanted = wanted_columns(settings.columns)
    given = [each for each in wanted if each.name in export.headers]
    attributes = [
        each.name
        for each in given
        if each.kind in ("categorical", "numeric") or each.name == OPERATION_DATE
    ]
    rows, counts, merged = _rows(merged, export, origin, given, attributes)
    before = merged.steps[-1].clock if merged.steps else None
    newest, after = _edge(rows, pl.max), clock.advance(before, _usable(export)[FAULT_DATE])
    arrival = clock.day_of_arrival(before, after)
    if origin.by_ticket:
        rows = rows.with_columns(pl.lit(None, pl.Date).alias(FAULT_DATE))

    known = merged.records.columns
    records, unplaced, superseded, rows = _align(
        [merged.records, merged.unplaced, merged.superseded, rows], wanted
    )
    merged, held = replace(merged, superseded=superseded), pl.concat([records, unplaced])
    texts = [each.name for each in given if each.kind == "text"]
    paired = pair(held, rows, *([n for n in names if n in known] for names in (attributes, texts)))
    pairs = paired.pairs

    values = [
        *attributes,
        *texts,
        *(each.name for each in given if each.kind == "kept"),
        FAULT_TYPE,
    ]
    old, new = held[pairs[OLD]], _keep_firm_labels(held[FAULT_TYPE][pairs[OLD]], rows[pairs[NEW]])
    changes = (differences(old, new, values) > 0) | (new[FAULT_DATE] < old[FAULT_DATE])
    changes = changes.fill_null(False)
    compared = [name for name in values if name in known]
    stale = stale_rows(merged, origin, counts["rows"], newest, (old, new), changes, compared)
    # What an earlier edition of this file already said is no news.
    stale |= changes & (new[LINE] <= origin.repeats_lines)
    revision = _revise(old, new, values, changes, stale, arrival)
    if not revision.updated.equals(old):
        positions = pl.int_range(held.height, dtype=pl.UInt32, eager=True)
        positions.scatter(pairs[OLD], pl.int_range(pairs.height, eager=True) + held.height)
        held = pl.concat([held, revision.updated])[positions]

    added = rows.filter(~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(pairs[NEW].implode()))
    if arrival and not clock.is_archive(added, arrival, records.height):
        added = added.with_columns(_date_labels(arrival))
    held, unplaced = _split_undated(pl.concat([held, added]))
    step = Step(
        name=export.name,
        counts=counts
        | {
            "new": held.height - records.height,
            "confirmed": int(revision.confirmed.sum()),
            "corrected": int(revision.corrected.sum()),
        },
        reasons=export.reasons,
        notes=export.notes,
        stale=int(stale.sum()),
        unplaced=int((unplaced[SOURCE] == len(merged.steps)).sum()),
        lookalikes=paired.lookalikes,
        modified=origin.modified,
        newest=newest,
        clock=after,
        due=_edge(_rejected(export).filter(pl.col(REASON) == FUTURE), pl.min),
    )
    return replace(
        merged,
        records=held,
        unplaced=unplaced,
        superseded=pl.concat([superseded, old.filter(revision.changed)]),
        rejected=pl.concat([merged.rejected, rejected_rows(export)]),
        replaced=_count_replaced(merged.replaced, revision),
        steps=[*merged.steps, step],
    )


def rejected_rows(export: Export) -> pl.DataFrame:
    return _rejected(export).select(FILE, LINE, ASSET, REASON)


def _rejected(export: Export) -> pl.DataFrame:
    return export.rows.drop_nulls(REASON) if export.reasons else export.rows.clear()


def _usable(export: Export) -> pl.DataFrame:
    rows = export.rows.with_columns(export.minutes)
    return rows.filter(pl.col(STATUS).is_in(["accepted", "open"])).drop(STATUS, REASON)


def _rows(
    merged: Merged, export: Export, origin: Origin, given: list[Wanted], attributes: list[str]
) -> tuple[pl.DataFrame, dict[str, int], Merged]:
    """The export's rows as records, its counts, and `merged` with the spellings that it adds."""
    categories = [each.name for each in given if each.respelled]
    rows, spellings = _respell(_usable(export), categories, merged.spellings)
    label, pending = pl.col(FAULT_TYPE), pl.col(FAULT_TYPE).is_in(merged.pending)
    rows = rows.with_columns(
        pl.when(pending).then(label).alias(PENDING),
        pl.when(~pending).then(label).alias(FAULT_TYPE),
        ticket_keys(rows[TICKET]) if TICKET in rows else pl.lit(None, pl.String).alias(TICKET_KEY),
    )
    faults = one_row_per_fault(rows, attributes)
    counts = export.counts | {
        "accepted": faults[FAULT_TYPE].count(),
        "open": faults[FAULT_TYPE].null_count(),
        "duplicate": export.counts["duplicate"] + rows.height - faults.height,
    }
    rows = one_row_per_fault(rows.filter(OPEN), attributes) if origin.set_aside else faults
    stated = pl.col(CONFIRMED_DATE) if CONFIRMED_DATE in rows else pl.lit(None, pl.Date)
    rows = rows.with_columns(
        pl.lit(len(merged.steps), pl.Int32).alias(SOURCE),
        pl.when(~OPEN).then(pl.lit(origin.id)).alias(EXPORT),
        pl.when(~OPEN).then(stated).alias(CONFIRMED_DATE),
    )
    return rows, counts, replace(merged, spellings=spellings)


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


def _align(frames: list[pl.DataFrame], wanted: tuple[Wanted, ...]) -> list[pl.DataFrame]:
    empty = pl.concat([frame.clear() for frame in frames], how="diagonal")
    empty = empty.select(*(each.name for each in wanted if each.name in empty), *ORIGINS, *MARKS)
    return [pl.concat([empty, frame], how="diagonal") for frame in frames]


def _keep_firm_labels(labels: pl.Series, new: pl.DataFrame) -> pl.DataFrame:
    """Blank a vague label such as "unknown" where the record has a real fault type."""
    yields = (new[FAULT_TYPE] != labels).fill_null(False)
    if not yields.any():
        return new
    yields &= is_vague(new[FAULT_TYPE]) & ~is_vague(labels)
    return new.with_columns(pl.when(~yields).then(pl.col(FAULT_TYPE, CONFIRMED_DATE)))


def _revise(
    old: pl.DataFrame,
    new: pl.DataFrame,
    values: list[str],
    changes: pl.Series,
    stale: pl.Series,
    arrival: date | None,
) -> Revision:
    """A blank says nothing, so it never erases what is known."""
    applies = changes
    for name in (*values, FAULT_DATE):
        applies = applies | (new[name].is_not_null() & old[name].is_null())
    applies &= ~stale
    confirmed = applies & old[FAULT_TYPE].is_null() & new[FAULT_TYPE].is_not_null()
    relabels = confirmed | (applies & (new[FAULT_TYPE] != old[FAULT_TYPE]).fill_null(False))
    # A laboratory dates its own work, so the earlier of two dates is the fault's.
    redates = applies & (new[FAULT_DATE] < old[FAULT_DATE]).fill_null(old[FAULT_DATE].is_null())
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
    ).with_columns(pl.when(OPEN).then(PENDING).alias(PENDING), _date_labels(arrival, confirmed))
    # A ticket that arrives after its laboratory's row is a new record, and no correction.
    corrected = applies & ~confirmed & old[FAULT_DATE].is_not_null()
    return Revision(old, updated, changes & applies, confirmed, corrected, stale)


def _date_labels(arrival: date | None, fresh: pl.Series | pl.Expr = ~OPEN) -> pl.Expr:
    """Give `fresh` labels the day of their arrival, unless they have a date of their own."""
    day = pl.col(CONFIRMED_DATE).fill_null(pl.when(fresh).then(pl.lit(arrival, pl.Date)))
    return pl.when(day < pl.col(FAULT_DATE)).then(FAULT_DATE).otherwise(day).alias(CONFIRMED_DATE)


def _split_undated(held: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    undated = held[FAULT_DATE].is_null()
    return (held.filter(~undated), held.filter(undated)) if undated.any() else (held, held.clear())


def _count_replaced(replaced: pl.DataFrame, revision: Revision) -> pl.DataFrame:
    was = revision.old.select(LABEL, FAULT_DATE)
    was = was.filter(was["label"] != revision.updated.select(LABEL).to_series()).drop_nulls()
    if was.is_empty():
        return replaced
    both = pl.concat([replaced, was.with_columns(records=pl.lit(1, pl.UInt32))])
    return both.group_by("label", FAULT_DATE, maintain_order=True).sum()


def _edge(rows: pl.DataFrame, which: Callable[[str], pl.Expr]) -> date | None:
    day: date | None = rows.select(which(FAULT_DATE)).item()
    return day
