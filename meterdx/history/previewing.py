"""What some exports would add up to in an empty history, without storing anything."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from meterdx.errors import InputError
from meterdx.exports import Conventions, Export
from meterdx.exports.files import display_name, read_bytes, read_tables, refusing
from meterdx.exports.reading import Terms, terms_for
from meterdx.history.cache import Cache
from meterdx.history.entries import Origin
from meterdx.history.incoming import USABLE, rejected_rows
from meterdx.history.laboratory import read_either
from meterdx.history.ledger import Ledger, shown_by
from meterdx.history.merged import TICKET_KEY, nothing_merged, unused_rows
from meterdx.history.replay import Replay, carry_on
from meterdx.history.tickets import ticket_keys
from meterdx.history.troubles import MERGED
from meterdx.schema import CONFIRMED_DATE, FAULT_TYPE, TICKET
from meterdx.settings import Settings
from meterdx.workspace import Workspace


@dataclass(frozen=True)
class Preview:
    """In `counts`, a row that repeats or corrects an earlier one is a duplicate."""

    exports: list[Export]
    # Confirmed and open.
    records: pl.LazyFrame
    rejected: pl.DataFrame
    counts: dict[str, int]

    @property
    def accepted(self) -> pl.LazyFrame:
        return self.records.drop_nulls(FAULT_TYPE)


def preview(
    paths: Sequence[Path],
    settings: Settings,
    workspace: Workspace | None = None,
    supplied: Collection[str] = (),
) -> Preview:
    """A workspace lends what it knows of how its exports are written, and its ticket numbers."""
    read = _read_all(paths, settings, workspace, terms_for(settings, (), supplied=supplied))
    exports = [export for export, _ in read]
    if len(exports) == 1 and (read[0][1] or not _repeats_a_ticket(exports[0])):
        counts, rejected = exports[0].counts, rejected_rows(exports[0])
        records = exports[0].rows.lazy().filter(USABLE)
    else:
        sources = [
            Origin("", path.stat().st_mtime, by_ticket=by_ticket)
            for path, (_, by_ticket) in zip(paths, read, strict=True)
        ]
        merged = carry_on(nothing_merged(settings), sources, exports.__getitem__, settings)
        rejected = unused_rows(merged.rejected, merged.unplaced)
        rows, types = sum(export.counts["rows"] for export in exports), merged.records[FAULT_TYPE]
        counts = {
            "rows": rows,
            "accepted": types.count(),
            "open": types.null_count(),
            "duplicate": rows - len(types) - rejected.height,
            "rejected": rejected.height,
        }
        records = merged.records.lazy()
        if not any(CONFIRMED_DATE in export.headers for export in exports):
            records = records.drop(CONFIRMED_DATE)
    rejected = rejected.rename(lambda name: name.lstrip("_"))
    return Preview(exports, records.drop(pl.selectors.starts_with("_")), rejected, counts)


def _read_all(
    paths: Sequence[Path], settings: Settings, workspace: Workspace | None, terms: Terms
) -> list[tuple[Export, bool]]:
    """A file that is refused gets a second try, with what the others have shown."""
    ledger = Ledger(workspace.history) if workspace else None
    remembered: list[Conventions] = shown_by(ledger.entries()) if ledger else []
    read: dict[Path, tuple[Export, bool]] = {}

    def tickets() -> pl.Series:
        named = (export.rows for export, by_ticket in read.values() if not by_ticket)
        keys = [ticket_keys(rows[TICKET]) for rows in named if TICKET in rows]
        if ledger:
            replay = Replay(ledger, Cache(ledger.folder / MERGED), settings)
            keys.append(replay.merged(ledger.entries()).records[TICKET_KEY])
        return pl.concat([pl.Series(dtype=pl.String), *keys])

    def take(path: Path) -> None:
        name = display_name(path.name)
        with refusing(name):
            tables = read_tables(read_bytes(path), settings, remembered)
        read[path] = read_either(
            name, tables, settings, replace(terms, remembered=remembered), tickets
        )
        remembered.append(read[path][0].shown)

    for path in paths:
        try:
            take(path)
        except InputError:
            if path == paths[-1]:
                raise
    for path in paths:
        if path not in read:
            take(path)
    return [read[path] for path in paths]


def _repeats_a_ticket(export: Export) -> bool:
    return TICKET in export.rows and export.rows[TICKET].drop_nulls().is_duplicated().any()
