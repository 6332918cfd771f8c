"""From an export's cells to its rows, each accepted, open, duplicate or rejected."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path

import polars as pl

from meterdx.errors import InputError
from meterdx.exports import limits
from meterdx.exports.columns import MINUTE, Cells, read_columns
from meterdx.exports.conventions import Conventions, form_of, recall
from meterdx.exports.dates import latest_today
from meterdx.exports.files import display_name, read_bytes, read_tables, refusing
from meterdx.exports.frames import from_frame
from meterdx.exports.furniture import drop_furniture
from meterdx.exports.headers import (
    LackingError,
    Wanted,
    assign,
    looks_like_a_record,
    wanted_columns,
)
from meterdx.exports.survey import hint
from meterdx.exports.table import RAGGED, Table
from meterdx.exports.values import unwrap
from meterdx.exports.verdicts import (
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
    ROLES,
    TICKET,
)
from meterdx.settings import Columns, Settings

__all__ = ["ALWAYS", "MINUTE", "Export", "Terms", "interpret", "read_export", "terms_for"]

ALWAYS = (ASSET, OPERATION_DATE, FAULT_DATE, FAULT_TYPE)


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
    # What the file itself showed of how it is written, and what earlier files said of its form.
    shown: Conventions
    recalled: Conventions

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
    remembered: Sequence[Conventions] = ()
    # Whether a row with a ticket number may do without a fault date.
    by_ticket: bool = False


def read_export(
    source: Path | pl.DataFrame,
    settings: Settings,
    *,
    diagnosing: bool = False,
    required: Sequence[str] = (),
    supplied: Collection[str] = (),
    remembered: Sequence[Conventions] = (),
) -> Export:
    """Read a file or a frame, refusing one that lacks any of the `required` record columns.

    When diagnosing, no fault type is needed and no number of problem rows refuses the file.
    Columns that are `supplied` from elsewhere are never needed.
    """
    terms = terms_for(settings, required, diagnosing=diagnosing, supplied=supplied)
    name = "the table" if isinstance(source, pl.DataFrame) else display_name(Path(source).name)
    with refusing(name):
        if isinstance(source, pl.DataFrame):
            tables = [from_frame(source, settings.reading)]
        else:
            tables = read_tables(read_bytes(Path(source)), settings, remembered)
        return interpret(name, tables, settings, replace(terms, remembered=remembered))


def terms_for(
    settings: Settings,
    required: Sequence[str],
    *,
    diagnosing: bool = False,
    supplied: Collection[str] = (),
) -> Terms:
    if diagnosing:
        needed = [name for name in required if name != FAULT_TYPE]
    else:
        # A column that the settings have dropped is no longer asked for, whoever used it before.
        needed = [FAULT_TYPE] + [
            each.name
            for each in wanted_columns(settings.columns)
            if (each.named or each.name in required)
            and each.kind != "kept"
            and each.name not in (TICKET, CONFIRMED_DATE)
        ]
    return Terms([FAULT_DATE, *(name for name in needed if name not in supplied)], not diagnosing)


def interpret(name: str, tables: Sequence[Table], settings: Settings, terms: Terms) -> Export:
    cells, ignored = _gather(name, tables, settings, terms)
    headers = cells.headers
    wanted = [
        each
        for each in wanted_columns(settings.columns)
        if each.name in headers or each.named or each.name in ALWAYS
    ]
    absent = [each for each in wanted if each.name not in headers]
    frame = cells.frame.with_columns(pl.lit(None, pl.String).alias(each.name) for each in absent)
    recalled = _recall(tables[0], headers, terms)
    values = read_columns(
        replace(cells, frame=frame), wanted, settings, recalled, terms.today, strict=terms.strict
    )
    rows = frame.select(FILE, LINE, RAGGED).with_columns(values.columns)
    # A date of confirmation is compared as written, with its time of day.
    others = frame.select(pl.col(f"^(_other_.*|{CONFIRMED_DATE})$"))
    compared = rows.select(*(each.name for each in wanted), MINUTE).with_columns(others)
    rows = judge(rows, compared, terms.today, by_ticket=terms.by_ticket)
    counts = {status: int((rows[STATUS] == status).sum()) for status in STATUSES}
    tally = rows[REASON].drop_nulls().value_counts()
    reasons = dict(tally.sort("count", REASON, descending=True).rows())
    if terms.strict:
        refuse_unusable(rows, reasons, frame)
    notes = [note for table in tables for note in table.notes] + values.notes
    notes += [f"It has no column '{e.header}'." for e in absent if e.header and e.kind == "kept"]
    for each in wanted:
        if each.name in headers and (each.numeric or each.name == OPERATION_DATE):
            notes += note_unreadable(
                rows, frame[each.name], headers[each.name], strict=terms.strict
            )
    return Export(
        name=name,
        rows=rows.select(*(each.name for each in wanted), FILE, LINE, STATUS, REASON),
        cells=frame.select(each.name for each in wanted),
        minutes=rows[MINUTE],
        counts={"rows": rows.height, **counts},
        reasons=reasons,
        headers=headers,
        ignored=ignored,
        notes=notes,
        shown=replace(values.shown, encoding=tables[0].encoding),
        recalled=recalled,
    )


def _recall(table: Table, used: Mapping[str, str], terms: Terms) -> Conventions:
    """A file to learn from must have an earlier one's very columns. One to diagnose need not."""
    form = form_of(table.header, table.separator)
    if table.in_memory:
        return recall(Conventions(), terms.remembered)
    if terms.strict:
        return recall(form, terms.remembered)
    found = recall(form_of(used.values(), table.separator), terms.remembered, partly=True)
    return replace(found, headers=form.headers)


