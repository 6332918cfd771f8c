"""Tables for people: CSV and xlsx that a spreadsheet shows as they are, or Parquet."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from meterdx.errors import InputError
from meterdx.exports.sheets import Column, new_book
from meterdx.exports.values import FORMULA
from meterdx.system.storage import replacing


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
    if ending == ".xlsx":
        with new_book(path, frame.shape) as book:
            book.add_sheet("Sheet1", [Column(values.name, values) for values in frame])
    else:
        with replacing(path) as draft:
            (_write_csv if ending == ".csv" else _write_parquet)(frame, draft)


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
