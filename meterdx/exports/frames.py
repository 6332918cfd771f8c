"""Typed tables, from Parquet or from memory, as the text that a CSV would hold."""

import io
from dataclasses import replace

import polars as pl

from meterdx.errors import InputError
from meterdx.exports import limits
from meterdx.exports.table import RAGGED, Table
from meterdx.schema import LINE


def read_parquet(data: bytes) -> Table:
    try:
        scan = pl.scan_parquet(io.BytesIO(data))
        limits.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        return replace(from_frame(scan.collect()), in_memory=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"it is a damaged Parquet file ({cause}).") from None


def from_frame(frame: pl.DataFrame) -> Table:
    """With no header line to count, the first row is line 1."""
    limits.check_shape(frame.height, frame.width)
    cells = pl.DataFrame([_text(column).alias(str(at)) for at, column in enumerate(frame)])
    cells = cells.with_row_index(LINE, offset=1).with_columns(pl.lit(False).alias(RAGGED))
    return Table(tuple(frame.columns), cells, in_memory=True)


def _text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Datetime:
        return column.dt.to_string("%Y-%m-%d %H:%M:%S")
    if column.dtype.is_float():
        # From 16 digits on a float has lost some, and the ".0" that stays is the sign of it.
        return column.fill_nan(None).cast(pl.String).str.replace(r"^(-?\d{1,15})\.0$", "$1")
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        # Lists, pictures and the like. No role or feature can be one.
        return pl.Series(dtype=pl.String).extend_constant(None, len(column))
