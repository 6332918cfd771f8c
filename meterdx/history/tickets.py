"""A ticket number identifies a fault, whatever date a row gives it.

One work order may cover several meters, so two sound asset numbers are always two faults.
"""

import polars as pl

from meterdx.exports.assets import identity
from meterdx.exports.labels import is_vague, means_open
from meterdx.exports.reading import MINUTE
from meterdx.history.matching import (
    KEY,
    NEW,
    NO_PAIRS,
    OLD,
    OPEN,
    SOUND,
    UNSOUND,
    Matching,
    differences,
)
from meterdx.history.merged import TICKET_KEY
from meterdx.history.texts import of_one_fault
from meterdx.schema import ASSET, FAULT_DATE, FAULT_TYPE
from meterdx.settings import FaultTypes

ROW, VAGUE, ALONE = "_row", "_vague", "_alone"
# A report, a result and a retest. More rows under one number, with no asset, are several meters.
MOST_ROWS_OF_A_FAULT = 3
FEWEST_REUSED = 3


def ticket_keys(tickets: pl.Series) -> pl.Series:
    """Null where a number is blank or damaged, or is a word such as "TBD"."""
    keys = identity(tickets)
    words = keys.filter(~keys.str.contains("[0-9]")).unique()
    if words.is_empty():
        return keys.alias(TICKET_KEY)
    words = words.filter(means_open(words, FaultTypes()) | is_vague(words))
    return keys.set(keys.is_in(words.implode()).fill_null(False), None).alias(TICKET_KEY)


def pair_by_ticket(held: pl.DataFrame, rows: pl.DataFrame, attributes: list[str]) -> pl.DataFrame:
    tickets = rows[TICKET_KEY].drop_nulls()
    if tickets.is_empty():
        return NO_PAIRS
    old = held.with_row_index(OLD).filter(pl.col(TICKET_KEY).is_in(tickets.implode()))
    new = rows.with_row_index(NEW).filter(pl.col(TICKET_KEY).is_in(old[TICKET_KEY].implode()))
    old, new = (side.with_columns(side[TICKET_KEY].is_unique().alias(ALONE)) for side in (old, new))
    matching = Matching.of(old, new)
    matching.match([TICKET_KEY, KEY, FAULT_DATE, FAULT_TYPE], SOUND, SOUND)
    matching.match([TICKET_KEY, KEY], SOUND, SOUND)
    matching.match([TICKET_KEY, FAULT_DATE, *attributes, FAULT_TYPE], UNSOUND, UNSOUND)
    matching.match([TICKET_KEY, FAULT_DATE, *attributes], UNSOUND, UNSOUND)

    by_number = Matching(matching.old.filter(ALONE), matching.new.filter(ALONE), NO_PAIRS)
    by_number.match([TICKET_KEY], old_side=UNSOUND)
    by_number.match([TICKET_KEY], new_side=UNSOUND)
    pairs = by_number.pairs
    believed = _same_fault(held[pairs[OLD]], rows[pairs[NEW]], attributes)
    return pl.concat([matching.pairs, pairs.filter(believed)])


def _same_fault(old: pl.DataFrame, new: pl.DataFrame, attributes: list[str]) -> pl.Series:
    """False where a number was used again, as by a counter that starts afresh in every file."""
    moved = (old[FAULT_DATE] != new[FAULT_DATE]).fill_null(False)
    differing = differences(old, new, attributes)
    unlike = moved & (differing * 3 >= max(len(attributes), 1))
    if unlike.sum() >= max(FEWEST_REUSED, moved.sum() / 2):
        return pl.repeat(False, old.height, eager=True)
    return ~(unlike & (differing > 1))


def one_row_per_fault(rows: pl.DataFrame, attributes: list[str], texts: list[str]) -> pl.DataFrame:
    """Join the rows of one export that follow a ticket from its report to its result."""
    tickets = rows[TICKET_KEY].drop_nulls()
    if tickets.n_unique() == len(tickets):
        return rows
    rows = rows.with_row_index(ROW)
    shared = rows.filter(pl.col(TICKET_KEY).is_duplicated() & pl.col(TICKET_KEY).is_not_null())
    shared = shared.with_columns(
        identity(shared[ASSET]).alias(KEY), is_vague(shared[FAULT_TYPE]).alias(VAGUE)
    )
    days, undated = pl.col(FAULT_DATE).n_unique(), pl.col(FAULT_DATE).count() == 0
    one_meter = pl.all_horizontal(
        undated | ((days == pl.len()) & (pl.len() <= MOST_ROWS_OF_A_FAULT)),
        *(pl.col(name).drop_nulls().n_unique() <= 1 for name in attributes),
    )
    follows = undated | (days > 1) | (OPEN.n_unique() > 1)
    one_fault = follows & (SOUND.any() | one_meter)
    shared = shared.filter(pl.len().over(TICKET_KEY, KEY) > 1)
    shared = shared.filter(one_fault.over(TICKET_KEY, KEY)).sort(FAULT_DATE, ROW)
    label = pl.col(FAULT_TYPE)
    written = [column for name in texts for column in of_one_fault(name)]
    apart = [ROW, FAULT_DATE, MINUTE, FAULT_TYPE, *(each.meta.output_name() for each in written)]
    joined = shared.group_by(TICKET_KEY, KEY).agg(
        pl.exclude(apart).drop_nulls().last(),
        *written,
        pl.first(FAULT_DATE, MINUTE),
        pl.min(ROW),
        label.filter(~pl.col(VAGUE)).drop_nulls().last().fill_null(label.drop_nulls().last()),
    )
    others = rows.filter(~pl.col(ROW).is_in(shared[ROW].implode()))
    return pl.concat([others, joined.select(rows.columns)]).sort(ROW).drop(ROW)
