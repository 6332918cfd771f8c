"""From an export's cells to its rows, each accepted, open, duplicate or rejected."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import polars as pl

from meterdx.errors import InputError
from meterdx.exports import limits
from meterdx.exports.assets import identity, read_assets
from meterdx.exports.dates import choose_order, latest_today, read_dates
from meterdx.exports.files import display_name, read_bytes, read_tables, refusing
from meterdx.exports.frames import from_frame
from meterdx.exports.furniture import drop_furniture
from meterdx.exports.headers import Wanted, assign, wanted_columns
from meterdx.exports.numbers import read_numbers
from meterdx.exports.table import RAGGED, Table
from meterdx.exports.values import plain, unify, unwrap
from meterdx.schema import ASSET, FAULT_DATE, FAULT_TYPE, FILE, LINE, OPERATION_DATE
from meterdx.settings import Settings

STATUS = "_status"
REASON = "_reason"
# The fault's minute of the day, which keeps apart two faults of one asset on one date.
MINUTE = "_minute"
STATUSES = ("accepted", "open", "duplicate", "rejected")
ALWAYS = (ASSET, OPERATION_DATE, FAULT_DATE, FAULT_TYPE)


@dataclass(frozen=True)
class Export:
    """`rows`, `written` and `minutes` have one entry for each data row, in the file's order."""

    name: str
    rows: pl.DataFrame
    written: pl.DataFrame
    minutes: pl.Series
    counts: dict[str, int]
    reasons: dict[str, int]
    headers: dict[str, str]
    ignored: list[str]
    notes: list[str]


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
    named = [each.name for each in wanted_columns(settings.columns) if each.named]
    if diagnosing:
        return Terms([FAULT_DATE, *(name for name in required if name != FAULT_TYPE)], strict=False)
    # A column that the settings have dropped is no longer asked for, whoever used it before.
    kept = {each.name for each in wanted_columns(settings.columns)}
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
    rows = _read_values(cells, wanted, headers, tables[0].separator, settings, terms)
    rows = _mark_duplicates(rows, cells, [each.name for each in wanted])
    counts = dict.fromkeys(STATUSES, 0) | dict(rows[STATUS].value_counts().iter_rows())
    rejected = rows.filter(pl.col(STATUS) == "rejected")
    reasons = dict(rejected[REASON].value_counts().sort("count", REASON, descending=True).rows())
    if terms.strict:
        _refuse_unusable(rows, rejected, reasons, cells)
    notes = [note for table in tables for note in table.notes]
    notes += _unreadable(rows, cells, wanted, headers, terms)
    return Export(
        name=name,
        rows=rows.select(*(each.name for each in wanted), FILE, LINE, STATUS, REASON),
        written=pl.DataFrame([unwrap(cells[each.name]) for each in wanted]),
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
    frames, headers, ignored = [], {}, {}
    for table in tables:
        taken = assign(table, settings.columns, terms.needed, terms.headers)
        others = [at for at in range(len(table.header)) if at not in taken.values()]
        headers |= {column: table.header[at] for column, at in taken.items()}
        ignored |= {table.header[at]: None for at in others if table.header[at]}
        label = f"{name} [{table.sheet}]" if len(tables) > 1 else name
        cells = drop_furniture(table, taken, settings.columns)
        _check_lengths(cells, table)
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
    longest = cells.select(pl.col(pl.String).str.len_bytes().max()).row(0, named=True)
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
) -> pl.DataFrame:
    values = []
    for each in wanted:
        if each.name == ASSET:
            values.append(read_assets(cells[ASSET]))
        elif each.numeric:
            header = headers.get(each.name, each.name)
            values.append(
                read_numbers(cells[each.name], header, separator, settings.reading.decimal)
            )
        elif each.name not in (OPERATION_DATE, FAULT_DATE):
            values.append(unify(cells[each.name]))
    faults = read_dates(cells[FAULT_DATE], headers[FAULT_DATE], terms.today)
    services = read_dates(
        cells[OPERATION_DATE], headers.get(OPERATION_DATE, ""), terms.today, rough=True
    )
    fault = faults.read(choose_order(faults, [services], settings.reading.date_order))
    service = services.read(choose_order(services, [faults], settings.reading.date_order))
    rows = cells.select(FILE, LINE, RAGGED).with_columns(
        *values,
        fault["date"].alias(FAULT_DATE),
        fault["minute"].alias(MINUTE),
        fault["blank"].alias("_no_fault_date"),
        service["date"].alias(OPERATION_DATE),
        service["blank"].alias("_no_service_date"),
    )
    problems = {
        "the row has the wrong number of cells": pl.col(RAGGED),
        "the fault date is missing": pl.col("_no_fault_date"),
        "the fault date is unreadable": pl.col(FAULT_DATE).is_null(),
        "the fault date is in the future": pl.col(FAULT_DATE) > terms.today,
        "the fault date is before the service date": pl.col(FAULT_DATE) < pl.col(OPERATION_DATE),
    }
    first = pl.coalesce(pl.when(problem).then(at) for at, problem in enumerate(problems.values()))
    return rows.with_columns(
        pl.Series(REASON, list(problems)).gather(rows.select(first).to_series())
    )


