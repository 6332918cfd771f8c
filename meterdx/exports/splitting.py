"""Delimited text as cells, with each row's true line and width.

Polars' parser is fast, but it pads a short row in silence, counts rows and not lines, and trips on
a stray quote. So its result is used only once the text is shown to have none of these.
"""

import re
from contextlib import suppress

import polars as pl

from meterdx.errors import InputError
from meterdx.exports import limits
from meterdx.exports.dates import DATE_LIKE
from meterdx.exports.table import positions
from meterdx.schema import LINE

WIDTH = "_width"
QUOTED = r'"(?:[^"]|"")*"'
BLOCK_BYTES = 8 * 1024**2
# Room for the longest text that is allowed.
OVERLAP_BYTES = limits.MAX_LINE_BYTES


def split_cells(data: bytes, separator: str, width: int, skip: int) -> pl.DataFrame:
    """The rows after line `skip`: `_line`, `_width`, `width` cells, and any one cell more."""
    # Polars takes `x^` and the like for a zlib stream. The first line is skipped anyway.
    data = b"X" + data[1:] if data.startswith(b"x") else data
    with suppress(pl.exceptions.PolarsError):
        if separator.isascii() and (cells := _split_even(data, separator, width, skip)) is not None:
            return cells
    limits.check_shape(pl.scan_lines(data).select(pl.len()).collect().item() - skip, width)
    with suppress(pl.exceptions.PolarsError):
        if (
            separator.isascii()
            and (cells := _split_by_line(data, separator, width, skip)) is not None
        ):
            return cells
    cells = _split_leniently(data, separator, width + 1).filter(pl.col(LINE) > skip)
    _refuse_swallowed_rows(data, cells, separator, width)
    return cells


