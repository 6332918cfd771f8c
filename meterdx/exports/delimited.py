"""CSV and its relatives: their separator, their header, and which rows fit it."""

import re
from collections.abc import Sequence

import polars as pl

from meterdx.errors import InputError
from meterdx.exports import limits
from meterdx.exports.conventions import Conventions, form_of, recall
from meterdx.exports.headers import find_header, header_at
from meterdx.exports.splitting import WIDTH, split_cells, split_rows
from meterdx.exports.table import RAGGED, Table, positions
from meterdx.exports.text import as_utf8
from meterdx.schema import LINE
from meterdx.settings import Settings

SEPARATORS = ",;\t|，；^~\x01"
HEAD_BYTES = 256 * 1024
LONE_RETURN = rb"\r(?=[^\n])"


def read_delimited(data: bytes, settings: Settings, remembered: Sequence[Conventions]) -> Table:
    head = data[:HEAD_BYTES]
    text = as_utf8(
        data, settings.reading.encoding, lambda: _recall_encoding(head, settings, remembered)
    )
    data = text.utf8
    if not re.search(rb"\S", data):
        raise InputError("it is empty.")
    if (zero := data.find(b"\0")) >= 0:
        line = data.count(b"\n", 0, zero) + 1
        raise InputError(f"it holds binary data: line {line} has a NUL character.")
    if re.match(rb"\s*(?:<[?!a-zA-Z]|\{\s*\"|\[\s*\{|%PDF|MIME-Version:)", data):
        raise InputError("it is HTML, XML, JSON or PDF inside. Save it as CSV or xlsx.")
    if re.search(LONE_RETURN, data[:HEAD_BYTES]):
        data = re.sub(LONE_RETURN, b"\n", data.replace(b"\r\r\n", b"\n"))
    limits.check_lines(data)
    separator, rows, at, line = _find_layout(data[:HEAD_BYTES].decode(errors="ignore"), settings)
    header = header_at(rows, at)
    limits.check_shape(0, len(header))
    cells = split_cells(data, separator, len(header), line)
    return Table(
        header=header,
        cells=_mark_ragged(cells, header),
        titles=tuple("".join(row) for row in rows[:at]),
        separator=separator,
        notes=text.notes,
        encoding=text.shown,
    )


def _recall_encoding(
    head: bytes, settings: Settings, remembered: Sequence[Conventions]
) -> str | None:
    """The encoding under which this file has the form of the earlier files in that encoding."""
    for encoding in sorted({each.encoding for each in remembered if each.encoding}):
        separator, rows, at, _ = _find_layout(head.decode(encoding, "replace"), settings)
        form = form_of(header_at(rows, at), separator)
        if recall(form, remembered, partly=True).encoding == encoding:
            return encoding
    return None


def _find_layout(head: str, settings: Settings) -> tuple[str, list[list[str]], int, int]:
    """The separator under which a row names the most columns, the first rows, that row's
    position among them, and its last line."""
    layouts = []
    for separator in [each for each in SEPARATORS if each in head] or [","]:
        found = split_rows(head, separator).head(limits.HEADER_ROWS)
        rows = found["cell"].list.head(limits.MAX_COLUMNS + 1).to_list()
        at, named = find_header(rows, settings.columns)
        line = found[LINE][at] + "".join(rows[at]).count("\n")
        layouts.append(((len(named), len(rows[at])), separator, rows, at, line))
    return max(layouts, key=lambda layout: layout[0])[1:]


def _mark_ragged(cells: pl.DataFrame, header: Sequence[str]) -> pl.DataFrame:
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
