"""CSV and its relatives: from bytes to cells, with each row's true line and width."""

import re

import polars as pl

from meterdx.errors import InputError
from meterdx.exports import limits
from meterdx.exports.headers import find_header
from meterdx.exports.table import RAGGED, Table, positions
from meterdx.schema import LINE
from meterdx.settings import Settings

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]
SEPARATORS = ",;\t|，；^~\x01"
HEAD_BYTES = 256 * 1024
BLOCK_BYTES = 8 * 1024**2
WIDTH = "_width"
QUOTED = r'"(?:[^"]|"")*"'


def read_delimited(data: bytes, settings: Settings) -> Table:
    data = _as_utf8(data, settings.reading.encoding)
    if not re.search(rb"\S", data):
        raise InputError("it is empty.")
    if b"\0" in data:
        raise InputError("it is not text, a workbook or Parquet: it holds binary data.")
    if b"\r" in data and re.search(rb"\r(?!\n)", data):
        data = re.sub(rb"\r\r\n|\r(?!\n)", b"\n", data)
    head = data[:HEAD_BYTES].decode(errors="ignore")
    separator, rows, at = _find_layout(head, settings)
    header = rows[at]
    limits.check_shape(data.count(b"\n") - at - 1, len(header))
    cells = _split_regular(data, separator, len(header) + 1, at)
    if cells is None:
        cells = _split_leniently(data, separator, len(header) + 1).slice(at + 1)
    return Table(
        header=tuple(cell.strip() for cell in header),
        cells=_mark_ragged(cells, header),
        titles=tuple(row[0] for row in rows[:at] if row[0]),
        separator=separator,
    )


def _as_utf8(data: bytes, encoding: str | None) -> bytes:
    from charset_normalizer import from_bytes

    if encoding:
        try:
            return data.decode(encoding).removeprefix("\ufeff").encode()
        except UnicodeError as error:
            raise InputError(
                f"it is not in {encoding}, as reading.encoding says: {error}"
            ) from None
    match = from_bytes(data, cp_isolation=ENCODINGS, preemptive_behaviour=False).best()
    if match is None:
        raise InputError(
            "it is binary data, or text in none of UTF-8, UTF-16, GB18030 and Windows-1252. "
            "If it is text, name its encoding in reading.encoding."
        )
    return (data if match.encoding == "utf_8" else str(match).encode()).removeprefix(
        b"\xef\xbb\xbf"
    )


def _find_layout(head: str, settings: Settings) -> tuple[str, list[list[str]], int]:
    """The separator under which a row names the most columns, the first rows, and that row."""
    layouts = []
    for separator in [each for each in SEPARATORS if each in head] or [","]:
        rows = _rows(head, separator).head(limits.HEADER_ROWS)["cell"].to_list()
        at, named = find_header([row[: limits.MAX_COLUMNS + 1] for row in rows], settings.columns)
        layouts.append(((len(named), len(rows[at])), separator, rows, at))
    return max(layouts, key=lambda layout: layout[0])[1:]


def _split_regular(data: bytes, separator: str, width: int, at: int) -> pl.DataFrame | None:
    """Polars' parser, for a file with one row to a line and every quote in its place."""
    if not separator.isascii():
        return None
    line, mark = pl.col("line"), re.escape(separator)
    lines = pl.scan_lines(data, row_index_name=LINE, row_index_offset=1)
    regular = pl.lit(True)
    if b'"' in data:
        cell = rf'(?:{QUOTED}|[^"{mark}]*)'
        regular = line.str.contains(f"^{cell}(?:{mark}{cell})*$")
        # One regular expression settles the usual row; only the others are taken apart.
        usual = line.str.contains(f"^{cell}(?:{mark}{cell}){{{max(width - 2, 0)}}}$")
        odd = lines.filter(~usual).select(
            LINE, regular.alias("regular"), _count(line.str.replace_all(QUOTED, ""), separator)
        )
        found = odd.collect()
        if not found["regular"].all():
            return None
        widths = None
    else:
        widths = lines.select(_count(line, separator)).collect()[WIDTH]
    cells = pl.read_csv(
        data,
        has_header=False,
        separator=separator,
        skip_lines=at + 1,
        schema={f"column_{position}": pl.String for position in range(width)},
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
        raise_if_empty=False,
    )
    cells.columns = positions(width)
    cells = cells.with_row_index(LINE, offset=at + 2)
    if widths is not None:
        return (
            cells.with_columns(widths.slice(at + 1)) if len(widths) == len(cells) + at + 1 else None
        )
    known = pl.col(LINE).replace_strict(found[LINE], found[WIDTH], default=width - 1)
    return cells.with_columns(known.alias(WIDTH))


