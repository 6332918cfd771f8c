"""Excel workbooks: the sheets that hold records, as text."""

import io
import re
import zipfile
from dataclasses import replace

import polars as pl

from meterdx.errors import InputError
from meterdx.exports import limits
from meterdx.exports.headers import find_header
from meterdx.exports.table import RAGGED, Table, positions
from meterdx.schema import FAULT_DATE, LINE
from meterdx.settings import Settings


def read_workbook(data: bytes, settings: Settings) -> list[Table]:
    """Every sheet with the same columns as the best one: long exports run over several."""
    import fastexcel

    found = []
    try:
        if data.startswith(b"PK"):
            _check_unpacked(data)
        book = fastexcel.read_excel(data)
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            limits.check_shape(sheet.height, sheet.width)
            if sheet.height:
                table, named = _table(name, sheet.to_polars(), settings)
                rank = (FAULT_DATE in named, table.cells.height > 0, sheet.visible == "visible")
                found.append((rank, named, table))
    except (fastexcel.FastExcelError, zipfile.BadZipFile, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"it is not a workbook that can be opened ({cause}). It may be cut short, protected "
            "by a password, or a zip archive that needs unpacking."
        ) from None
    if not found:
        raise InputError("it is empty.")
    best = max(found, key=lambda each: (each[0], len(each[1])))
    tables = [table for rank, named, table in found if (rank, named) == best[:2]]
    notes = tuple(
        f"Sheet '{table.sheet}' was passed over: it is hidden or lacks the records' header."
        for rank, named, table in found
        if (rank, named) != best[:2]
    )
    return [replace(tables[0], notes=notes), *tables[1:]]


def _table(name: str, grid: pl.DataFrame, settings: Settings) -> tuple[Table, set[str]]:
    grid.columns = positions(grid.width)
    rows = grid.head(limits.HEADER_ROWS).rows()
    at, named = find_header(rows, settings.columns)
    cells = grid.with_row_index(LINE, offset=1).with_columns(pl.lit(False).alias(RAGGED))
    titles = tuple(next(filter(None, row)) for row in rows[:at] if any(row))
    header = tuple((cell or "").strip() for cell in rows[at])
    return Table(header, cells.slice(at + 1), titles, sheet=name), named


def _check_unpacked(data: bytes) -> None:
    """A sheet is held as a full rectangle, so one stray far cell can ask for all the memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_size(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                continue
            with archive.open(name) as sheet:
                extent = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            if extent:
                width = sum((letter - 64) * 26**at for at, letter in enumerate(extent[1][::-1]))
                if width * int(extent[2]) > limits.MAX_SHEET_CELLS:
                    raise InputError(
                        f"a sheet reaches cell {(extent[1] + extent[2]).decode()}, which makes "
                        f"more than {limits.MAX_SHEET_CELLS:,} cells. Delete the unused rows and "
                        "columns, or save it as CSV."
                    )
