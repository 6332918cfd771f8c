"""Tickets that leave a meter's attributes to the register."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from meterdx.exports import Export
from meterdx.exports.verdicts import REASON
from meterdx.register import StoredRegister
from meterdx.wording.diagnoses import NOT_IN_REGISTER


def filled_in(
    export: Export, register: StoredRegister, columns: Sequence[str], used: Sequence[str]
) -> Export:
    """Fill the blanks in `columns`. `used` are those that the model reads."""
    if not any(name not in export.rows or export.rows[name].has_nulls() for name in columns):
        return export
    filled = register.fill(export.rows).select(columns)
    rows = export.rows.with_columns(filled)
    cells = export.cells.with_columns(
        export.cells.get_column(text.name, default=text).fill_null(text)
        for text in filled.cast(pl.String)
    )
    if lacking := [name for name in columns if name in used and name not in export.headers]:
        unknown = pl.when(pl.all_horizontal(pl.col(lacking).is_null())).then(
            pl.lit(NOT_IN_REGISTER)
        )
        rows = rows.with_columns(pl.col(REASON).fill_null(unknown))
    return replace(export, rows=rows, cells=cells)