def _count(line: pl.Expr, separator: str) -> pl.Expr:
    return (line.str.count_matches(separator, literal=True) + 1).alias(WIDTH)


def _rows(text: str, separator: str) -> pl.DataFrame:
    """Each row's cells. A quote that doesn't enclose a whole cell is an ordinary character."""
    mark = re.escape(separator) if separator.isascii() else separator
    token = pl.col("token")
    tokens = pl.Series("token", [text if text.endswith("\n") else text + "\n"]).str.extract_all(
        rf" *{QUOTED} *(?:{mark}|\r?\n)|[^{mark}\n]*[{mark}\n]"
    )
    bare = token.str.head(-1).str.strip_suffix("\r")
    unquoted = bare.str.strip_chars(" ").str.slice(1).str.head(-1)
    newlines = token.str.count_matches("\n", literal=True)
    return (
        tokens.explode()
        .to_frame()
        .select(
            row=token.str.ends_with("\n").cum_sum().shift(fill_value=0).set_sorted(),
            line=newlines.cum_sum().shift(fill_value=0) + 1,
            cell=pl.when(bare.str.contains(f"^ *{QUOTED} *$"))
            .then(unquoted.str.replace_all('""', '"', literal=True))
            .otherwise(bare),
        )
        .group_by("row", maintain_order=True)
        .agg(pl.col("line").first().alias(LINE), "cell")
    )


def _split_leniently(data: bytes, separator: str, width: int) -> pl.DataFrame:
    """Take the text apart in blocks, so that memory stays near the size of the cells."""
    blocks, start, line = [], 0, 0
    cell = pl.col("cell")
    while start < len(data):
        end = data.find(b"\n", start + BLOCK_BYTES) + 1 or len(data)
        block = data[start:end]
        rows = _rows(block.decode(), separator)
        lines = block.count(b"\n")
        if end < len(data):
            # The last rows may be the start of a cell that runs on, so the next block has them.
            overlap = len(block.rstrip(b"\n")[-4 * limits.MAX_CELL_LENGTH :].split(b"\n"))
            rest = rows.filter(pl.col(LINE) > lines - overlap)
            if 0 < rest.height < rows.height:
                rows = rows.head(rows.height - rest.height)
                kept = rest[LINE][0] - 1
                end, lines = start + len(block.rsplit(b"\n", lines - kept + 1)[0]) + 1, kept
        texts = (
            cell.list.get(at, null_on_oob=True).replace("", None).alias(str(at))
            for at in range(width)
        )
        blocks.append(rows.select(pl.col(LINE) + line, *texts, cell.list.len().alias(WIDTH)))
        start, line = end, line + lines
    return pl.concat(blocks)


def _mark_ragged(cells: pl.DataFrame, header: list[str]) -> pl.DataFrame:
    """A separator at the end of a row is harmless only if the file's rows usually have one."""
    width, spare = pl.col(WIDTH), str(len(header))
    named = max((at + 1 for at, cell in enumerate(header) if cell.strip()), default=1)
    fits = width == len(header)
    if not cells.select(fits.all()).item():
        usual = cells.filter(width >= named)[WIDTH].mode().min()
        fits |= width.is_between(named, len(header))
        if usual == len(header) + 1:
            fits |= (width == usual) & (pl.col(spare).fill_null("").str.strip_chars() == "")
    return cells.select(LINE, (~fits).alias(RAGGED), *positions(len(header)))
