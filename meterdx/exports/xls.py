"""xls workbooks, the binary format of Excel before 2007."""

import io
from typing import Any

import polars as pl

from meterdx.errors import InputError
from meterdx.exports import limits
from meterdx.exports.worksheet import (
    EXCEL_DIGITS,
    MERGES,
    NUMBERS,
    Sheet,
    format_codes,
    needs_restating,
)

# The day after 9999-12-31. The Macintosh calendar starts 1,462 days later.
LAST_DAY = 2_958_466


def read_xls(data: bytes) -> list[Sheet]:
    import xlrd

    try:
        book = xlrd.open_workbook(
            file_contents=data,
            formatting_info=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,
            logfile=io.StringIO(),
        )
    # xlrd meets damage with whichever exception its parsing runs into.
    except Exception as error:
        raise InputError(
            f"it is not a workbook that can be opened ({error}). It may be cut short, or "
            "protected by a password."
        ) from None
    rows = (sheet.row_values(at) for sheet in book.sheets() for at in range(sheet.nrows))
    limits.check_size(sum(len(cell) for row in rows for cell in row if isinstance(cell, str)))
    formats = format_codes([book.format_map[xf.format_key].format_str for xf in book.xf_list])
    return [_read_sheet(sheet, formats.to_list()) for sheet in book.sheets() if sheet.nrows]


def _read_sheet(sheet: Any, formats: list[str | None]) -> Sheet:
    import xlrd

    limits.check_shape(sheet.nrows, sheet.ncols)
    columns: list[list[str | None]] = [[None] * sheet.nrows for _ in range(sheet.ncols)]
    numbers = []
    for row, cells in enumerate(sheet.get_rows()):
        for at, cell in enumerate(cells):
            if cell.ctype == xlrd.XL_CELL_TEXT:
                columns[at][row] = cell.value or None
            elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
                columns[at][row] = "true" if cell.value else "false"
            elif (
                cell.ctype == xlrd.XL_CELL_DATE
                and 0 <= cell.value < LAST_DAY - 1462 * sheet.book.datemode
            ):
                moment = xlrd.xldate_as_datetime(cell.value, sheet.book.datemode)
                columns[at][row] = moment.isoformat(" ", "seconds")
            elif cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                columns[at][row] = text = f"{cell.value:.{EXCEL_DIGITS}G}"
                numbers.append((row, at, text, formats[cell.xf_index]))
    found = pl.DataFrame(numbers, NUMBERS, orient="row")
    merges = [(top, left, end - 1) for top, end, left, _ in sheet.merged_cells]
    return Sheet(
        name=sheet.name,
        visible=not sheet.visibility,
        grid=pl.DataFrame([pl.Series(str(at), each, pl.String) for at, each in enumerate(columns)]),
        numbers=found.filter(needs_restating()),
        merges=pl.DataFrame(merges, MERGES, orient="row"),
        numeric_columns=frozenset(found["column"]),
        unsaved={},
    )
