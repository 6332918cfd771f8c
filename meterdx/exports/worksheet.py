"""A worksheet as its reader sees it in Excel, which is not always what its cells hold."""

from dataclasses import dataclass

import polars as pl

from meterdx.exports import limits
from meterdx.exports.headers import find_header, header_at, recognised
from meterdx.exports.table import RAGGED, Table
from meterdx.schema import LINE
from meterdx.settings import Columns

NUMBERS = pl.Schema({"row": pl.Int64, "column": pl.Int64, "value": pl.String, "format": pl.String})
MERGES = pl.Schema({"row": pl.Int64, "column": pl.Int64, "last": pl.Int64})
# Formats that show zeros which the number lacks, as in 007 and 1.10.
PADDED = r"^(?:00+|0\.0+)$"
EXCEL_DIGITS = 15


@dataclass(frozen=True)
class Sheet:
    """Rows and columns count from 0, and `grid` starts at A1."""

    name: str
    visible: bool
    grid: pl.DataFrame
    # The numeric cells for which `needs_restating` holds.
    numbers: pl.DataFrame
    # The first cell and the last row of each merged range.
    merges: pl.DataFrame
    numeric_columns: frozenset[int]
    # By column: how many formulas were saved without their results.
    unsaved: dict[int, int]


def format_codes(formats: list[str | None]) -> pl.Series:
    """How each format shows a positive number. "0.00_ " only keeps room for a bracket."""
    return pl.Series(formats, dtype=pl.String).str.replace(r"(?:_.)?(?:;.*)?$", "")


def needs_restating() -> pl.Expr:
    number = pl.col("value").cast(pl.Float64, strict=False)
    return (number.abs() >= 10.0**EXCEL_DIGITS) | pl.col("format").str.contains(PADDED)


def as_table(sheet: Sheet, columns: Columns) -> Table:
    grid = _restate(sheet.grid, sheet.numbers)
    rows = grid.head(limits.HEADER_ROWS).rows()
    at, _ = find_header(rows, columns)
    header = header_at(rows, at)
    known = [str(place) for place, name in enumerate(header) if recognised([name], columns)]
    grid = _fill_merged(grid, sheet.merges.filter(pl.col("row") > at), known or grid.columns)
    cells = grid.with_row_index(LINE, offset=1).with_columns(pl.lit(False).alias(RAGGED))
    cells = cells.slice(at + 1)
    unreadable, notes = {}, []
    for place, count in sheet.unsaved.items():
        cause = f"has formulas that were saved without their results ({count:,})."
        if place < grid.width and count * 2 > cells[str(place)].replace("0", None).count():
            unreadable[str(place)] = f"{cause} Open the workbook in Excel and save it."
        elif place < grid.width:
            notes.append(f"Column '{header[place]}' {cause} They count as blank.")
    typed = [place for place in sorted(sheet.numeric_columns) if place < grid.width]
    return Table(
        header,
        cells,
        tuple("".join(filter(None, row)) for row in rows[:at]),
        sheet=sheet.name,
        hidden=not sheet.visible,
        notes=tuple(notes),
        typed=tuple(place for place in typed if not cells[str(place)].str.contains(",").any()),
        unreadable=unreadable,
    )


def _restate(grid: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """Give numbers the zeros that their format shows, and none of the digits that Excel lost."""
    value, zeros = pl.col("value"), pl.col("format").str.len_bytes()
    number = value.cast(pl.Float64, strict=False)
    digits = number.cast(pl.String).str.strip_suffix(".0")
    decimals = digits.str.extract(r"^-?\d+\.(\d+)$")
    # Programs other than Excel may write a 16th digit, and then none in the column is lost.
    whole = value.str.contains(rf"^\d{{{EXCEL_DIGITS}}}[1-9]$").any().over("column")
    text = (
        pl.when(whole & value.str.contains(r"^\d{16}$") & (number < 2.0**53))
        .then(value)
        .when(number.abs() >= 10.0**EXCEL_DIGITS)
        .then(number.map_batches(_with_exponent, return_dtype=pl.String))
        .when(pl.col("format").str.starts_with("00") & digits.str.contains(r"^\d+$"))
        .then(digits.str.zfill(zeros))
        .when(pl.col("format").str.starts_with("0.") & decimals.is_not_null())
        .then(digits.str.extract(r"^(.*\.)") + decimals.str.pad_end(zeros - 2, "0"))
    )
    restated = numbers.filter(pl.col("row") < grid.height, pl.col("column") < grid.width)
    restated = restated.select("row", "column", text=text).drop_nulls().sort("row")
    return grid.with_columns(
        grid[str(column)].clone().scatter(cells["row"], cells["text"])
        for (column,), cells in restated.group_by("column")
    )


def _with_exponent(numbers: pl.Series) -> pl.Series:
    texts = pl.Series([f"{number:.14E}" for number in numbers.fill_null(0)], dtype=pl.String)
    return texts.str.replace(r"\.?0*E", "E")


def _fill_merged(grid: pl.DataFrame, merges: pl.DataFrame, known: list[str]) -> pl.DataFrame:
    """A merged cell speaks for each row that it spans, unless that row only continues a record."""
    row, last = pl.col("row"), pl.col("last").clip(upper_bound=grid.height - 1)
    merges = merges.filter(row < last, pl.col("column") < grid.width)
    if merges.is_empty():
        return grid
    limits.check_cells(merges.select((last - row).sum()).item())
    own = grid.select(pl.any_horizontal(pl.col(known).is_not_null())).to_series()
    below = merges.select("row", "column", target=pl.int_ranges(row + 1, last + 1))
    below = below.explode("target").sort("target")
    below = below.filter(own.gather(below["target"]))
    return grid.with_columns(
        grid[str(column)].clone().scatter(cells["target"], grid[str(column)].gather(cells["row"]))
        for (column,), cells in below.group_by("column")
    )
