"""Finding export files, and opening each by what it holds rather than by its name."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from meterdx.errors import InputError
from meterdx.exports import limits
from meterdx.exports.conventions import Conventions
from meterdx.exports.delimited import read_delimited
from meterdx.exports.frames import read_parquet
from meterdx.exports.table import Table
from meterdx.exports.workbooks import choose_sheets, read_workbook
from meterdx.settings import Settings

ENDINGS = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".xls", ".parquet", ".pq", ".gz")
WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def find_exports(paths: Sequence[Path]) -> list[Path]:
    """Named files as they are, and the exports in named folders in natural order of name."""
    found = []
    for path in paths:
        if path.is_dir():
            inside = [file for file in list_files(path) if file.suffix.lower() in ENDINGS]
            if not inside:
                raise InputError(f"The folder {path} holds no exports ({', '.join(ENDINGS)}).")
            found += inside
        elif path.exists():
            found.append(path)
        else:
            raise InputError(f"There is no file or folder {path}.")
    return list(dict.fromkeys(found))


def list_files(folder: Path) -> list[Path]:
    """The files in and below a folder, without hidden ones and Office's lock files."""
    files = (
        path
        for path in folder.rglob("*")
        if not any(
            part.startswith((".", "~", "__MACOSX")) for part in path.relative_to(folder).parts
        )
        and path.is_file()
    )
    return sorted(files, key=natural_order)


def natural_order(path: Path) -> list[str]:
    """Puts day2 before day10."""
    return [re.sub(r"\d+", lambda n: n[0].zfill(30), part.casefold()) for part in path.parts]


def display_name(path: Path | str) -> str:
    """A name that can be stored and printed, though the file system's may not be Unicode."""
    return str(path).encode(errors="replace").decode()


@contextmanager
def refusing(name: str) -> Iterator[None]:
    """Put the export's name on whatever is wrong with it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot use {name}: {error}") from None


def read_bytes(path: Path) -> bytes:
    try:
        limits.check_size(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{error.strerror or error}.") from None


def read_tables(
    data: bytes, settings: Settings, remembered: Sequence[Conventions] = ()
) -> list[Table]:
    """The tables that hold records: a long export may run over several sheets."""
    tables = read_every_table(data, settings, remembered)
    return choose_sheets(tables, settings.columns) if len(tables) > 1 else tables


def read_every_table(
    data: bytes, settings: Settings, remembered: Sequence[Conventions] = ()
) -> list[Table]:
    if data.startswith(b"\x1f\x8b"):
        data = _unzip(data)
    if data.startswith(WORKBOOK_MARKS):
        return read_workbook(data, settings.columns)
    if data.startswith(b"PAR1"):
        return [read_parquet(data, settings.reading)]
    return [read_delimited(data, settings, remembered)]


def _unzip(data: bytes) -> bytes:
    try:
        # Measured first and without keeping it, since a small file can unpack to any size.
        with gzip.open(io.BytesIO(data)) as stream:
            limits.check_size(stream.seek(limits.MAX_BYTES + 1))
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"it is a damaged or incomplete gzip file ({error}).") from None
