"""From an export's cells to its rows, each accepted, open, duplicate or rejected."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path

import polars as pl

from meterdx.errors import InputError
from meterdx.exports import limits
from meterdx.exports.assets import read_assets
from meterdx.exports.date_order import choose_order
from meterdx.exports.dates import DateColumn, latest_today, read_dates
from meterdx.exports.files import display_name, read_bytes, read_tables, refusing
from meterdx.exports.frames import from_frame
from meterdx.exports.furniture import drop_furniture
from meterdx.exports.headers import Wanted, assign, wanted_columns
from meterdx.exports.numbers import read_numbers
from meterdx.exports.table import RAGGED, Table
from meterdx.exports.values import read_text, unify, unwrap, verbatim
from meterdx.exports.verdicts import (
    NO_FAULT_DATE,
    NO_SERVICE_DATE,
    REASON,
    STATUS,
    STATUSES,
    judge,
    note_unreadable,
    refuse_unusable,
)
from meterdx.schema import (
    ASSET,
    CONFIRMED_DATE,
    FAULT_DATE,
    FAULT_TYPE,
    FILE,
    LINE,
    OPERATION_DATE,
    TICKET,
)
from meterdx.settings import Settings

# The fault's minute of the day, which keeps apart two faults of one asset on one date.
MINUTE = "_minute"
ALWAYS = (ASSET, OPERATION_DATE, FAULT_DATE, FAULT_TYPE)
READERS = {"identifier": read_assets, "text": read_text, "kept": verbatim}


@dataclass(frozen=True)
class Export:
    """`rows`, `written` and `minutes` have one entry for each data row, in the file's order."""

    name: str
    rows: pl.DataFrame
    cells: pl.DataFrame
    minutes: pl.Series
    counts: dict[str, int]
    reasons: dict[str, int]
    headers: dict[str, str]
    ignored: list[str]
    notes: list[str]

    @cached_property
    def written(self) -> pl.DataFrame:
        """The cells in the export's own words, under the record's column names."""
        return pl.DataFrame([unwrap(column) for column in self.cells])


@dataclass(frozen=True)
class Terms:
    """What is asked of an export. `headers` stand in for any that the settings no longer find."""

    needed: Sequence[str]
    strict: bool
    today: date = field(default_factory=latest_today)
    headers: Mapping[str, str] = field(default_factory=dict)


def read_export(
    source: Path | pl.DataFrame,
    settings: Settings,
    *,
    diagnosing: bool = False,
    required: Sequence[str] = (),
) -> Export:
    """Read a file or a frame, refusing one that lacks any of the `required` record columns.

    When diagnosing, no fault type is needed and no number of problem rows refuses the file.
    """
    terms = terms_for(settings, required, diagnosing=diagnosing)
    name = "the table" if isinstance(source, pl.DataFrame) else display_name(Path(source).name)
    with refusing(name):
        if isinstance(source, pl.DataFrame):
            tables = [from_frame(source)]
        else:
            tables = read_tables(read_bytes(Path(source)), settings)
        return interpret(name, tables, settings, terms)


def terms_for(settings: Settings, required: Sequence[str], *, diagnosing: bool = False) -> Terms:
    named = [
        each.name
        for each in wanted_columns(settings.columns)
        if each.named and each.kind != "kept" and each.name not in (TICKET, CONFIRMED_DATE)
    ]
    if diagnosing:
        return Terms([FAULT_DATE, *(name for name in required if name != FAULT_TYPE)], strict=False)
    # A column that the settings have dropped is no longer asked for, whoever used it before.
    kept = {each.name for each in wanted_columns(settings.columns) if not each.dispensable}
    return Terms([FAULT_DATE, FAULT_TYPE, *named, *(n for n in required if n in kept)], strict=True)


def interpret(name: str, tables: Sequence[Table], settings: Settings, terms: Terms) -> Export:
    cells, headers, ignored = _gather(name, tables, settings, terms)
    wanted = [
        each
        for each in wanted_columns(settings.columns)
        if each.name in headers or each.named or each.name in ALWAYS
    ]
    absent = [each.name for each in wanted if each.name not in headers]
    cells = cells.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
    rows, remarks = _read_values(cells, wanted, headers, tables[0].separator, settings, terms)
    # A date of confirmation is compared as written, with its time of day.
    others = cells.select(
        pl.selectors.starts_with("_other_")
        | pl.selectors.by_name(CONFIRMED_DATE, require_all=False)
    )
    compared = rows.select(*(each.name for each in wanted), MINUTE).with_columns(others)
    rows = judge(rows, compared, terms.today)
    counts = {status: int((rows[STATUS] == status).sum()) for status in STATUSES}
    tally = rows[REASON].drop_nulls().value_counts()
    reasons = dict(tally.sort("count", REASON, descending=True).rows())
    if terms.strict:
        refuse_unusable(rows, reasons, cells)
    notes = [note for table in tables for note in table.notes] + remarks
    notes += [
        f"It has no column '{each.header}'."
        for each in wanted
        if each.header and each.name in absent
    ]
    for each in wanted:
        if each.name in headers and (each.numeric or each.name == OPERATION_DATE):
            notes += note_unreadable(
                rows, cells[each.name], headers[each.name], strict=terms.strict
            )
    return Export(
        name=name,
        rows=rows.select(*(each.name for each in wanted), FILE, LINE, STATUS, REASON),
        cells=cells.select(each.name for each in wanted),
        minutes=rows[MINUTE],
        counts={"rows": rows.height, **counts},
        reasons=reasons,
        headers=headers,
        ignored=ignored,
        notes=notes,
    )


