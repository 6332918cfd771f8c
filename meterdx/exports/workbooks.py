"""Excel workbooks: the sheets that hold records, as text."""

from dataclasses import replace

from meterdx.errors import InputError
from meterdx.exports.headers import recognised
from meterdx.exports.table import Table
from meterdx.exports.worksheet import as_table
from meterdx.exports.xls import read_xls
from meterdx.exports.xlsx import read_xlsx
from meterdx.schema import ASSET, FAULT_DATE, FAULT_TYPE, LINE
from meterdx.settings import Columns


def read_workbook(data: bytes, columns: Columns) -> list[Table]:
    sheets = read_xlsx(data) if data.startswith(b"PK") else read_xls(data)
    if not sheets:
        raise InputError("it is empty.")
    return [as_table(sheet, columns) for sheet in sheets]


def choose_sheets(sheets: list[Table], columns: Columns) -> list[Table]:
    """Every sheet that has the records' header."""
    found = []
    for table in sheets:
        named = recognised(table.header, columns)
        found.append(
            ((FAULT_DATE in named, table.cells.height > 0, not table.hidden), named, table)
        )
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
    return [replace(tables[0], notes=(*notes, *tables[0].notes)), *tables[1:]]
