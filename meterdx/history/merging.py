"""How one more export changes the records."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from meterdx.exports.assets import identity
from meterdx.exports.headers import wanted_columns
from meterdx.exports.reading import ALWAYS, MINUTE, REASON, STATUS, Export
from meterdx.exports.values import unify
from meterdx.history.pairing import NEW, OLD, pair
from meterdx.schema import ASSET, FAULT_DATE, FAULT_TYPE, FILE, LINE, OPERATION_DATE
from meterdx.settings import Settings

# The position, among the active exports, of the newest one that vouched for a record.
SOURCE = "_source"
# Files copied one after another differ by less than this in age, whatever their contents' age.
CLEARLY_OLDER_SECONDS = 60


@dataclass(frozen=True)
class Merged:
    """`superseded` holds records as they were before a correction; `steps`, what each export did."""

    records: pl.DataFrame
    superseded: pl.DataFrame
    rejected: pl.DataFrame
    steps: list[dict[str, Any]] = field(default_factory=list)


def nothing_merged(settings: Settings) -> Merged:
    schema: dict[str, Any] = {
        each.name: pl.Float64 if each.numeric else pl.String
        for each in wanted_columns(settings.columns)
        if each.named or each.name in ALWAYS
    }
    schema |= {OPERATION_DATE: pl.Date, FAULT_DATE: pl.Date, FILE: pl.String, LINE: pl.Int64}
    records = pl.DataFrame(schema=schema | {MINUTE: pl.Int32, SOURCE: pl.Int32})
    rejected = records.select(FILE, LINE, ASSET, pl.col(FILE).alias(REASON))
    return Merged(records, records, rejected)


def merge(merged: Merged, export: Export, modified: float, settings: Settings) -> Merged:
    rows = export.rows.with_columns(
        export.minutes, pl.lit(len(merged.steps), pl.Int32).alias(SOURCE)
    )
    rejected = rows.filter(pl.col(STATUS) == "rejected").select(FILE, LINE, ASSET, REASON)
    rows = rows.filter(pl.col(STATUS).is_in(["accepted", "open"])).drop(STATUS, REASON)
    order = [each.name for each in wanted_columns(settings.columns)]
    values = [name for name in order if name in rows and name not in (ASSET, FAULT_DATE)]
    shared = [name for name in values if name in merged.records]
    rows = rows.with_columns(
        unify(rows[name], merged.records[name]) for name in shared if rows[name].dtype == pl.String
    )
    held, superseded, rows = _align([merged.records, merged.superseded, rows], order)

    pairs = pair(held, rows, [name for name in shared if name in export.headers])
    old, new = held[pairs[OLD]], rows[pairs[NEW]]
    # A blank says nothing, so it never erases what is known.
    changes = pl.select(pl.any_horizontal(new[name] != old[name] for name in values)).to_series()
    changes = changes.fill_null(False)
    fills = pl.select(
        pl.any_horizontal(new[name].is_not_null() & old[name].is_null() for name in values)
    ).to_series()
    step = {"modified": modified, "newest": str(rows[FAULT_DATE].max() or "")}
    stale = _stale(merged.steps, step, superseded, old, new, changes, shared)
    applies = (changes | fills) & ~stale

    mended = identity(old[ASSET]).is_null() & identity(new[ASSET]).is_not_null()
    updated = old.with_columns(
        *(new[name].fill_null(old[name]).zip_with(~stale, old[name]) for name in values),
        *(new[name].zip_with(applies, old[name]) for name in (FILE, LINE)),
        new[ASSET].zip_with(mended, old[ASSET]),
        old[MINUTE].fill_null(new[MINUTE]),
        new[SOURCE].zip_with(applies, old[SOURCE]),
    )
    if pairs.height:
        positions = pl.int_range(held.height, dtype=pl.UInt32, eager=True)
        positions.scatter(pairs[OLD], pl.int_range(pairs.height, eager=True) + held.height)
        held = pl.concat([held, updated])[positions]
    added = rows.filter(~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(pairs[NEW].implode()))
    step |= export.counts | {
        "new": added.height,
        "corrected": int(applies.sum()),
        "stale": int(stale.sum()),
        "reasons": export.reasons,
    }
    return Merged(
        pl.concat([held, added]),
        pl.concat([superseded, old.filter(changes & ~stale)]),
        pl.concat([merged.rejected, rejected]),
        [*merged.steps, step],
    )


def _align(frames: list[pl.DataFrame], order: list[str]) -> list[pl.DataFrame]:
    empty = pl.concat([frame.clear() for frame in frames], how="diagonal")
    empty = empty.select(*(name for name in order if name in empty), FILE, LINE, MINUTE, SOURCE)
    return [pl.concat([empty, frame], how="diagonal") for frame in frames]


def _stale(
    steps: list[dict[str, Any]],
    step: dict[str, Any],
    superseded: pl.DataFrame,
    old: pl.DataFrame,
    new: pl.DataFrame,
    changes: pl.Series,
    values: list[str],
) -> pl.Series:
    """The differing rows that are older news than the record, though they arrived later.

    Only a dump can be stale: an export that mostly repeats the history and reaches no further.
    """
    stale = pl.repeat(False, len(changes), eager=True)
    if not changes.any() or changes.sum() * 2 > len(changes):
        return stale
    if step["newest"] > max(earlier["newest"] for earlier in steps):
        return stale
    newer = [
        at
        for at, earlier in enumerate(steps)
        if earlier["modified"] - step["modified"] > CLEARLY_OLDER_SECONDS
    ]
    differing = new.with_row_index(NEW).filter(changes)
    differing, superseded = (
        frame.with_columns(identity(frame[ASSET])) for frame in (differing, superseded)
    )
    said = [name for name in values if new[name].count()]
    undone = differing.join(superseded, on=[ASSET, FAULT_DATE, *said], how="semi", nulls_equal=True)
    return changes & (stale.scatter(undone[NEW], True) | old[SOURCE].is_in(newer))
