"""The history's truth: the list of exports in order of arrival, and each one's cells."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from meterdx.errors import DamagedError, InputError
from meterdx.exports.conventions import Conventions
from meterdx.exports.files import refusing
from meterdx.exports.reading import Export, Terms, interpret
from meterdx.exports.table import Table
from meterdx.history.entries import CELLS, LEDGER, Entry, active, read_entries
from meterdx.schema import FAULT_DATE, FAULT_TYPE, TICKET
from meterdx.settings import Settings
from meterdx.system.storage import replacing, write_json

# Cells wait here until their export is committed, so nothing in `CELLS` is ever deleted.
INCOMING = "incoming"


@dataclass(frozen=True)
class Ledger:
    folder: Path

    def entries(self) -> list[Entry]:
        return read_entries(self.folder)

    def commit(self, entries: list[Entry]) -> None:
        """The one write that changes the history. All others prepare for it or follow from it."""
        if not (self.folder / LEDGER).exists():
            write_json(self.folder / LEDGER, [])  # so that cells without a ledger mean its loss
        (self.folder / CELLS).mkdir(exist_ok=True)
        for entry in entries:
            for path in self._cells(entry):
                if path.parent.name == INCOMING:
                    path.replace(self.folder / CELLS / path.name)
        if entries != self.entries():
            write_json(self.folder / LEDGER, entries)

    def store(self, sha256: str, tables: list[Table]) -> list[dict[str, Any]]:
        """Write an export's cells, and return what its entry must hold to read them again."""
        for number, table in enumerate(tables):
            write_frame(table.cells, self.folder / INCOMING / f"{sha256}-{number}.parquet")
        return [
            {name: value for name, value in vars(table).items() if name != "cells"}
            for table in tables
        ]

    def sweep(self) -> None:
        """Remove the cells of exports that were stored but never committed."""
        shutil.rmtree(self.folder / INCOMING, ignore_errors=True)

    def check(self, entry: Entry, *, thoroughly: bool = False) -> None:
        """Stop at a lost copy while there is still a backup, not when it is next needed."""
        for path in self._cells(entry):
            read_frame(path, _remedy(entry), rows=None if thoroughly else 0)

    def read(self, entry: Entry, settings: Settings) -> Export:
        """Read stored cells under today's settings, falling back on those that they came with."""
        tables = [
            Table(cells=read_frame(path, _remedy(entry)), **layout)
            for path, layout in zip(self._cells(entry), entry.tables, strict=True)
        ]
        terms = Terms(
            needed=[TICKET if entry.by_ticket else FAULT_DATE, FAULT_TYPE],
            strict=False,
            today=date.fromisoformat(entry.today),
            headers=entry.headers,
            remembered=_typed([entry.recalled]),
            by_ticket=entry.by_ticket,
        )
        then = {name: value for name, value in entry.reading.items() if value}
        with refusing(f"{entry.name} ({entry.id}), which is in the history, under these settings"):
            try:
                return interpret(entry.name, tables, settings, terms)
            except InputError:
                earlier = settings.changed({"reading": {"date_order": None} | then})
                return interpret(entry.name, tables, earlier, terms)

    def _cells(self, entry: Entry) -> list[Path]:
        names = (f"{entry.sha256}-{number}.parquet" for number in range(len(entry.tables)))
        return [
            self.folder / (INCOMING if (self.folder / INCOMING / name).exists() else CELLS) / name
            for name in names
        ]


def shown_by(entries: list[Entry]) -> list[Conventions]:
    """How these exports showed themselves to be written, without repeats."""
    shown = {repr(each): each for each in _typed(entry.shown for entry in active(entries))}
    return [shown[key] for key in sorted(shown)]


def _typed(stored: Iterable[dict[str, Any] | None]) -> list[Conventions]:
    return msgspec.convert([each for each in stored if each], list[Conventions])


def _remedy(entry: Entry) -> str:
    return (
        f"It is the history's copy of {entry.name}. Restore it from a backup, name the original "
        f"file to `meterdx train`, or run `meterdx forget {entry.id}`."
    )


def read_frame(path: Path, remedy: str = "", rows: int | None = None) -> pl.DataFrame:
    try:
        return pl.read_parquet(path, glob=False, hive_partitioning=False, n_rows=rows)
    except FileNotFoundError:
        raise DamagedError(path, remedy=remedy) from None
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise DamagedError(path, error, remedy) from None


def write_frame(frame: pl.DataFrame, path: Path) -> None:
    with replacing(path) as draft:
        try:
            frame.write_parquet(draft, compression_level=1, statistics=False)
        except pl.exceptions.PolarsError as error:
            raise OSError(f"Cannot write {path}: {error}") from None