def _gather(
    name: str, tables: Sequence[Table], settings: Settings, terms: Terms
) -> tuple[pl.DataFrame, dict[str, str], list[str]]:
    """The tables' data rows as one frame, with record columns under their record names."""
    frames = []
    headers: dict[str, str] = {}
    ignored: dict[str, None] = {}
    for table in tables:
        taken = assign(table, settings.columns, terms.needed, terms.headers)
        others = [at for at in range(len(table.header)) if at not in taken.values()]
        headers |= {column: table.header[at] for column, at in taken.items()}
        ignored |= {table.header[at]: None for at in others if table.header[at]}
        label = f"{name} [{table.sheet}]" if len(tables) > 1 else name
        cells = drop_furniture(table, taken, settings.columns)
        prose = [
            each.name for each in wanted_columns(settings.columns) if each.kind in ("text", "kept")
        ]
        _check_lengths(cells.drop({str(taken[name]) for name in prose if name in taken}), table)
        frames.append(
            cells.select(
                pl.col(LINE).cast(pl.Int64),
                RAGGED,
                pl.lit(label).alias(FILE),
                *(pl.col(str(at)).alias(column) for column, at in taken.items()),
                *(pl.col(str(at)).alias(f"_other_{at}") for at in others),
            )
        )
    return pl.concat(frames, how="diagonal"), headers, list(ignored)


def _check_lengths(cells: pl.DataFrame, table: Table) -> None:
    sizes = cells.lazy().select(pl.col(pl.String).str.len_bytes().max())
    longest = sizes.collect().row(0, named=True)
    for at in (at for at, size in longest.items() if (size or 0) > limits.MAX_CELL_LENGTH):
        lines = cells.filter(pl.col(at).str.len_chars() > limits.MAX_CELL_LENGTH)[LINE]
        if len(lines):
            raise InputError(
                f"line {lines[0]} has a cell of more than {limits.MAX_CELL_LENGTH:,} characters "
                f"in column '{table.header[int(at)][:40]}'. A quote may have been left open."
            )


def _read_values(
    cells: pl.DataFrame,
    wanted: list[Wanted],
    headers: dict[str, str],
    separator: str | None,
    settings: Settings,
    terms: Terms,
) -> tuple[pl.DataFrame, list[str]]:
    def read(each: Wanted) -> pl.Series:
        if each.numeric:
            header = headers.get(each.name, each.name)
            return read_numbers(cells[each.name], header, separator, settings.reading.decimal)
        return READERS.get(each.kind, unify)(cells[each.name])

    def read_date(name: str) -> DateColumn:
        rough = name == OPERATION_DATE
        return read_dates(cells[name], headers.get(name, name), terms.today, rough=rough)

    dates = (FAULT_DATE, OPERATION_DATE)
    # Polars works on one series with one core, and releases the interpreter meanwhile.
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        pending = pool.map(read_date, dates)
        values = list(pool.map(read, (each for each in wanted if each.kind != "date")))
        faults, services = pending
    order = settings.reading.date_order
    fault, no_fault = faults.read(choose_order(faults, [services], order))
    service, no_service = services.read(choose_order(services, [faults], order))
    notes = []
    if CONFIRMED_DATE in cells:
        column = read_date(CONFIRMED_DATE)
        confirmed, notes = _read_confirmations(column, [faults, services], fault, order, terms)
        values.append(confirmed.alias(CONFIRMED_DATE))
    return cells.select(FILE, LINE, RAGGED).with_columns(
        *values,
        fault.alias(FAULT_DATE),
        faults.minutes.alias(MINUTE),
        no_fault.alias(NO_FAULT_DATE),
        service.alias(OPERATION_DATE),
        no_service.alias(NO_SERVICE_DATE),
    ), notes


def _read_confirmations(
    column: DateColumn, others: list[DateColumn], fault: pl.Series, order: str | None, terms: Terms
) -> tuple[pl.Series, list[str]]:
    """A record is whole without this date, so no trouble with it rejects a row or an export."""
    try:
        dates, blank = column.read(choose_order(column, others, order))
    except InputError as error:
        return fault.clear(len(fault)), [f"No date of confirmation is used: {error}"]
    dates = dates.set(((dates < fault) | (dates > terms.today)).fill_null(False), None)
    if lost := (dates.is_null() & ~blank).sum():
        return dates, [
            f"{lost:,} of the cells in column '{column.header}' hold no date between the fault "
            "and today. They count as unknown."
        ]
    return dates, []
