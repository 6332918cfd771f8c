"""From a register's cells to its meters: one row for each meter or cohort, and spell of service."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from meterdx.errors import InputError
from meterdx.exports.assets import identity, read_assets
from meterdx.exports.date_order import choose_order
from meterdx.exports.dates import latest_today, read_dates
from meterdx.exports.files import display_name, find_exports, refusing
from meterdx.exports.furniture import drop_furniture
from meterdx.exports.headers import KEYS, Wanted, assign, key, wanted_columns
from meterdx.exports.numbers import read_numbers
from meterdx.exports.table import RAGGED, Table
from meterdx.exports.values import unify, verbatim
from meterdx.register.blocks import read_blocks
from meterdx.schema import ASSET, LINE, METERS, OPERATION_DATE, REMOVAL_DATE
from meterdx.settings import Columns, Settings
from meterdx.wording import Notice, notice, words

# What all spellings of an asset number share; null for a cohort, or a damaged number.
IDENTITY = "_identity"
MAX_ROWS = 100_000_000
MAX_COHORT = 100_000_000
ALIASES = {
    REMOVAL_DATE: "removed_date date_removed remove_date rmv_date removal_time retirement_date "
    "decommission_date decommissioning_date out_of_service_date "
    "拆除日期 拆除时间 拆表日期 拆回日期 退运日期 退役日期",
    METERS: "meter_count number_of_meters quantity qty count 数量 电能表数量 电表数量 只数",
}
# These describe what befell a meter and not the meter, so in a register they hold the answer.
OUTCOMES = ("equipment_status", "fault_source")
UNREADABLE = "_unreadable"


@dataclass(frozen=True)
class Listing:
    """One edition as it was read. In `meters`, an attribute is a Categorical column."""

    name: str
    meters: pl.DataFrame
    notes: tuple[Notice, ...]


def attributes_of(meters: pl.DataFrame) -> list[str]:
    return [name for name, kind in meters.schema.items() if kind == pl.Categorical]


def read_register(
    source: Path | pl.DataFrame, settings: Settings, also: Sequence[str] = ()
) -> Listing:
    """`also` names attributes to read besides those that the settings do."""
    name = "the table" if isinstance(source, pl.DataFrame) else display_name(source.name)
    wanted = _wanted(settings.columns, also)
    with refusing(f"the register {name}"):
        cells, headers, last = _gather(read_blocks(source, settings), wanted, settings)
        rows = _read_values(cells, wanted, headers, last, settings)
        rows, rejections = _reject(rows)
    meters = _without_repeats(rows)
    notes = list(rejections)
    if repeats := rows.height - meters.height:
        notes.append(notice("register_repeats", rows=repeats))
    if undated := meters[OPERATION_DATE].null_count():
        notes.append(notice("register_undated", rows=undated))
    return Listing(name, meters, tuple(notes))


def newest_edition(path: Path) -> Path:
    """The file itself, or the newest in a folder of editions."""
    return max(reversed(find_exports([path])), key=lambda file: file.stat().st_mtime)


def fillable(columns: Iterable[str]) -> tuple[str, ...]:
    """Those of a register's columns that a record can have too."""
    return tuple(name for name in columns if name not in (ASSET, IDENTITY, REMOVAL_DATE, METERS))


def offered_by(path: Path, settings: Settings) -> tuple[str, ...]:
    """What a register could fill in, going by its header."""
    with refusing(f"the register {display_name(path.name)}"):
        table = next(read_blocks(path, settings))
        taken = assign(table, settings.columns, [OPERATION_DATE], {}, _wanted(settings.columns, ()))
    return fillable(taken) if ASSET in taken else ()


def _wanted(columns: Columns, also: Sequence[str]) -> list[Wanted]:
    """A register comes from another system, so a header given for exports is only one guess."""
    wanted = [
        replace(each, keys=(*each.keys, *KEYS.get(each.name, ())))
        for each in wanted_columns(columns)
        if each.name in (ASSET, OPERATION_DATE)
        or (each.kind in ("categorical", "numeric", "kept") and each.name not in OUTCOMES)
    ]
    for role, aliases in ALIASES.items():
        header = getattr(columns, role)
        keys = tuple(map(key, [header] if header else [role, *aliases.split()]))
        wanted.append(Wanted(role, keys, "numeric" if role == METERS else "date", header))
    known = {*OUTCOMES, *(each.name for each in wanted)}
    others = (name for name in also if name not in known and not name.startswith(("_", "^", "*")))
    return wanted + [
        Wanted(name, tuple(KEYS.get(name, [key(name)])), "categorical") for name in others
    ]


