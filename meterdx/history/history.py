"""The history of one workspace. Whoever writes to it holds `workspace.locked()`."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from meterdx.errors import InputError
from meterdx.exports.files import display_name, find_exports, read_bytes, refusing
from meterdx.exports.reading import MINUTE
from meterdx.history.batch import Batch
from meterdx.history.cache import Cache
from meterdx.history.entries import Entry, HeldExport, active, describe, find
from meterdx.history.inbox import take_inbox
from meterdx.history.ledger import Ledger, read_frame
from meterdx.history.merging import SOURCE, Merged, merge, nothing_merged
from meterdx.history.receipt import COUNTS, Receipt
from meterdx.history.troubles import INBOX, MERGED, SUMMARY, read_or_empty
from meterdx.schema import EXPORT
from meterdx.settings import Settings
from meterdx.system.storage import write_json
from meterdx.wording import Notice
from meterdx.workspace import Workspace

# Raised whenever the same exports would merge to other records, so that old caches are not used.
RULES = 2


class History:
    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        self._folder = workspace.history
        self._settings = settings
        self._ledger = Ledger(self._folder)
        self._cache = Cache(self._folder / MERGED)

    def add(self, paths: Sequence[Path], required: Sequence[str] = ()) -> list[Receipt]:
        """Add the named exports in the order given: all of them, or none if one is refused."""
        batch = Batch(self._ledger, self._settings, required, self._merged)
        try:
            receipts = [_offer_named(batch, path) for path in find_exports(paths)]
        except InputError:
            self._ledger.sweep(self._ledger.entries())
            raise
        self._commit(batch.entries, batch.merged)
        return receipts

    def add_inbox(self, folder: Path, required: Sequence[str] = ()) -> list[Receipt]:
        """Add what is new in a folder. A bad file gets its receipt and the rest go on."""
        if not folder.is_dir():
            raise InputError(f"The inbox {folder} is not a folder.")
        batch = Batch(self._ledger, self._settings, required, self._merged)
        terms = _digest([self._reading_settings(), sorted(required)])
        before = read_or_empty(self._folder / INBOX)
        receipts, seen = take_inbox(folder, batch, before, terms)
        self._commit(batch.entries, batch.merged)
        if seen != before:
            write_json(self._folder / INBOX, seen)
        return receipts

    def find(self, name_or_path: str | Path) -> HeldExport:
        """The one export with this path, name or start of its hash."""
        path = Path(name_or_path)
        sha256 = hashlib.sha256(read_bytes(path)).hexdigest() if path.is_file() else None
        held = active(self._ledger.entries())
        entry = find(held, display_name(name_or_path), display_name(path.name), sha256)
        return next(export for export in self.exports() if export.id == entry.id)

    def forget(self, name_or_path: str | Path) -> HeldExport:
        """Withdraw an export: the records become what they would have been without it."""
        export = self.find(name_or_path)
        self._mark([export.id], forgotten=True)
        return export

    def set_aside(self, ids: Sequence[str], reason: Notice) -> None:
        """Leave these exports' labelled rows out of the records. Their open rows still count."""
        self._mark(ids, set_aside=reason)

    def take_back(self, ids: Sequence[str]) -> None:
        """Count these exports in full, each at its place in the order, and mark them accepted."""
        self._mark(ids, set_aside=None, accepted=True)

    def labelled_rows(self, *ids: str) -> pl.DataFrame:
        """The records to which these set-aside exports would give their fault type, each once.

        A row that only repeats a record's present fault type is not among them.
        """
        entries = self._ledger.entries()
        merged = self._merged(entries)
        for entry in _with_ids(entries, ids):
            export = self._ledger.read(entry, self._settings)
            merged = merge(merged, export, replace(entry.origin, set_aside=False), self._settings)
        return merged.records.filter(pl.col(EXPORT).is_in(ids)).drop(MINUTE, SOURCE)

    def records(self) -> pl.DataFrame:
        """The current records, labelled and open, in the order in which they first arrived."""
        return read_frame(self.records_path())

    def records_path(self) -> Path:
        """The records as a Parquet file that is never rewritten. The next change removes it."""
        return self._cache.path(self._commit(), "records")

    def rejected(self) -> pl.DataFrame:
        return read_frame(self._cache.path(self._commit(), "rejected"))

    def counts(self) -> dict[str, int]:
        """The exports' rows by status, what they changed, and the records that they add up to."""
        state = self._cache.state(self._commit()) or {}
        totals = {name: sum(step[name] for step in state["steps"]) for name in (*COUNTS, "stale")}
        summary = state["summary"]
        return totals | {
            "records": summary["records"],
            "open_records": summary["open"],
            "exports": summary["exports"],
        }

    def exports(self) -> list[HeldExport]:
        """In order of arrival, without the withdrawn ones."""
        return describe(self._ledger.entries())

    def fingerprint(self) -> str:
        return self._fingerprints(self._ledger.entries())[-1]

    def _mark(self, ids: Sequence[str], **marks: Any) -> None:
        entries = self._ledger.entries()
        chosen = _with_ids(entries, ids)
        self._commit([replace(entry, **marks) if entry in chosen else entry for entry in entries])

    def _reading_settings(self) -> dict[str, Any]:
        return self._settings.model_dump(include={"columns", "reading"}, exclude_defaults=True)

    def _fingerprints(self, entries: list[Entry]) -> list[str]:
        """The fingerprint before any export, and after each active one."""
        chain = [_digest([RULES, self._reading_settings()])]
        for entry in active(entries):
            chain.append(_digest([chain[-1], entry.sha256, entry.origin.set_aside]))
        return chain

    def _merged(self, entries: list[Entry]) -> Merged:
        """Carry on from the longest run of these exports that is already merged."""
        cached = map(self._cache.load, reversed(self._fingerprints(entries)))
        merged = next(filter(None, cached), None) or nothing_merged(self._settings)
        for entry in active(entries)[len(merged.steps) :]:
            export = self._ledger.read(entry, self._settings)
            merged = merge(merged, export, entry.origin, self._settings)
        return merged

    def _commit(self, entries: list[Entry] | None = None, merged: Merged | None = None) -> str:
        """Make the files agree with `entries`, finishing whatever a killed run left undone."""
        stored = self._ledger.entries()
        entries = stored if entries is None else entries
        chain = self._fingerprints(entries)
        fingerprint = chain[-1]
        if merged or self._cache.state(fingerprint) is None:
            self._cache.save(fingerprint, merged or self._merged(entries))
        if entries != stored:
            self._ledger.commit(entries)
            self._ledger.sweep(entries)
        summary = (self._cache.state(fingerprint) or {})["summary"]
        if summary != read_or_empty(self._folder / SUMMARY):
            write_json(self._folder / SUMMARY, summary)
        self._cache.keep_only(chain)
        return fingerprint


def _offer_named(batch: Batch, path: Path) -> Receipt:
    name = display_name(path.name)
    with refusing(name):
        data = read_bytes(path)
    folder = display_name(path.absolute().parent.name)
    receipt, _ = batch.offer(name, data, path.stat().st_mtime, folder, revive=True)
    if receipt.outcome == "refused":
        raise InputError(receipt.message)
    return receipt


def _with_ids(entries: list[Entry], ids: Sequence[str]) -> list[Entry]:
    chosen = [entry for entry in active(entries) if entry.id in ids]
    if unknown := {*ids} - {entry.id for entry in chosen}:
        raise InputError(f"The history holds no export {', '.join(sorted(unknown))}.")
    return chosen


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
