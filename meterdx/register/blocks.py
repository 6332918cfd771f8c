"""A file's tables, a block at a time: as text, a national register would not fit in memory."""

import gzip
import zlib
from collections.abc import Iterator
from dataclasses import replace
from io import BufferedIOBase
from pathlib import Path

import polars as pl

from meterdx.errors import InputError
from meterdx.exports import limits
from meterdx.exports.files import WORKBOOK_MARKS, read_bytes, read_tables
from meterdx.exports.frames import from_frame
from meterdx.exports.table import Table
from meterdx.schema import LINE
from meterdx.settings import Settings

BLOCK_BYTES = 32 * 1024**2
BLOCK_ROWS = 500_000
# A quote that stays open for longer than this is a stray one.
QUOTED_LINES = 100


def read_blocks(source: Path | pl.DataFrame, settings: Settings) -> Iterator[Table]:
    if isinstance(source, pl.DataFrame):
        yield from _slices(source.lazy(), settings)
        return
    try:
        with source.open("rb") as file:
            start = file.peek()
            if start.startswith(b"PAR1"):
                yield from _slices(pl.scan_parquet(source, glob=False), settings)
                return
            text = gzip.GzipFile(fileobj=file) if start.startswith(b"\x1f\x8b") else file
            start = text.peek(4)
            # In a workbook or in UTF-16, a newline's byte is no place to cut.
            if start.startswith(WORKBOOK_MARKS) or b"\0" in start:
                yield from read_tables(read_bytes(source), settings)
            else:
                yield from _delimited(text, settings)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{error.strerror}.") from None
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"it cannot be read to its end ({cause}).") from None


def _slices(rows: pl.LazyFrame, settings: Settings) -> Iterator[Table]:
    for start in range(0, max(rows.select(pl.len()).collect().item(), 1), BLOCK_ROWS):
        yield _further(from_frame(rows.slice(start, BLOCK_ROWS).collect(), settings.reading), start)


def _delimited(file: BufferedIOBase, settings: Settings) -> Iterator[Table]:
    """Each block is read below a copy of the lines that come before the first row."""
    block = _whole_rows(file)
    (table,) = read_tables(block, settings)
    yield table
    if table.cells.is_empty():
        return
    above = table.cells[LINE][0] - 1
    head = b"\n".join([*block.split(b"\n", above)[:above], b""])
    passed = block.count(b"\n") - above
    while block := _whole_rows(file):
        yield _further(read_tables(head + block, settings)[0], passed)
        passed += block.count(b"\n")


def _whole_rows(file: BufferedIOBase) -> bytes:
    parts = [file.read(BLOCK_BYTES), file.readline(BLOCK_BYTES)]
    if len(parts[1]) == BLOCK_BYTES and not parts[1].endswith(b"\n"):
        raise InputError(f"it has a line of more than {limits.MAX_LINE_BYTES:,} bytes.")
    quotes = sum(part.count(b'"') for part in parts)
    while quotes % 2 and len(parts) < QUOTED_LINES:
        parts.append(file.readline(limits.MAX_LINE_BYTES))
        quotes += parts[-1].count(b'"')
    return b"".join(parts)


def _further(table: Table, lines: int) -> Table:
    return replace(table, cells=table.cells.with_columns(pl.col(LINE) + lines))