def _parse(data: bytes, separator: str, width: int, skip: int, *, even: bool) -> pl.DataFrame:
    cells = pl.read_csv(
        data,
        has_header=False,
        separator=separator,
        quote_char=None if even else '"',
        skip_lines=skip,
        n_rows=min(limits.MAX_ROWS, limits.MAX_CELLS // width) if even else None,
        schema={f"column_{position}": pl.String for position in range(width)},
        missing_columns="insert",
        extra_columns="raise" if even else "ignore",
        truncate_ragged_lines=not even,
        raise_if_empty=False,
    )
    cells.columns = positions(width)
    return cells.with_row_index(LINE, offset=skip + 1)


def _split_even(data: bytes, separator: str, width: int, skip: int) -> pl.DataFrame | None:
    """With no quotes and no long row, a short row shows as bytes missing from the total."""
    head = re.match(rb"(?:[^\n]*\n){%d}" % skip, data)
    if head is None or data.find(b'"', head.end()) >= 0:
        return None
    cells = _parse(data, separator, width, skip, even=True)
    text = sum(cells.select(pl.col(pl.String).str.len_bytes().sum()).row(0))
    returns = b"\r" in data
    unended = 0 if data.endswith(b"\n") else 1 + returns
    if head.end() + text + cells.height * (width + returns) != len(data) + unended:
        return None
    return cells.with_columns(pl.lit(width).alias(WIDTH), pl.lit(None, pl.String).alias(str(width)))


def _split_by_line(data: bytes, separator: str, width: int, skip: int) -> pl.DataFrame | None:
    """With one row to a line and every quote in its place, the lines tell the widths."""
    line, mark = pl.col("line"), re.escape(separator)
    cell = rf'(?:{QUOTED}|[^"{mark}]*)'
    lines = pl.scan_lines(data, row_index_name=LINE, row_index_offset=1).slice(skip)
    odd = (
        lines.filter(~line.str.contains(f"^{cell}(?:{mark}{cell}){{{width - 1}}}$"))
        .select(
            LINE,
            regular=line.str.contains(f"^{cell}(?:{mark}{cell})*$"),
            width=line.str.replace_all(QUOTED, "").str.count_matches(separator, literal=True) + 1,
        )
        .collect()
    )
    if not odd["regular"].all():
        return None
    cells = _parse(data, separator, width + 1, skip, even=False)
    widths = pl.col(LINE).replace_strict(odd[LINE], odd["width"], default=width)
    return cells.with_columns(widths.alias(WIDTH))


def split_rows(text: str, separator: str) -> pl.DataFrame:
    """Each row's line and cells. A quote that doesn't enclose a cell is an ordinary character."""
    mark = re.escape(separator) if separator.isascii() else separator
    token = pl.col("token")
    tokens = pl.Series("token", [text if text.endswith("\n") else text + "\n"]).str.extract_all(
        rf" *{QUOTED} *(?:{mark}|\r?\n)|[^{mark}\n]*[{mark}\n]"
    )
    bare = token.str.head(-1).str.strip_suffix("\r")
    unquoted = bare.str.strip_chars(" ").str.slice(1).str.head(-1)
    regular = bare.str.contains(f"^ *{QUOTED} *$")
    row = token.str.ends_with("\n").cum_sum().shift(fill_value=0).set_sorted()
    # A program that quotes its cells, but does not double the quotes inside them.
    careless = bare.str.contains(r'^".*"$') & regular.any().over(row)
    newlines = token.str.count_matches("\n", literal=True)
    return (
        tokens.explode()
        .to_frame()
        .select(
            row=row,
            line=newlines.cum_sum().shift(fill_value=0) + 1,
            cell=pl.when(regular)
            .then(unquoted.str.replace_all('""', '"', literal=True))
            .when(careless)
            .then(unquoted)
            .otherwise(bare),
        )
        .group_by("row", maintain_order=True)
        .agg(pl.col("line").first().alias(LINE), "cell")
    )


def _refuse_swallowed_rows(data: bytes, cells: pl.DataFrame, separator: str, width: int) -> None:
    """Two stray quotes make one cell of all between them. Its lines then look like records."""
    usual = cells.head(limits.HEADER_ROWS)
    dated = [at for at in range(width) if usual[str(at)].str.contains(DATE_LIKE).any()]
    parts = pl.col("line").str.split(separator)
    whole = (
        pl.scan_lines(data, row_index_name=LINE, row_index_offset=1)
        .filter(parts.list.len().is_between(width, width + 1))
        .filter(
            # With no date in sight, the first record may have swallowed its own.
            parts.list.gather(dated or list(range(width)), null_on_oob=True)
            .list.eval(pl.element().str.contains(DATE_LIKE))
            .list.any()
        )
        .select(LINE)
        .collect()[LINE]
    )
    rows = cells[LINE].search_sorted(whole, side="right")
    if len(crowded := rows.filter(rows.is_duplicated() & (rows > 0))):
        raise InputError(
            f"a quote on line {cells[LINE][crowded[0] - 1]} is not closed, and takes in the "
            "records on the lines below it. Close or remove it."
        )


def _split_leniently(data: bytes, separator: str, width: int) -> pl.DataFrame:
    """Take the text apart in blocks, so that memory stays near the size of the cells."""
    blocks, start, line = [], 0, 0
    cell = pl.col("cell")
    while start < len(data):
        middle = data.find(b"\n", start + BLOCK_BYTES) + 1 or len(data)
        end = data.find(b"\n", middle + OVERLAP_BYTES) + 1 or len(data)
        rows = split_rows(data[start:end].decode(), separator)
        lines = data.count(b"\n", start, middle)
        # A quoted cell may run on past the middle. Rows that start there go to the next block.
        later = rows[LINE].filter(rows[LINE] > lines)
        if end < len(data) and len(later):
            rows, lines = rows.head(-len(later)), later[0] - 1
            end -= len(data[start:end].split(b"\n", lines)[-1])
        else:
            lines = data.count(b"\n", start, end)
        texts = (
            cell.list.get(at, null_on_oob=True).replace("", None).alias(str(at))
            for at in range(width)
        )
        blocks.append(rows.select(pl.col(LINE) + line, *texts, cell.list.len().alias(WIDTH)))
        start, line = end, line + lines
    return pl.concat(blocks)
