"""Dumps: exports that restate what the history holds, with or without news."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import polars as pl

from meterdx.exports.assets import identity
from meterdx.history.entries import Origin
from meterdx.history.incoming import Incoming
from meterdx.history.matching import (
    ANY,
    KEY,
    NEW,
    NO_PAIRS,
    OLD,
    UNSOUND,
    Matching,
    differences,
    zip_equal,
)
from meterdx.history.merged import SOURCE, TICKET_KEY, Merged, Step
from meterdx.schema import ASSET, FAULT_DATE, FAULT_TYPE

NEARLY_ALL = 0.9
# Fewer days or rows than these agree by chance, as where two increments share a day.
FEWEST_DAYS, FEWEST = 3, 5
FEWEST_LOOKALIKES = 20
# Files copied one after another differ by less than this in age, whatever their contents' age.
CLEARLY_OLDER_SECONDS = 60


@dataclass
class Overlap:
    """The period that both the history and an export cover, given their fault dates."""

    held: pl.Series
    offered: pl.Series

    @cached_property
    def days(self) -> pl.DataFrame:
        """The number of `held` and of `offered` rows on each day of it that has any."""
        held, offered = (
            dates.drop_nulls().value_counts(name=name)
            for name, dates in (("held", self.held), ("offered", self.offered))
        )
        day = pl.col(FAULT_DATE)
        spans = (day.filter(pl.col(side) > 0) for side in ("held", "offered"))
        inside = (day.is_between(span.min(), span.max()) for span in spans)
        days = held.join(offered, on=FAULT_DATE, how="full", coalesce=True)
        return days.with_columns(pl.col("held", "offered").fill_null(0)).filter(*inside)

    def is_repeated_by(self, pairs: int, share: float = NEARLY_ALL) -> bool:
        return self.days.height >= FEWEST_DAYS and pairs >= share * int(self.days["held"].sum())

    @property
    def is_even(self) -> bool:
        """Two regions' exports seldom have the same number of faults on a day. Two dumps do."""
        return (self.days["held"] == self.days["offered"]).sum() * 3 >= self.days.height * 2


def pair_restated(
    matching: Matching,
    held: pl.DataFrame,
    rows: pl.DataFrame,
    features: list[str],
    overlap: Overlap,
    paired_already: int,
) -> None:
    """Pair rows without identity that a dump has corrected or renamed.

    Nothing is paired unless the export proves to be a dump of the period that it covers.
    """
    if matching.done or not (matching.old[KEY].has_nulls() or matching.new[KEY].has_nulls()):
        return
    certain = paired_already + matching.pairs.height
    plainly = overlap.is_repeated_by(certain)
    if not plainly and not (overlap.days.height >= FEWEST_DAYS and overlap.is_even):
        return

    def agreement(*names: str) -> int:
        return zip_equal(matching.old, matching.new, [FAULT_DATE, *names]).height

    enough = NEARLY_ALL * agreement()
    steady = [name for name in features if agreement(name) >= enough]
    trial = Matching(matching.old, matching.new, NO_PAIRS)
    for keys in ([*features, FAULT_TYPE], features, [*steady, FAULT_TYPE], steady):
        trial.match_timed([FAULT_DATE, *keys], UNSOUND, ANY)
        trial.match_timed([FAULT_DATE, *keys], ANY, UNSOUND)
    old, new = held[trial.pairs[OLD]], rows[trial.pairs[NEW]]
    varied = sum(rows[name].n_unique() > 1 for name in features)
    differing, relabelled = differences(old, new, features), differences(old, new, [FAULT_TYPE])
    close = (differing == 0) | ((differing <= max(varied // 2, 1)) & (relabelled == 0))
    found = trial.pairs.filter(close)
    if plainly or (overlap.is_repeated_by(total := certain + found.height) and total >= FEWEST):
        matching.take(found)


def lookalikes(matching: Matching, overlap: Overlap) -> int:
    """How many new rows without identity double the held ones of their day, if that is many."""
    if matching.done or matching.new[KEY].null_count() < FEWEST_LOOKALIKES:
        return 0
    unknown = matching.new.filter(UNSOUND, pl.col(TICKET_KEY).is_null())
    count = zip_equal(matching.old, unknown, [FAULT_DATE]).height
    return count if count >= FEWEST_LOOKALIKES and overlap.is_repeated_by(count, 0.25) else 0


def stale_rows(
    merged: Merged,
    origin: Origin,
    offered: Incoming,
    old: pl.DataFrame,
    new: pl.DataFrame,
    changes: pl.Series,
    values: list[str],
) -> pl.Series:
    """The differing rows that are older news than their record, though they arrived later.

    Only a dump can be stale: an export that mostly repeats the history and reaches no further.
    """
    size, newest = offered.counts["rows"], offered.newest
    stale = pl.repeat(False, len(changes), eager=True)
    if not changes.any() or changes.sum() * 2 >= len(changes):
        return stale
    if (newest or date.min) > max(step.newest or date.min for step in merged.steps):
        return stale

    def from_exports(chosen: Callable[[Step], bool]) -> pl.Series:
        return old[SOURCE].is_in([at for at, step in enumerate(merged.steps) if chosen(step)])

    written_later = from_exports(
        lambda step: step.modified - origin.modified > CLEARLY_OLDER_SECONDS
    )
    # The next edition of the very dump that made a correction may take it back.
    same_dump = from_exports(
        lambda step: step.newest == newest and size / 2 < step.counts["rows"] <= size
    )
    # A row that was found by its ticket may lack the record's asset number and date.
    differing = new.with_columns(old[ASSET], old[FAULT_DATE], old[TICKET_KEY])
    differing, superseded = (
        frame.with_columns(identity(frame[ASSET]))
        for frame in (differing.with_row_index(NEW).filter(changes), merged.superseded)
    )
    keys = [ASSET, FAULT_DATE, TICKET_KEY, *values]
    undone = differing.join(superseded, on=keys, how="semi", nulls_equal=True)
    return changes & ((stale.scatter(undone[NEW], True) & ~same_dump) | written_later)
