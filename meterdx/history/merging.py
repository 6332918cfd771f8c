"""How one more export changes the records."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Any

import polars as pl

from meterdx.exports.assets import identity
from meterdx.exports.headers import wanted_columns
from meterdx.exports.reading import ALWAYS, MINUTE, Export
from meterdx.exports.values import unify
from meterdx.exports.verdicts import REASON, STATUS
from meterdx.history.entries import Origin
from meterdx.history.pairing import NEW, OLD, pair
from meterdx.schema import ASSET, EXPORT, FAULT_DATE, FAULT_TYPE, FILE, LINE
from meterdx.settings import Settings

# The position, among the active exports, of the one that last set a record.
SOURCE = "_source"
# Files copied one after another differ by less than this in age, whatever their contents' age.
CLEARLY_OLDER_SECONDS = 60


@dataclass(frozen=True)
class Merged:
    """What some exports add up to."""

    records: pl.DataFrame
    # Records as they were before a correction, by which a stale dump is known.
    superseded: pl.DataFrame
    rejected: pl.DataFrame
    # The first spelling of each category value: `column` and `value`.
    spellings: pl.DataFrame
    # What each export held and changed.
    steps: list[dict[str, Any]] = field(default_factory=list)


def nothing_merged(settings: Settings) -> Merged:
    schema: dict[str, Any] = {
        each.name: each.dtype
        for each in wanted_columns(settings.columns)
        if each.named or each.name in ALWAYS
    }
    schema |= {FILE: pl.String, LINE: pl.Int64}
    records = pl.DataFrame(schema=schema | {EXPORT: pl.String, MINUTE: pl.Int32, SOURCE: pl.Int32})
    rejected = records.select(FILE, LINE, ASSET, pl.col(FILE).alias(REASON))
    spellings = pl.DataFrame(schema={"column": pl.String, "value": pl.String})
    return Merged(records, records, rejected, spellings)


def merge(merged: Merged, export: Export, origin: Origin, settings: Settings) -> Merged:
    source = pl.lit(len(merged.steps), pl.Int32).alias(SOURCE)
    labelled_by = pl.when(pl.col(FAULT_TYPE).is_not_null()).then(pl.lit(origin.id)).alias(EXPORT)
    rows = export.rows.with_columns(export.minutes, source, labelled_by)
    taken = ["open"] if origin.set_aside else ["accepted", "open"]
    rows = rows.filter(pl.col(STATUS).is_in(taken)).drop(STATUS, REASON)
    order = [each.name for each in wanted_columns(settings.columns)]
    values = [name for name in order if name in rows and name not in (ASSET, FAULT_DATE)]
    compared = [name for name in values if name in export.headers and name in merged.records]
    categories = [
        w.name for w in wanted_columns(settings.columns) if w.respelled and w.name in rows
    ]
    rows, spellings = _respell(rows, categories, merged.spellings)
    held, superseded, rows = _align([merged.records, merged.superseded, rows], order)

    pairs = pair(held, rows, compared)
    old, new = held[pairs[OLD]], rows[pairs[NEW]]
    # A blank says nothing, so it never erases what is known.
    changes = _any((new[name] != old[name]).fill_null(False) for name in values)
    fills = _any(new[name].is_not_null() & old[name].is_null() for name in values)
    step: dict[str, Any] = export.counts | {"new": rows.height - pairs.height}
    step |= {"modified": origin.modified, "newest": str(rows[FAULT_DATE].max() or "")}
    stale = _stale(merged.steps, step, superseded, old, new, changes, compared)
    applies = (changes | fills) & ~stale
    step |= {"corrected": int(applies.sum()), "stale": int(stale.sum())}

    mends = identity(old[ASSET]).is_null() & identity(new[ASSET]).is_not_null()
    relabels = applies & new[FAULT_TYPE].is_not_null() & new[FAULT_TYPE].ne_missing(old[FAULT_TYPE])
    updated = old.with_columns(
        *(new[name].fill_null(old[name]).zip_with(applies, old[name]) for name in values),
        *(new[name].zip_with(applies, old[name]) for name in (FILE, LINE, SOURCE)),
        new[EXPORT].zip_with(relabels, old[EXPORT]),
        new[ASSET].zip_with(mends, old[ASSET]),
        old[MINUTE].fill_null(new[MINUTE]),
    )
    if not updated.equals(old):
        positions = pl.int_range(held.height, dtype=pl.UInt32, eager=True)
        positions.scatter(pairs[OLD], pl.int_range(pairs.height, eager=True) + held.height)
        held = pl.concat([held, updated])[positions]
    added = rows.filter(~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(pairs[NEW].implode()))
    return Merged(
        pl.concat([held, added]),
        pl.concat([superseded, old.filter(changes & applies)]),
        pl.concat([merged.rejected, rejected_rows(export)]),
        spellings,
        [*merged.steps, step],
    )


def rejected_rows(export: Export) -> pl.DataFrame:
    rows = export.rows if export.reasons else export.rows.clear()
    return rows.lazy().select(FILE, LINE, ASSET, REASON).drop_nulls(REASON).collect()


def _any(masks: Iterable[pl.Series]) -> pl.Series:
    return reduce(or_, masks)


def _respell(
    rows: pl.DataFrame, values: list[str], spellings: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Spell categories as the history first did, and learn the spellings of new ones."""
    learned = [spellings]
    for name in values:
        known = spellings.filter(column=name)["value"]
        rows = rows.with_columns(unify(rows[name], known))
        distinct = rows[name].unique(maintain_order=True).drop_nulls().to_frame("value")
        fresh = distinct.filter(~pl.col("value").is_in(known.implode()))
        learned.append(fresh.with_columns(column=pl.lit(name)).select(spellings.columns))
    return rows, pl.concat(learned)


def _align(frames: list[pl.DataFrame], order: list[str]) -> list[pl.DataFrame]:
    empty = pl.concat([frame.clear() for frame in frames], how="diagonal")
    empty = empty.select(
        *(name for name in order if name in empty), FILE, LINE, EXPORT, MINUTE, SOURCE
    )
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
    if not changes.any() or changes.sum() * 2 >= len(changes):
        return stale
    if step["newest"] > max(earlier["newest"] for earlier in steps):
        return stale

    def from_exports(chosen: Callable[[dict[str, Any]], bool]) -> pl.Series:
        return old[SOURCE].is_in([at for at, earlier in enumerate(steps) if chosen(earlier)])

    written_later = from_exports(
        lambda earlier: earlier["modified"] - step["modified"] > CLEARLY_OLDER_SECONDS
    )
    # The next edition of the very dump that made a correction may take it back.
    same_dump = from_exports(
        lambda earlier: (
            earlier["newest"] == step["newest"]
            and step["rows"] / 2 < earlier["rows"] <= step["rows"]
        )
    )
    differing, superseded = (
        frame.with_columns(identity(frame[ASSET]))
        for frame in (new.with_row_index(NEW).filter(changes), superseded)
    )
    keys = [ASSET, FAULT_DATE, *values]
    undone = differing.join(superseded, on=keys, how="semi", nulls_equal=True)
    return changes & ((stale.scatter(undone[NEW], True) & ~same_dump) | written_later)
