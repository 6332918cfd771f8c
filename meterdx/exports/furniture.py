"""Rows that are not data: blank ones, rules, totals, and titles and headers that repeat."""

import polars as pl

from meterdx.errors import InputError
from meterdx.exports import limits
from meterdx.exports.headers import KEYS, key, recognised
from meterdx.exports.table import Table, positions
from meterdx.schema import FAULT_DATE, LINE
from meterdx.settings import Columns

BLANK_OR_RULE = r"^[\s\x1a\ufeff]*$|^[-=+:\s]{6,}$"
FOOTER = (
    r"(?i)^\s*(?:(?:grand |sub-?)?totals?\b|合计|总计|小计|共\s*\d+\s*条|\(?\d+ rows?\b|"
    r"page \d|第\s*\d+\s*页|end of (?:report|file)|#\s)"
)


def drop_furniture(
    table: Table, taken: dict[str, int], columns: Columns, anchor: str = FAULT_DATE
) -> pl.DataFrame:
    """Only a row with no date in the `anchor` column can go, so no record is taken for it."""
    dates = table.column(taken[anchor])
    # Text that sorts between the digits starts with one, and most files have nothing else.
    least, most = str(dates.min()), str(dates.max())
    if table.in_memory or (not dates.has_nulls() and least >= "0" and most < ":"):
        return table.cells
    undated = table.cells.filter(~dates.str.contains("^[^-].{0,20}[0-9]").fill_null(False))
    names = positions(len(table.header))
    text = pl.concat_str(names, ignore_nulls=True)
    spaced = pl.concat_str(names, separator=" ", ignore_nulls=True)
    plain = text.str.contains(BLANK_OR_RULE) | spaced.str.contains(FOOTER)
    lines = [undated.filter(plain | text.is_in(list(table.titles)))[LINE]]

    spellings = [key(table.header[taken[anchor]]), *KEYS[anchor]]
    keys = text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\W_]+", "")
    suspects = undated.filter(keys.str.contains_any(spellings))
    kinds = suspects.group_by(names, maintain_order=True).agg(LINE).head(limits.HEADER_ROWS)
    for *row, repeats in kinds.iter_rows():
        named = recognised(row, columns)
        if anchor not in named or len(named) < 2:
            continue
        for name, at in taken.items():
            if name in named and name not in recognised([row[at]], columns):
                raise InputError(
                    f"line {repeats[0]} is a second header, with its columns in another order. "
                    "Save the tables as separate files."
                )
        lines.append(pl.Series(repeats, dtype=undated[LINE].dtype))
    return table.cells.filter(~pl.col(LINE).is_in(pl.concat(lines).implode()))