def _gather(
    name: str, tables: Sequence[Table], settings: Settings, terms: Terms
) -> tuple[Cells, list[str]]:
    """The tables' data rows as one frame, and the headers of the columns that are not used."""
    frames = []
    headers: dict[str, str] = {}
    ignored: dict[str, None] = {}
    typed: set[str] = set()
    for table in tables:
        taken = _assign(table, settings, terms)
        others = [at for at in range(len(table.header)) if at not in taken.values()]
        headers |= {column: table.header[at] for column, at in taken.items()}
        ignored |= {table.header[at]: None for at in others if table.header[at]}
        typed |= {column for column, at in taken.items() if at in table.typed}
        label = f"{name} [{table.sheet}]" if len(tables) > 1 else name
        anchor = FAULT_DATE if FAULT_DATE in taken else TICKET
        cells = drop_furniture(table, taken, settings.columns, anchor)
        used = {taken[w.name]: w for w in wanted_columns(settings.columns) if w.name in taken}
        _check_cells(cells, table, used)
        frames.append(
            cells.select(
                pl.col(LINE).cast(pl.Int64),
                RAGGED,
                pl.lit(label).alias(FILE),
                *(pl.col(str(at)).alias(column) for column, at in taken.items()),
                *(pl.col(str(at)).alias(f"_other_{at}") for at in others),
            )
        )
    return Cells(pl.concat(frames, how="diagonal"), headers, frozenset(typed)), list(ignored)


def _assign(table: Table, settings: Settings, terms: Terms) -> dict[str, int]:
    try:
        return assign(table, settings.columns, terms.needed, terms.headers)
    except LackingError as error:
        if looks_like_a_record(table.header):
            raise
        advice = "Export that column too, or change the features under [columns]."
        if error.column in ROLES:
            advice = hint(table, error.column, settings.columns)
        if terms.strict and settings.columns == Columns():
            advice += " `meterdx init EXPORT` writes all the settings for an export."
        raise InputError(f"{error} {advice}") from None


def _check_cells(cells: pl.DataFrame, table: Table, used: Mapping[int, Wanted]) -> None:
    for at, each in used.items():
        if (cause := table.unreadable.get(str(at))) and not each.dispensable:
            raise InputError(f"column '{table.header[at]}' {cause}")
    short = [str(at) for at, each in used.items() if each.kind not in ("text", "kept")]
    sizes = cells.lazy().select(pl.col(short).str.len_bytes().max())
    longest = sizes.collect().row(0, named=True)
    for name in (name for name, size in longest.items() if (size or 0) > limits.MAX_CELL_LENGTH):
        lines = cells.filter(pl.col(name).str.len_chars() > limits.MAX_CELL_LENGTH)[LINE]
        if len(lines):
            raise InputError(
                f"line {lines[0]} has a cell of more than {limits.MAX_CELL_LENGTH:,} characters "
                f"in column '{table.header[int(name)][:40]}'. If it is free text, name it in "
                "columns.text."
            )
