"""Workbooks whose text stays text, written a row at a time.

`DataFrame.write_excel` is no quicker, holds every cell in memory, and makes links of users' text.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from meterdx.errors import InputError
from meterdx.system.storage import replacing

EXCEL_ROWS = 1_048_575
EXCEL_COLUMNS = 16_384
# Excel takes 31 UTF-16 units, and two sheets of one name need room for a number.
NAME_UNITS = 25
MEASURED_ROWS = 200
# In points. A line in a Chinese font is taller.
LINE, TALL_LINE, TALLEST_ROW = 15, 19, 409
# Wrapping between words leaves the rest of a line empty.
FILLED = 0.85
HEADING = {"bold": True, "bg_color": "#e6ebf2", "text_wrap": True, "valign": "top"}


@dataclass(frozen=True)
class Column:
    title: str
    values: pl.Series
    number_format: str = "General"
    # In characters, of which a Chinese one counts as two.
    widest: int = 50
    narrowest: int = 0
    wrapped: bool = False


class Book:
    def __init__(self, workbook: Any) -> None:
        self._workbook = workbook

    def add_sheet(self, name: str, columns: Sequence[Column]) -> Any:
        """A table under a frozen heading with filters. Returns XlsxWriter's worksheet."""
        sheet = self._workbook.add_worksheet(self._free_name(name))
        heading = self._workbook.add_format(HEADING)
        widths, writers, cells = [_width(column) for column in columns], [], {}
        for at, column in enumerate(columns):
            method, number_format, cells[str(at)] = _typed(column)
            style = {"num_format": number_format, "text_wrap": column.wrapped, "valign": "top"}
            writers.append((at, getattr(sheet, method), self._workbook.add_format(style)))
            sheet.set_column(at, at, widths[at])
            sheet.write_string(0, at, column.title, heading)
        sheet.set_row(0, _height(zip((column.title for column in columns), widths, strict=True)))
        table, wrapped = pl.DataFrame(cells), [at for at, c in enumerate(columns) if c.wrapped]
        for line, row in enumerate(table.iter_rows(), start=1):
            if wrapped:
                sheet.set_row(line, _height((str(row[at]), widths[at]) for at in wrapped))
            for value, (at, write, cell_style) in zip(row, writers, strict=True):
                if value is not None:
                    write(line, at, value, cell_style)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, table.height, max(table.width - 1, 0))
        return sheet

    def _free_name(self, wanted: str) -> str:
        """The nearest name that Excel allows. It keeps "History" for itself."""
        allowed = re.sub(r"[\[\]:*?/\\\x00-\x1f]", " ", wanted).encode("utf-16-le")
        stem = allowed[: 2 * NAME_UNITS].decode("utf-16-le", "ignore").strip("' ") or "_"
        taken = {"history", *(sheet.name.lower() for sheet in self._workbook.worksheets())}
        name, number = stem, 1
        while name.lower() in taken:
            number += 1
            name = f"{stem} ({number})"
        return name


@contextmanager
def new_book(path: Path, shape: tuple[int, int]) -> Iterator[Book]:
    """`shape` is that of the largest table that it is to hold."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    rows, columns = shape
    if rows > EXCEL_ROWS or columns > EXCEL_COLUMNS:
        raise InputError(
            f"Cannot write {path}: Excel holds {EXCEL_ROWS:,} rows of {EXCEL_COLUMNS:,} columns, "
            f"and the table has {rows:,} of {columns:,}. Name a .csv or .parquet file."
        )
    options = {"constant_memory": True, "use_zip64": True, "remove_timezone": True}
    with replacing(path) as draft:
        workbook = Workbook(draft, options)
        yield Book(workbook)
        try:
            workbook.close()
        except FileCreateError as error:
            raise OSError(str(error)) from None


def _typed(column: Column) -> tuple[str, str, pl.Series]:
    """The worksheet's method for a column, its number format, and the values to give it."""
    values = column.values
    if values.dtype.is_numeric():
        values = values.cast(pl.Float64)
        finite = values.set(~values.is_finite().fill_null(True), None)
        return "write_number", column.number_format, finite
    if values.dtype == pl.Boolean:
        return "write_boolean", "General", values
    if values.dtype == pl.Date:
        return "write_datetime", "yyyy-mm-dd", values
    if values.dtype == pl.Datetime:
        return "write_datetime", "yyyy-mm-dd hh:mm:ss", values
    return "write_string", "@", values.cast(pl.String)


def _shown(text: str) -> int:
    """Its width. A Chinese character takes three bytes, and two places."""
    return (len(text) + len(text.encode())) // 2


def _width(column: Column) -> int:
    values = column.values.head(MEASURED_ROWS).cast(pl.String).drop_nulls().to_list()
    widest = min(max(map(_shown, values), default=0), column.widest)
    # A heading wraps between its words.
    heading = min(max(map(_shown, column.title.split()), default=0), 30) + 1
    return max(widest, heading, column.narrowest) + 2


def _height(texts: Iterable[tuple[str, int]]) -> int:
    """Of a row, from its texts and their columns' widths. Not every spreadsheet works it out."""
    heights = (
        sum(math.ceil(_shown(line) / (FILLED * width)) or 1 for line in text.split("\n"))
        * (LINE if text.isascii() else TALL_LINE)
        for text, width in texts
    )
    return min(max(heights, default=LINE), TALLEST_ROW)