def _gather(
    tables: Iterable[Table], wanted: list[Wanted], settings: Settings
) -> tuple[pl.DataFrame, dict[str, str], Table]:
    """The wanted cells, their headers, and the last table.

    Dates and attributes have few values, so they are held as codes.
    """
    needed = [OPERATION_DATE, *(role for role in ALIASES if getattr(settings.columns, role))]
    blocks: list[pl.DataFrame] = []
    headers: dict[str, str] = {}
    for table in tables:
        taken = assign(table, settings.columns, needed, {}, wanted)
        headers |= {name: table.header[at] for name, at in taken.items()}
        cells = drop_furniture(table, taken, settings.columns, OPERATION_DATE)
        block = cells.select(pl.col(LINE).cast(pl.UInt32), RAGGED)
        for each in (each for each in wanted if each.name in taken):
            if cause := table.unreadable.get(str(taken[each.name])):
                raise InputError(f"column '{headers[each.name]}' {cause}")
            column = cells[str(taken[each.name])].alias(each.name)
            if each.name == ASSET:
                column = read_assets(column)
                block = block.with_columns(column, identity(column).alias(IDENTITY))
            else:
                plain = each.kind == "kept"
                block = block.with_columns(
                    verbatim(column) if plain else column.cast(pl.Categorical)
                )
        blocks.append(block)
        if sum(block.height for block in blocks) > MAX_ROWS:
            raise InputError(f"it has more than {MAX_ROWS:,} rows. List cohorts, not meters.")
    if ASSET not in headers and METERS not in headers:
        raise InputError(
            f"it has no column for {ASSET}, nor one for {METERS} with the size of each cohort. "
            "If it has one under another header, name that under [columns]."
        )
    return pl.concat(blocks, how="diagonal"), headers, table


def _read_values(
    cells: pl.DataFrame,
    wanted: list[Wanted],
    headers: dict[str, str],
    table: Table,
    settings: Settings,
) -> pl.DataFrame:
    if cells.is_empty():
        raise InputError("it has a header but no rows.")
    absent = {ASSET: None, IDENTITY: None, REMOVAL_DATE: None, METERS: "1"}
    cells = cells.with_columns(
        pl.lit(value, pl.String if name in (ASSET, IDENTITY) else pl.Categorical).alias(name)
        for name, value in absent.items()
        if name not in cells
    )

    def spellings(name: str) -> pl.Series:
        return cells[name].unique(maintain_order=True).cast(pl.String)

    def spread(values: pl.Series, name: str) -> pl.Series:
        """From each spelling's value to each row's."""
        known = cells[name].to_physical().fill_null(2**32 - 1)
        return known.replace_strict(known.unique(maintain_order=True), values).alias(name)

    started, ended = (
        read_dates(spellings(name), headers.get(name, name), latest_today(), rough=True)
        for name in (OPERATION_DATE, REMOVAL_DATE)
    )
    order = settings.reading.date_order
    starts, _ = started.read(choose_order(started, [ended], order))
    ends, blank = ended.read(choose_order(ended, [started], order))
    values = [
        spread(starts, OPERATION_DATE),
        spread(ends, REMOVAL_DATE),
        spread(ends.is_null() & ~blank, REMOVAL_DATE).alias(UNREADABLE),
    ]
    for each in (each for each in wanted if each.name in cells):
        if each.numeric:
            header, texts = headers.get(each.name, each.name), spellings(each.name)
            typed = header in (table.header[at] for at in table.typed)
            if each.name == METERS and not typed:
                # A count is whole, so a mark before three digits can only group thousands.
                texts = texts.str.replace_all(r"[.,](\d{3})\b", "$1")
            mark = "point" if typed else settings.reading.decimal
            numbers = read_numbers(texts, header, table.separator, mark)
            values.append(spread(numbers, each.name))
        elif each.kind == "categorical":
            values.append(spread(unify(spellings(each.name)).cast(pl.Categorical), each.name))
    return cells.with_columns(values)


def _reject(rows: pl.DataFrame) -> tuple[pl.DataFrame, list[Notice]]:
    count = pl.col(METERS)
    problems = {
        "register_ragged": pl.col(RAGGED),
        "register_bad_removal": pl.col(UNREADABLE),
        "register_removed_early": pl.col(REMOVAL_DATE) < pl.col(OPERATION_DATE),
        "register_bad_count": ~(count.is_between(0, MAX_COHORT) & (count % 1 == 0)).fill_null(
            False
        ),
    }
    total, notes = rows.height, []
    for code, problem in problems.items():
        found = rows.select(problem.fill_null(False)).to_series()
        if found.any():
            notes.append(notice(code, rows=int(found.sum()), line=rows[LINE].filter(found)[0]))
            rows = rows.filter(~found)
    if rows.height * 2 < total:
        raise InputError(" ".join(["most of its rows are rejected.", *map(words, notes)]))
    if rows[OPERATION_DATE].count() * 2 < total:
        raise InputError(f"most of its rows have no readable {OPERATION_DATE}.")
    rows = rows.drop(LINE, RAGGED, UNREADABLE).with_columns(count.cast(pl.UInt32))
    return rows, notes


def _without_repeats(rows: pl.DataFrame) -> pl.DataFrame:
    """A meter counts once for each time it was installed, and is in one place at a time."""
    known = rows[IDENTITY].is_not_null()
    keys = rows[IDENTITY].hash().filter(known).sort()
    repeated = keys.filter(keys == keys.shift())
    if repeated.is_empty():
        return rows
    again = rows[IDENTITY].hash().is_in(repeated.implode()) & known
    spells = (
        rows.filter(again)
        .sort(IDENTITY, OPERATION_DATE, REMOVAL_DATE, nulls_last=True, maintain_order=True)
        .unique([IDENTITY, OPERATION_DATE], keep="first", maintain_order=True)
    )
    following = pl.col(OPERATION_DATE).shift(-1).over(IDENTITY)
    spells = spells.with_columns(pl.min_horizontal(REMOVAL_DATE, following))
    return pl.concat([rows.filter(~again), spells])
