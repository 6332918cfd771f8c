"""How one more export changes the records."""

from dataclasses import replace
from datetime import date

import polars as pl

from meterdx.exports.headers import wanted_columns
from meterdx.exports.reading import Export
from meterdx.exports.verdicts import FUTURE, REASON
from meterdx.history import clock
from meterdx.history.dumps import stale_rows
from meterdx.history.entries import Origin
from meterdx.history.incoming import incoming, rejected_rows, usable_dates
from meterdx.history.matching import NEW, OLD
from meterdx.history.merged import LABEL, SOURCE, Merged, Step, bookkeeping
from meterdx.history.pairing import pair
from meterdx.history.revising import Revision, date_labels, revise
from meterdx.history.texts import as_last_written
from meterdx.schema import FAULT_DATE, LINE
from meterdx.settings import Columns, Settings


def merge(merged: Merged, export: Export, origin: Origin, settings: Settings) -> Merged:
    offered = incoming(merged, export, origin, settings.columns)
    before = merged.steps[-1].clock if merged.steps else None
    after = clock.advance(before, usable_dates(export))
    arrival = clock.day_of_arrival(before, after)

    known = merged.records.columns
    records, unplaced, superseded, rows = _align(
        [merged.records, merged.unplaced, merged.superseded, offered.rows], settings.columns
    )
    merged, held = replace(merged, superseded=superseded), pl.concat([records, unplaced])
    shared = [name for name in offered.attributes if name in known]
    pairs, lookalikes = pair(as_last_written(held, offered.texts), rows, shared, offered.texts)

    def stale(old: pl.DataFrame, new: pl.DataFrame, changes: pl.Series) -> pl.Series:
        compared = [name for name in offered.values if name in known]
        # What an earlier edition of this file already said is no news either.
        repeated = changes & (new[LINE] <= origin.repeats_lines)
        return repeated | stale_rows(merged, origin, offered, old, new, changes, compared)

    revision = revise(held[pairs[OLD]], rows[pairs[NEW]], offered, stale, arrival)
    if not revision.updated.equals(revision.old):
        positions = pl.int_range(held.height, dtype=pl.UInt32, eager=True)
        positions.scatter(pairs[OLD], pl.int_range(pairs.height, eager=True) + held.height)
        held = pl.concat([held, revision.updated])[positions]

    added = rows.filter(~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(pairs[NEW].implode()))
    if arrival and not clock.is_archive(added, arrival, records.height):
        added = added.with_columns(date_labels(arrival))
    held, unplaced = _split_undated(pl.concat([held, added]))
    changed = {
        "new": held.height - records.height,
        "confirmed": revision.confirmed,
        "corrected": revision.corrected,
    }
    step = Step(
        name=export.name,
        counts=offered.counts | changed,
        reasons=export.reasons,
        notes=export.notes,
        stale=revision.stale,
        unplaced=int((unplaced[SOURCE] == len(merged.steps)).sum()),
        lookalikes=lookalikes,
        modified=origin.modified,
        newest=offered.newest,
        clock=after,
        due=_first_future_date(export),
    )
    return replace(
        merged,
        records=held,
        unplaced=unplaced,
        superseded=pl.concat([superseded, revision.superseded]),
        rejected=pl.concat([merged.rejected, rejected_rows(export)]),
        spellings=offered.spellings,
        replaced=_count_replaced(merged.replaced, revision),
        steps=[*merged.steps, step],
    )


def _align(frames: list[pl.DataFrame], columns: Columns) -> list[pl.DataFrame]:
    empty = pl.concat([frame.clear() for frame in frames], how="diagonal")
    own = (each.name for each in wanted_columns(columns) if each.name in empty)
    empty = empty.select(*own, *bookkeeping(columns))
    return [pl.concat([empty, frame], how="diagonal") for frame in frames]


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


def _first_future_date(export: Export) -> date | None:
    if FUTURE not in export.reasons:
        return None
    day: date = export.rows.filter(pl.col(REASON) == FUTURE).select(pl.min(FAULT_DATE)).item()
    return day
