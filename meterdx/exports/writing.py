"""Tables for people: CSV and xlsx that a spreadsheet shows as they are, or Parquet."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from meterdx.errors import InputError
from meterdx.exports.values import FORMULA
from meterdx.system.storage import replacing

EXCEL_ROWS = 1_048_575
EXCEL_COLUMNS = 16_384


def check_table_path(path: Path, inputs: Sequence[Path] = ()) -> None:
    """Refuse a path that cannot or must not be written, before work is spent on the table."""
    if path.suffix.lower() not in (".csv", ".xlsx", ".parquet"):
        raise InputError(f"Cannot write {path}: the name must end in .csv, .xlsx or .parquet.")
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if path.exists() and any(path.samefile(source) for source in inputs):
        raise InputError(f"Cannot write {path}: it is one of the exports. Name another file.")


def write_table(frame: pl.DataFrame, path: Path) -> None:
    check_table_path(path)
    ending = path.suffix.lower()
    if ending == ".xlsx" and (frame.height > EXCEL_ROWS or frame.width > EXCEL_COLUMNS):
        raise InputError(
            f"Cannot write {path}: Excel holds {EXCEL_ROWS:,} rows of {EXCEL_COLUMNS:,} columns, "
            f"and the table has {frame.height:,} of {frame.width:,}. Name a .csv or .parquet file."
        )
    with replacing(path) as draft:
        {".csv": _write_csv, ".xlsx": _write_xlsx, ".parquet": _write_parquet}[ending](frame, draft)


def _write_parquet(frame: pl.DataFrame, path: Path) -> None:
    try:
        with path.open("wb") as file:
            frame.write_parquet(file)
    except pl.exceptions.ComputeError as error:
        # This is how Polars reports a full disk.
        raise OSError(str(error)) from None


def _write_csv(frame: pl.DataFrame, path: Path) -> None:
    texts = (column for column in frame if column.dtype in (pl.String, pl.Categorical, pl.Enum))
    frame = frame.with_columns(_disarm(column.cast(pl.String)) for column in texts)
    frame.columns = _disarm(pl.Series(frame.columns, dtype=pl.String)).to_list()
    # Without the byte-order mark, Excel reads the file in the system's own code page.
    with path.open("wb") as file:
        frame.write_csv(file, include_bom=True)


def _disarm(text: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run. The reader takes it off."""
    risky = text.str.contains(f"^{FORMULA}")
    if not risky.any():
        return text
    risky &= ~text.str.contains(r"^[+-]?[0-9]+(?:\.[0-9]+)?$")
    return ("'" + text).zip_with(risky.fill_null(False), text).alias(text.name)


def _write_xlsx(frame: pl.DataFrame, path: Path) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    book = Workbook(path, {"constant_memory": True, "use_zip64": True, "remove_timezone": True})
    sheet = book.add_worksheet()
    bold = book.add_format({"bold": True})
    styles = {
        name: book.add_format({"num_format": name})
        for name in ("@", "General", "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss")
    }
    writers, columns = [], []
    for at, column in enumerate(frame):
        if column.dtype.is_numeric():
            writer, style = sheet.write_number, "General"
            column = column.cast(pl.Float64)
            column = column.set(~column.is_finite().fill_null(True), None)
        elif column.dtype == pl.Boolean:
            writer, style = sheet.write_boolean, "General"
        elif column.dtype in (pl.Date, pl.Datetime):
            writer = sheet.write_datetime
            style = "yyyy-mm-dd" if column.dtype == pl.Date else "yyyy-mm-dd hh:mm:ss"
        else:
            writer, style, column = sheet.write_string, "@", column.cast(pl.String)
        shown = [column.name, *column.head(200).cast(pl.String).drop_nulls()]
        sheet.set_column(at, at, min(max(len(text.encode()) for text in shown) + 3, 50))
        sheet.write_string(0, at, column.name, bold)
        writers.append((writer, styles[style]))
        columns.append(column)
    # XlsxWriter takes a cell at a time. Row order lets it stream them to disk.
    for line, row in enumerate(pl.DataFrame(columns).iter_rows(), start=1):
        for at, (value, (writer, cell_style)) in enumerate(zip(row, writers, strict=True)):
            if value is not None:
                writer(line, at, value, cell_style)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, frame.height, max(frame.width - 1, 0))
    try:
        book.close()
    except FileCreateError as error:
        raise OSError(str(error)) from None