def _mark_duplicates(rows: pl.DataFrame, cells: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """A duplicate repeats an earlier row in every column, under a sound asset number."""
    shared = pl.col(ASSET).hash() ^ pl.col(FAULT_DATE).hash()
    keys = rows.select(shared).to_series()
    status = pl.Series(STATUS, STATUSES)
    number = pl.when(pl.col(REASON).is_not_null()).then(3).otherwise(pl.col(FAULT_TYPE).is_null())
    numbers = rows.select(number.cast(pl.UInt32)).to_series()
    if keys.n_unique() < len(keys):
        others = cells.select(pl.selectors.starts_with("_other_"))
        suspects = rows.select(*names, MINUTE, *others).with_row_index("_row")
        suspects = suspects.filter(keys.is_duplicated() & rows[REASON].is_null())
        suspects = suspects.filter(identity(suspects[ASSET]).is_not_null())
        repeats = suspects.filter(~pl.struct(pl.exclude("_row")).is_first_distinct())
        numbers = numbers.scatter(repeats["_row"], 2)
    return rows.with_columns(status.gather(numbers))


def _refuse_unusable(
    rows: pl.DataFrame, rejected: pl.DataFrame, reasons: dict[str, int], cells: pl.DataFrame
) -> None:
    if rows.is_empty():
        raise InputError("it has a header but no rows.")
    if rejected.height * 2 > rows.height:
        reason, count = next(iter(reasons.items()))
        at = (rows[REASON] == reason).arg_true()[0]
        raise InputError(
            f"{rejected.height:,} of its {rows.height:,} rows are rejected. In {count:,}, {reason}, "
            f"as on line {rows[LINE][at]} (fault date '{(cells[FAULT_DATE][at] or '')[:40]}')."
        )
    kinds = rows[FAULT_TYPE].filter(rows[REASON].is_null()).drop_nulls().n_unique()
    if kinds > limits.MAX_FAULT_TYPES:
        raise InputError(
            f"it has {kinds:,} different fault types, and the limit is {limits.MAX_FAULT_TYPES:,}. "
            "If that column is free text, name the right one in columns.fault_type."
        )


def _unreadable(
    rows: pl.DataFrame,
    cells: pl.DataFrame,
    wanted: list[Wanted],
    headers: dict[str, str],
    terms: Terms,
) -> list[str]:
    """A few unreadable features count as unknown. A column of them was misunderstood."""
    notes = []
    for name in (OPERATION_DATE, *(each.name for each in wanted if each.numeric)):
        lost = rows[name].is_null() & cells[name].is_not_null() & ~rows[RAGGED]
        if name == OPERATION_DATE:
            lost &= ~rows["_no_service_date"]
        texts = plain(cells[name].filter(lost))
        lines = rows[LINE].filter(lost).filter(texts.is_not_null())
        if lines.is_empty():
            continue
        note = (
            f"{len(lines):,} of the cells in column '{headers[name]}' cannot be read as "
            f"{'dates' if name == OPERATION_DATE else 'numbers'}, such as "
            f"'{texts.drop_nulls()[0][:40]}' on line {lines[0]}."
        )
        if terms.strict and len(lines) > max(rows[name].count(), 2):
            raise InputError(note)
        notes.append(f"{note} They count as unknown.")
    return notes
