"""The history's truth: the list of exports in order of arrival, and each one's cells."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from meterdx.errors import InputError, MeterdxError
from meterdx.exports.files import refusing
from meterdx.exports.reading import Export, Terms, interpret
from meterdx.exports.table import Table
from meterdx.history.entries import LEDGER, Entry, read_entries
from meterdx.schema import FAULT_DATE, FAULT_TYPE
from meterdx.settings import Settings
from meterdx.system.storage import replacing, write_json


@dataclass(frozen=True)
class Ledger:
    folder: Path

    def entries(self) -> list[Entry]:
        return read_entries(self.folder)

    def commit(self, entries: list[Entry]) -> None:
        """The one write that changes the history. All others prepare for it or follow from it."""
        write_json(self.folder / LEDGER, entries)

    def store(self, sha256: str, tables: list[Table]) -> list[dict[str, Any]]:
        """Write an export's cells, and return what its entry must hold to read them again."""
        if not (self.folder / LEDGER).exists():
            self.commit([])  # so that cells without a ledger always mean that it was lost
        for number, table in enumerate(tables):
            write_frame(table.cells, self._cells(sha256, number))
        return [
            {name: value for name, value in vars(table).items() if name != "cells"}
            for table in tables
        ]

    def sweep(self, entries: list[Entry]) -> None:
        """Remove the cells of exports that were stored but never committed."""
        listed = {entry.sha256 for entry in entries}
        for path in (self.folder / "exports").glob("*.parquet"):
            if path.name.partition("-")[0] not in listed:
                path.unlink()

    def read(self, entry: Entry, settings: Settings) -> Export:
        """Read stored cells under today's settings, falling back on those that they came with."""
        tables = []
        for number, layout in enumerate(entry.tables):
            path = self._cells(entry.sha256, number)
            try:
                tables.append(Table(cells=read_frame(path), **layout))
            except (OSError, pl.exceptions.PolarsError) as error:
                raise MeterdxError(
                    f"The history's copy of {entry.name} is damaged ({error}). Restore {path} "
                    f"from a backup, or run `meterdx forget {entry.sha256[:12]}`."
                ) from None
        terms = Terms(
            [FAULT_DATE, FAULT_TYPE], False, date.fromisoformat(entry.today), entry.headers
        )
        then = {name: value for name, value in entry.reading.items() if value}
        with refusing(f"{entry.name}, which is in the history, under these settings"):
            try:
                return interpret(entry.name, tables, settings, terms)
            except InputError:
                earlier = settings.changed({"reading": {"date_order": None} | then})
                return interpret(entry.name, tables, earlier, terms)

    def _cells(self, sha256: str, number: int) -> Path:
        return self.folder / "exports" / f"{sha256}-{number}.parquet"


def read_frame(path: Path) -> pl.DataFrame:
    return pl.read_parquet(path, glob=False, hive_partitioning=False)


def write_frame(frame: pl.DataFrame, path: Path) -> None:
    with replacing(path) as draft:
        try:
            frame.write_parquet(draft, compression_level=1, statistics=False)
        except pl.exceptions.PolarsError as error:
            raise OSError(f"Cannot write {path}: {error}") from None
