"""Typed tables, from Parquet or from memory, as the text that a CSV would hold."""

import io
from dataclasses import replace
from typing import Any

import polars as pl

from meterdx.errors import InputError
from meterdx.exports import limits
from meterdx.exports.table import RAGGED, Table
from meterdx.schema import LINE
from meterdx.settings import Reading

UTC_NAMES = ("UTC", "Etc/UTC", "+00:00", "Z")
# When it is midnight in a country east of Greenwich.
EASTERN_MIDNIGHTS = r" (?:(?:1[3-9]|2[0-3]):00|18:30):00$"
ROWS_MEASURED_AT_ONCE = 4096


def read_parquet(data: bytes, reading: Reading) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        _check_parquet(data)
        # In nanoseconds, the stand-in date 9999-12-31 overflows.
        table = pq.ParquetFile(io.BytesIO(data), coerce_int96_timestamp_unit="ms").read()
        frame = pl.DataFrame([from_arrow(column).alias(str(at)) for at, column in enumerate(table)])
    except (pa.ArrowException, pl.exceptions.PolarsError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"it is a damaged Parquet file ({cause}).") from None
    return replace(from_frame(frame, reading), header=tuple(table.column_names), in_memory=False)


def _check_parquet(data: bytes) -> None:
    """A value that repeats is stored once, so the file's own sizes are only a lower bound."""
    import pyarrow.parquet as pq

    file = pq.ParquetFile(io.BytesIO(data))
    limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
    groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
    chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
    limits.check_size(sum(chunk.total_uncompressed_size for chunk in chunks))
    limits.check_cells(sum(chunk.num_values for chunk in chunks))
    size = sum(each.length or 0 for each in file.schema) * file.metadata.num_rows
    limits.check_size(size)
    for path in {chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}:
        own = [chunk for chunk in chunks if chunk.path_in_schema == path]
        coded = [path] if all(chunk.has_dictionary_page for chunk in own) else None
        column = pq.ParquetFile(io.BytesIO(data), read_dictionary=coded)
        for batch in column.iter_batches(2**20 if coded else ROWS_MEASURED_AT_ONCE, columns=[path]):
            size += sum(map(_unpacked_size, batch.columns))
            limits.check_size(size)


def _unpacked_size(array: Any) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(array.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if pa.types.is_struct(array.type):
        return sum(map(_unpacked_size, array.flatten()))
    return _unpacked_size(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)


def from_arrow(column: Any) -> pl.Series:
    """Polars has no zones such as +05:30, and no decimals of more than 38 digits."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_timestamp(column.type) and column.type.tz not in (None, *UTC_NAMES):
        column = pc.local_timestamp(column)
    elif pa.types.is_decimal256(column.type):
        texts = [None if value is None else f"{value:f}" for value in column.to_pylist()]
        return pl.Series(texts, dtype=pl.String).str.replace(r"\.0+$", "")
    return pl.Series(column)


def from_frame(frame: pl.DataFrame, reading: Reading | None = None) -> Table:
    """With no header line to count, the first row is line 1."""
    limits.check_shape(frame.height, frame.width)
    texts, unreadable = [], {}
    for at, column in enumerate(frame):
        try:
            texts.append(_text(column, reading or Reading()).alias(str(at)))
        except InputError as error:
            unreadable[str(at)] = str(error)
            texts.append(pl.Series(str(at), dtype=pl.String).extend_constant(None, len(column)))
    cells = pl.DataFrame(texts).with_row_index(LINE, offset=1)
    return Table(
        tuple(frame.columns),
        cells.with_columns(pl.lit(False).alias(RAGGED)),
        in_memory=True,
        typed=tuple(at for at, column in enumerate(frame) if column.dtype.is_numeric()),
        unreadable=unreadable,
    )


def _text(column: pl.Series, reading: Reading) -> pl.Series:
    if isinstance(column.dtype, pl.Datetime):
        return _times(column, column.dtype.time_zone, reading.time_zone)
    if column.dtype.is_float():
        # From 16 digits on a float has lost some, and the ".0" that stays is the sign of it.
        return column.fill_nan(None).cast(pl.String).str.replace(r"^(-?\d{1,15})\.0$", "$1")
    if column.dtype.is_decimal():
        return column.cast(pl.String).str.replace(r"\.0+$", "")
    try:
        if column.dtype == pl.Binary and reading.encoding:
            texts = [value.decode(reading.encoding) if value else None for value in column]
            return pl.Series(texts, dtype=pl.String)
        if column.dtype == pl.List:
            return column.cast(pl.List(pl.String)).list.join(", ")
        return column.cast(pl.String)
    except pl.exceptions.PolarsError, UnicodeDecodeError:
        if column.dtype == pl.Binary:
            raise InputError("holds bytes. Name their encoding in reading.encoding.") from None
        raise InputError(f"holds {column.dtype}, and not text, numbers or dates.") from None


def _times(column: pl.Series, zone: str | None, local: str | None) -> pl.Series:
    if zone and local:
        column = column.dt.convert_time_zone(local)
    text = column.dt.to_string("%Y-%m-%d %H:%M:%S")
    if (
        zone in UTC_NAMES
        and not local
        and text.count()
        and text.str.contains(EASTERN_MIDNIGHTS).all()
    ):
        raise InputError(
            f"holds times in UTC, such as {text.drop_nulls()[0]}, that look like midnight of the "
            'next day elsewhere. Set reading.time_zone, such as "Asia/Shanghai" or "UTC".'
        )
    return text
