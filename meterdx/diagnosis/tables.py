"""The tables that programs hold in memory, as the Polars frame that the reader takes."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from meterdx.errors import InputError
from meterdx.exports import limits
from meterdx.exports.frames import from_arrow

# A float holds every whole number below this.
EXACT = 10**15
# Such as a ticket's alarm codes.
LISTS = (list, tuple, np.ndarray)


def as_frame(table: Any) -> pl.DataFrame:
    """From Polars, pandas, Arrow, a list of dicts, a dict of lists, or one record as a dict."""
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table.collect() if isinstance(table, pl.LazyFrame) else table
    if isinstance(table, Mapping):
        if not all(isinstance(each, list) for each in table.values()):
            return _from_records([table])
        if len({len(each) for each in table.values()}) > 1:
            raise InputError("The table's columns differ in length.")
        return _named(table, map(_column, table.values()))
    if isinstance(table, list | tuple):
        return _from_records(table)
    if type(table).__module__.startswith("pandas") and hasattr(table, "columns"):
        return _from_pandas(table)
    if hasattr(table, "__arrow_c_stream__"):
        import pyarrow as pa

        arrow = pa.table(table)
        return _named(arrow.column_names, map(from_arrow, arrow))
    raise InputError(
        f"Cannot use a value of type {type(table).__name__}. Give a path, a Polars, pandas or "
        "Arrow table, or a list of dicts."
    )


def _from_records(records: Iterable[Any]) -> pl.DataFrame:
    names: dict[Any, Any] = {}
    for number, record in enumerate(records, start=1):
        if not isinstance(record, Mapping):
            raise InputError(f"Record {number} is not a set of fields and their values.")
        names.update(record)
        limits.check_shape(number, len(names))
    return _named(names, (_column([each.get(name) for each in records]) for name in names))


def _from_pandas(table: Any) -> pl.DataFrame:
    import pyarrow as pa

    if levels := [name for name in table.index.names if name is not None and name not in table]:
        table = table.reset_index(levels)

    def convert(column: Any) -> pl.Series:
        if column.dtype != object:
            return from_arrow(pa.array(column))
        # It may mix text with numbers, and hold whole numbers of any length.
        return _column(column.where(column.notna(), None).tolist())

    return _named(table.columns, (convert(column) for _, column in table.items()))


def _named(names: Iterable[Any], columns: Iterable[pl.Series]) -> pl.DataFrame:
    frame: dict[str, pl.Series] = {}
    for name, column in zip(map(str, names), columns, strict=True):
        if name in frame:
            raise InputError(f"The table has two columns named '{name}'. Rename or remove one.")
        frame[name] = column
    return pl.DataFrame(frame)


def _column(values: list[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return pl.Series(values, dtype=pl.String)
    # Numbers stay numbers, so that their point is never taken for a thousands mark.
    if all(issubclass(kind, float) or kind is int for kind in kinds) and not any(
        type(value) is int and abs(value) >= EXACT for value in values
    ):
        return pl.Series(values, dtype=pl.Float64, strict=False)
    if any(map(_is_nested, values)):
        # The reader refuses such a column, but only if it is one that it needs.
        return pl.Series([object()] * len(values), dtype=pl.Object)
    return pl.Series([_text(value) for value in values], dtype=pl.String)


def _is_nested(value: Any) -> bool:
    if isinstance(value, LISTS):
        return any(isinstance(each, (Mapping, *LISTS)) for each in value)
    return isinstance(value, Mapping)


def _text(value: Any) -> str | None:
    # NaN and pandas' NaT differ from themselves.
    if value is None or (isinstance(value, float | datetime) and value != value):
        return None
    if isinstance(value, LISTS):
        return ", ".join(filter(None, map(_text, value)))
    return str(value).lower() if isinstance(value, bool) else str(value)
