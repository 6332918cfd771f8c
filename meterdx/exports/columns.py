"""Each record column's cells as values of its kind, with a word on any that changed meaning."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from meterdx.errors import InputError
from meterdx.exports.assets import read_assets
from meterdx.exports.conventions import Conventions, agreed, agreed_orders
from meterdx.exports.date_order import choose_order, refuse_year_first, shown_order
from meterdx.exports.dates import DateColumn, read_dates
from meterdx.exports.headers import Wanted
from meterdx.exports.labels import means_open, rename_types
from meterdx.exports.numbers import read_numbers, shown_decimal
from meterdx.exports.values import FEW, fold, on_distinct, plain, read_text, unify, verbatim
from meterdx.exports.verdicts import NO_FAULT_DATE, NO_SERVICE_DATE
from meterdx.schema import CONFIRMED_DATE, FAULT_DATE, OPERATION_DATE
from meterdx.settings import Settings

# The fault's minute of the day, which keeps apart two faults of one asset on one date.
MINUTE = "_minute"
AS_WRITTEN = {"identifier": read_assets, "text": read_text, "kept": verbatim}
NAMED_IN_A_NOTE = 5


@dataclass(frozen=True)
class Cells:
    """An export's data rows under record names. `typed` columns were numbers, and not text."""

    frame: pl.DataFrame
    headers: dict[str, str]
    typed: frozenset[str]

    def header(self, name: str) -> str:
        return self.headers.get(name, name)


@dataclass(frozen=True)
class Values:
    columns: list[pl.Series]
    notes: list[str]
    shown: Conventions


def read_columns(
    cells: Cells,
    wanted: Sequence[Wanted],
    settings: Settings,
    recalled: Conventions,
    today: date,
    *,
    strict: bool,
) -> Values:
    numeric = [each.name for each in wanted if each.numeric and each.name not in cells.typed]
    mark = agreed(shown_decimal(cells.frame[name]) for name in numeric)
    decimal = settings.reading.decimal or mark or recalled.decimal

    def read(each: Wanted) -> tuple[pl.Series, list[str]]:
        written, header = cells.frame[each.name], cells.header(each.name)
        if each.numeric:
            said = "point" if each.name in cells.typed else decimal
            return read_numbers(written, header, recalled.separator, said), []
        if each.respelled:
            return _read_categories(written, header, settings, label=each.kind == "label")
        return AS_WRITTEN[each.kind](written), []

    def read_date(name: str) -> DateColumn:
        rough = name == OPERATION_DATE
        return read_dates(cells.frame[name], cells.header(name), today, rough=rough)

    names = [each.name for each in wanted if each.kind == "date"]
    # Polars works on one series with one core, and releases the interpreter meanwhile.
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        apply = pool.map if cells.frame.height > FEW else map
        pending = apply(read_date, names)
        others = list(apply(read, (each for each in wanted if each.kind != "date")))
        dates = dict(zip(names, pending, strict=True))
    if strict and not settings.reading.date_order:
        refuse_year_first(dates[FAULT_DATE])
    columns, notes = _settle_dates(dates, settings.reading.date_order, recalled, today)
    orders = ((each.shape, order) for each in dates.values() if (order := shown_order(each)))
    return Values(
        [*(column for column, _ in others), *columns],
        [*(note for _, remarks in others for note in remarks), *notes],
        replace(recalled, date_orders=agreed_orders(orders), decimal=mark, encoding=None),
    )


def _settle_dates(
    dates: dict[str, DateColumn], setting: str | None, recalled: Conventions, today: date
) -> tuple[list[pl.Series], list[str]]:
    def read(name: str) -> tuple[pl.Series, pl.Series]:
        column = dates[name]
        # A laboratory may have written its dates, so they don't speak for the others.
        others = [dates[other] for other in (FAULT_DATE, OPERATION_DATE) if other != name]
        order = choose_order(column, others, setting, recalled.date_orders.get(column.shape))
        values, blank = column.read(order)
        return values.alias(name), blank

    (fault, no_fault), (service, no_service) = read(FAULT_DATE), read(OPERATION_DATE)
    columns = [fault, no_fault.alias(NO_FAULT_DATE), service, no_service.alias(NO_SERVICE_DATE)]
    columns.append(dates[FAULT_DATE].minutes.alias(MINUTE))
    if CONFIRMED_DATE not in dates:
        return columns, []
    # A record is whole without this date, so no trouble with it rejects a row or an export.
    try:
        confirmed, blank = read(CONFIRMED_DATE)
    except InputError as error:
        unknown = fault.clear(len(fault)).alias(CONFIRMED_DATE)
        return [*columns, unknown], [f"No date of confirmation is used: {error}"]
    confirmed = confirmed.set(((confirmed < fault) | (confirmed > today)).fill_null(False), None)
    lost = (confirmed.is_null() & ~blank).sum()
    note = (
        f"{lost:,} of the cells in column '{dates[CONFIRMED_DATE].header}' hold no date between "
        "the fault and today. They count as unknown."
    )
    return [*columns, confirmed], [note] if lost else []


def _read_categories(
    written: pl.Series, header: str, settings: Settings, *, label: bool
) -> tuple[pl.Series, list[str]]:
    if not written.count():
        return written, []
    notes = []

    def tell(found: pl.Series, meaning: str) -> None:
        if len(found):
            more = len(found) - NAMED_IN_A_NOTE
            shown = ", ".join(found.head(NAMED_IN_A_NOTE)) + (f" and {more:,} more" * (more > 0))
            notes.append(f"In column '{header}', {meaning}: {shown}.")

    def read(distinct: pl.Series) -> pl.Series:
        names = rename_types(distinct, settings.fault_types) if label else distinct
        values = unify(_without_stray_stops(names) if label else names)
        if not label and values.equals(distinct):
            return values
        blanked = distinct.filter(values.is_null() & distinct.str.contains(r"\pL"))
        tell(_quoted(blanked), "read as blank")
        own = plain(names)
        # Letter case and spacing never tell two values apart, but zeros might.
        differs = (own != plain(values)) & (fold(own).str.contains("^[0-9]+$") | label)
        pairs = _quoted(own) + " as " + _quoted(values)
        tell(pairs.filter(differs).unique(maintain_order=True), "read in another spelling")
        if label:
            pending = means_open(values, settings.fault_types)
            words = _quoted(values.filter(pending).unique(maintain_order=True))
            tell(words, 'these mean "not known yet", so their faults are open')
            values = values.set(pending, None)
        return values

    return on_distinct(written, read), notes


def _without_stray_stops(labels: pl.Series) -> pl.Series:
    """Someone typed "clock." where the others typed "clock"."""
    bare = labels.str.strip_chars_end(".。 ")
    return bare.zip_with(fold(bare).is_in(fold(labels).implode()).fill_null(False), labels)


def _quoted(values: pl.Series) -> pl.Series:
    return "'" + values.str.strip_chars().str.head(40) + "'"
