"""Excel workbooks: the sheets that hold records, as text."""

import io
import re
import zipfile
import zlib
from dataclasses import replace
from typing import IO

import polars as pl

from meterdx.errors import InputError
from meterdx.exports import limits
from meterdx.exports.headers import find_header
from meterdx.exports.table import RAGGED, Table, positions
from meterdx.schema import ASSET, FAULT_DATE, FAULT_TYPE, LINE
from meterdx.settings import Settings

BLOCK_BYTES = 16 * 1024**2


def read_workbook(data: bytes, settings: Settings) -> list[Table]:
    """Every sheet that has the records' header: long exports run over several."""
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
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        RuntimeError,
        EOFError,
        pl.exceptions.PanicException,
    ) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"it is not a workbook that can be opened ({cause}). It may be cut short, protected "
            "by a password, or a zip archive that needs unpacking."
        ) from None
    if not found:
        raise InputError("it is empty.")
    rank, named, _ = max(found, key=lambda each: (each[0], len(each[1])))
    core = named & {ASSET, FAULT_DATE, FAULT_TYPE}
    tables, notes = [], []
    for other_rank, other_named, table in found:
        if other_rank == rank and core <= other_named:
            tables.append(table)
        else:
            notes.append(
                f"Sheet '{table.sheet}', which ends at row {table.cells[LINE].max() or 1!s}, was "
                "passed over: it is hidden, or lacks the records' header."
            )
    return [replace(tables[0], notes=tuple(notes)), *tables[1:]]


def _table(name: str, grid: pl.DataFrame, settings: Settings) -> tuple[Table, set[str]]:
    grid.columns = positions(grid.width)
    rows = grid.head(limits.HEADER_ROWS).rows()
    at, named = find_header(rows, settings.columns)
    cells = grid.with_row_index(LINE, offset=1).with_columns(pl.lit(False).alias(RAGGED))
    titles = tuple("".join(filter(None, row)) for row in rows[:at])
    header = tuple((cell or "").strip() for cell in rows[at])
    return Table(header, cells.slice(at + 1), titles, sheet=name), named


def _check_unpacked(data: bytes) -> None:
    """A sheet is held as a full rectangle, so one stray far cell can ask for all the memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_size(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                with archive.open(name) as sheet:
                    _check_extent(sheet)


def _check_extent(sheet: IO[bytes]) -> None:
    """Only cells with a value count: the size that a sheet declares includes mere formatting."""
    rows = columns = 0
    while block := sheet.read(BLOCK_BYTES):
        text = pl.Series([block.decode(errors="ignore")])
        cells = text.str.extract_all(r' r="[A-Z]{1,3}[0-9]{1,9}"(?:[^>]*[^/>])?>').explode()
        places = cells.drop_nulls().str.slice(4, 3).str.strip_chars_end('0123456789"')
        for letters in places.unique():
            number = sum((ord(letter) - 64) * 26**at for at, letter in enumerate(letters[::-1]))
            columns = max(columns, number)
        rows = max([rows, *cells.tail(1).str.extract("([0-9]+)").drop_nulls().cast(pl.Int64)])
        limits.check_shape(0, columns)
        if rows * columns > limits.MAX_SHEET_CELLS:
            raise InputError(
                f"a sheet spans more than {limits.MAX_SHEET_CELLS:,} cells. Save it as CSV."
            )
