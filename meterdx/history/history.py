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
from meterdx.history.batch import Batch
from meterdx.history.cache import Cache
from meterdx.history.inbox import take_inbox
from meterdx.history.ledger import Entry, Ledger, read_frame
from meterdx.history.merging import Merged, merge, nothing_merged
from meterdx.history.receipt import COUNTS, Receipt
from meterdx.settings import Settings
from meterdx.system.storage import read_json, write_json
from meterdx.workspace import Workspace


class History:
    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        self._folder = workspace.history
        self._settings = settings
        self._ledger = Ledger(self._folder)
        self._cache = Cache(self._folder / "merged")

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
        before = _read_or_empty(self._folder / "inbox.json")
        receipts, seen = take_inbox(folder, batch, before, terms)
        self._commit(batch.entries, batch.merged)
        if seen != before:
            write_json(self._folder / "inbox.json", seen)
        return receipts

    def forget(self, name_or_path: str | Path) -> dict[str, Any]:
        """Withdraw an export, given its path, its name or the start of its hash."""
        entries = self._ledger.entries()
        entry = _find(_active(entries), str(name_or_path))
        entries[entries.index(entry)] = replace(entry, forgotten=True)
        self._commit(entries)
        return _describe(entry)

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

    def exports(self) -> list[dict[str, Any]]:
        return [_describe(entry) for entry in _active(self._ledger.entries())]

    def fingerprint(self) -> str:
        return self._fingerprints(self._ledger.entries())[-1]

    def _reading_settings(self) -> dict[str, Any]:
        return self._settings.model_dump(include={"columns", "reading"}, exclude_defaults=True)

    def _fingerprints(self, entries: list[Entry]) -> list[str]:
        """The fingerprint before any export, and after each active one."""
        chain = [_digest(self._reading_settings())]
        for entry in _active(entries):
            chain.append(_digest([chain[-1], entry.sha256]))
        return chain

    def _merged(self, entries: list[Entry]) -> Merged:
        """Carry on from the longest run of these exports that is already merged."""
        cached = map(self._cache.load, reversed(self._fingerprints(entries)))
        merged = next(filter(None, cached), None) or nothing_merged(self._settings)
        for entry in _active(entries)[len(merged.steps) :]:
            export = self._ledger.read(entry, self._settings)
            merged = merge(merged, export, entry.modified, self._settings)
        return merged

    def _commit(self, entries: list[Entry] | None = None, merged: Merged | None = None) -> str:
        """Make the files agree with `entries`, finishing whatever a killed run left undone."""
        stored = self._ledger.entries()
        entries = stored if entries is None else entries
        fingerprint = self._fingerprints(entries)[-1]
        if merged or self._cache.state(fingerprint) is None:
            self._cache.save(fingerprint, merged or self._merged(entries))
        if entries != stored:
            self._ledger.commit(entries)
            self._ledger.sweep(entries)
        summary = (self._cache.state(fingerprint) or {})["summary"]
        if summary != _read_or_empty(self._folder / "summary.json"):
            write_json(self._folder / "summary.json", summary)
        self._cache.keep_only(fingerprint)
        return fingerprint


def _offer_named(batch: Batch, path: Path) -> Receipt:
    name = display_name(path.name)
    with refusing(name):
        data = read_bytes(path)
    receipt, _ = batch.offer(name, data, path.stat().st_mtime, revive=True)
    if receipt.outcome == "refused":
        raise InputError(receipt.message)
    return receipt


def _active(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if not entry.forgotten]


def _describe(entry: Entry) -> dict[str, Any]:
    return {name: getattr(entry, name) for name in ("name", "sha256", "added", "rows", "headers")}


def _find(entries: list[Entry], wanted: str) -> Entry:
    path = Path(wanted)
    sha256 = hashlib.sha256(read_bytes(path)).hexdigest() if path.is_file() else None
    found = (
        [entry for entry in entries if entry.sha256 == sha256]
        or [entry for entry in entries if entry.name == display_name(path.name)]
        or [entry for entry in entries if len(wanted) >= 8 and entry.sha256.startswith(wanted)]
    )
    if len(found) == 1:
        return found[0]
    listed = "".join(
        f"\n  {entry.sha256[:12]}  {entry.added}  {entry.name}"
        for entry in (found or entries)[-20:]
    )
    if found:
        raise InputError(f"Several exports are called {wanted}. Name one by its hash:{listed}")
    newest = f" The newest are:{listed}" if entries else ""
    raise InputError(f"The history holds no export {wanted}.{newest}")


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def _read_or_empty(path: Path) -> dict[str, Any]:
    """For files that only save work, and can be written afresh."""
    try:
        return dict(read_json(path))
    except (FileNotFoundError, ValueError):
        return {}
