"""Rows that are not data: blank ones, rules, and titles and headers repeated down the page."""

import polars as pl

from meterdx.errors import InputError
from meterdx.exports import limits
from meterdx.exports.headers import key, recognised
from meterdx.exports.table import Table, positions
from meterdx.schema import FAULT_DATE, LINE
from meterdx.settings import Columns


def drop_furniture(table: Table, taken: dict[str, int], columns: Columns) -> pl.DataFrame:
    if table.separator == ".":
        # Typed tables have no layout, and their callers count on a row out for each row in.
        return table.cells
    names = positions(len(table.header))
    fault_date = pl.col(str(taken[FAULT_DATE]))
    undated = table.cells.filter(~fault_date.str.contains("^.{0,20}[0-9]").fill_null(False))
    if undated.is_empty():
        return table.cells
    text = pl.concat_str(names, ignore_nulls=True)
    blank = text.str.contains(r"^[\s\x1a\ufeff]*$|^[-=+:\s]{6,}$")
    title = text.is_in([title for title in table.titles])
    lines = [undated.filter(blank | title)[LINE]]
    word = fault_date.str.strip_chars('\ufeff" ')
    worded = undated.filter(word.str.len_bytes() > 0, ~blank)
    for cell in worded.select(word.unique(maintain_order=True)).to_series().head(1000):
        if not recognised([cell], columns):
            continue
        repeats = worded.filter(word == cell)
        for line, *row in (
            repeats.unique(names).select(LINE, *names).head(limits.HEADER_ROWS).rows()
        ):
            if any(key(row[at] or "") != key(table.header[at]) for at in taken.values()):
                raise InputError(
                    f"line {line} is a second header with other columns, or the same in another "
                    "order. Save the tables as separate files."
                )
        lines.append(repeats[LINE])
    return table.cells.filter(~pl.col(LINE).is_in(pl.concat(lines).implode()))
