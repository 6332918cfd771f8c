"""Whether 03/04/2025 is in March or April: shown by the file, or set, but never guessed."""

import polars as pl

from meterdx.errors import InputError
from meterdx.exports.dates import ORDERS, DateColumn

# One odd value among this many is a slip; more are a second convention.
SLIP = 10
# Dates that were rounded to the 1st or the 15th would read, year-first, as this year or earlier.
RECENT_YEAR = 2015


def choose_order(
    column: DateColumn, others: list[DateColumn], setting: str | None, remembered: str | None = None
) -> str:
    """The order that the column shows, else the others', the setting's or earlier files'."""
    if not column.readings["depends"].any():
        return setting or ORDERS[0]
    _refuse_half_converted(column)
    possible = _possible(column)
    if setting and setting not in possible:
        # A date or two against the setting may be slips; more show that this file is different.
        readable = column.readings.count()
        if len(possible) == 1 and readable[possible[0]].item() - readable[setting].item() > 2:
            return possible[0]
        if possible:
            raise InputError(
                f"reading.date_order is {setting}, but column '{column.header}' has "
                f"'{_example(column, possible[0], setting)}', which is {possible[0]}."
            )
    if not possible:
        if setting:
            return setting
        raise InputError(
            f"column '{column.header}' mixes day-first dates such as "
            f"'{_example(column, ORDERS[0], ORDERS[1])}' with month-first ones such as "
            f"'{_example(column, ORDERS[1], ORDERS[0])}'. Export it again in one order, or set "
            "reading.date_order to take the dates of one kind."
        )
    for other in others:
        possible = [order for order in possible if order in _possible(other)] or possible
    first = column.readings[possible[0]]
    rival = next((order for order in possible if not column.readings[order].equals(first)), None)
    if rival is None:
        return possible[0]
    if setting:
        return setting if setting in possible else possible[0]
    if remembered in possible:
        return remembered
    choices = " or ".join(f'"{order}"' for order in possible)
    raise InputError(
        f"the dates in column '{column.header}', such as "
        f"'{_example(column, possible[0], rival)}', could be read either way round. "
        f"Set reading.date_order to {choices}."
    )


def shown_order(column: DateColumn) -> str | None:
    possible = _possible(column)
    return possible[0] if len(possible) == 1 else None


def refuse_year_first(column: DateColumn) -> None:
    """24-Apr-17 is taken for day-first. Not so where that scatters a few recent months widely."""
    by_day, by_year = (column.readings[order].dt.year() for order in (ORDERS[0], ORDERS[2]))
    if column.readings["depends"].any() or by_year.null_count() > by_day.null_count():
        return
    if by_year.n_unique() + 2 <= by_day.n_unique() and (by_year > RECENT_YEAR).all():
        raise InputError(
            f"the dates in column '{column.header}', such as "
            f"'{_example(column, ORDERS[2], ORDERS[0])}', seem to start with the year. "
            'Set reading.date_order to "year-first" or "day-first".'
        )


def _possible(column: DateColumn) -> list[str]:
    """The orders that no more than a slip speaks against. Empty if the column mixes two."""
    if not column.readings["depends"].any():
        return list(ORDERS)
    readings = column.readings.filter("depends")

    def only(order: str, other: str) -> int:
        return int((readings[order].is_not_null() & readings[other].is_null()).sum())

    return [
        order
        for order in ORDERS
        if all(only(other, order) * SLIP <= only(order, other) for other in ORDERS)
    ]


def _example(column: DateColumn, order: str, other: str) -> str:
    """A date that only `order` can read, or else one that the two read differently."""
    differs = pl.col(order).is_not_null() & pl.col(order).ne_missing(pl.col(other))
    found = column.readings.filter(differs).sort(pl.col(other).is_not_null(), maintain_order=True)
    return str(next(iter(found["written"]), ""))


def _refuse_half_converted(column: DateColumn) -> None:
    """Excel in the wrong locale swaps day and month where it can, and leaves the rest as text."""
    day = pl.coalesce(ORDERS).dt.day()
    texts = column.readings.filter("depends").select(day).to_series().drop_nulls()
    dates = column.readings.filter(~pl.col("depends")).select(day).to_series().drop_nulls()
    if min(len(texts), len(dates)) > 5 and (texts > 12).all() and (dates <= 12).all():
        raise InputError(
            f"in column '{column.header}', a spreadsheet converted the dates up to the 12th of a "
            "month and left the others as text, so it has swapped days and months. Use the export "
            "as it was before it was opened."
        )
