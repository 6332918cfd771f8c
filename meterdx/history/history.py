"""The history of one workspace. Whoever writes to it holds `workspace.locked()`."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from meterdx.errors import InputError
from meterdx.exports.files import display_name, find_exports, read_bytes, read_tables, refusing
from meterdx.exports.reading import interpret, terms_for
from meterdx.history import inbox
from meterdx.history.cache import Cache
from meterdx.history.ledger import Entry, Ledger, read_frame
from meterdx.history.merging import Merged, merge, nothing_merged
from meterdx.history.receipt import Receipt
from meterdx.settings import Settings
from meterdx.storage import read_json, write_json
from meterdx.workspace import Workspace

COUNTS = ("rows", "accepted", "open", "duplicate", "rejected", "new", "corrected")


class History:
    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        self._folder = workspace.history
        self._settings = settings
        self._ledger = Ledger(self._folder)
        self._cache = Cache(self._folder / "merged")

    def add(self, paths: Sequence[Path], required: Sequence[str] = ()) -> list[Receipt]:
        """Add the named exports in the order given: all of them, or none if one is refused."""
        batch = _Batch(self, required)
        try:
            receipts = [batch.offer(path, revive=True) for path in find_exports(paths)]
        except InputError:
            self._ledger.sweep(self._ledger.entries())
            raise
        self._commit(batch.entries, batch.merged)
        return receipts

    def add_inbox(self, folder: Path, required: Sequence[str] = ()) -> list[Receipt]:
        """Add what is new in a folder. A bad file gets its receipt and the rest go on."""
        if not folder.is_dir():
            raise InputError(f"The inbox {folder} is not a folder.")
        batch = _Batch(self, required)
        listed = {entry.sha256 for entry in batch.entries}
        terms = _digest([self._reading_settings(), sorted(required)])
        seen_path = self._folder / "inbox.json"
        before = _read_or_empty(seen_path)
        seen, fresh, receipts = {}, [], []
        for file in inbox.arrivals(folder):
            note = before.get(ascii(str(file.path)), {})
            if note.get("stamp") != [file.size, file.modified_ns]:
                fresh.append(file)
            elif note.get("sha256") in listed:
                seen[ascii(str(file.path))] = note
            elif note.get("terms") == terms:
                seen[ascii(str(file.path))] = note
                receipts.append(Receipt(display_name(file.path.name), "still-refused", note["why"]))
            else:
                fresh.append(file)
        writing = inbox.still_being_written(fresh)
        for file in inbox.in_order(fresh):
            name, note = display_name(file.path.name), {"stamp": [file.size, file.modified_ns]}
            try:
                with refusing(name):
                    data = None if file in writing else read_bytes(file.path)
            except InputError as error:
                # Not remembered: mending a file's permissions changes neither its size nor its time.
                receipts.append(Receipt(name, "refused", str(error)))
                continue
            if data is None or not file.unchanged():
                receipts.append(Receipt(name, "waiting", f"{name} is still being written."))
                continue
            try:
                receipts.append(batch.offer(file.path, data, revive=False))
                note["sha256"] = hashlib.sha256(data).hexdigest()
            except _Refused as error:
                receipts.append(Receipt(name, "refused", str(error)))
                note |= {"terms": terms, "why": str(error)}
            seen[ascii(str(file.path))] = note
        self._commit(batch.entries, batch.merged)
        if seen != before:
            write_json(seen_path, seen)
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


class _Refused(InputError):
    """The offered file is at fault, and not the settings or an export in the history."""


class _Batch:
    """Exports merged in memory, which become history together."""

    def __init__(self, history: History, required: Sequence[str]) -> None:
        self._history = history
        self._terms = terms_for(history._settings, required)
        self.entries = history._ledger.entries()
        self.merged: Merged | None = None

    def offer(self, path: Path, data: bytes | None = None, *, revive: bool) -> Receipt:
        name, settings = display_name(path.name), self._history._settings
        try:
            with refusing(name):
                data = read_bytes(path) if data is None else data
                sha256 = hashlib.sha256(data).hexdigest()
                known = next((entry for entry in self.entries if entry.sha256 == sha256), None)
                if known and not known.forgotten:
                    return Receipt(name, "known", f"{name} is already held, as {known.name}.")
                if known and not revive:
                    return Receipt(name, "forgotten", f"{name} was withdrawn, as {known.name}.")
                tables = read_tables(data, settings)
                export = interpret(name, tables, settings, self._terms)
        except InputError as error:
            raise _Refused(str(error)) from None
        entry = Entry(
            name=name,
            path=display_name(path.resolve()),
            sha256=sha256,
            added=datetime.now(UTC).isoformat(timespec="seconds"),
            modified=path.stat().st_mtime,
            rows=export.counts["rows"],
            today=self._terms.today.isoformat(),
            headers=export.headers,
            reading=settings.reading.model_dump(),
            tables=self._history._ledger.store(sha256, tables),
        )
        before = self.merged or self._history._merged(self.entries)
        self.merged = merge(before, export, entry.modified, settings)
        self.entries = [*(other for other in self.entries if other is not known), entry]
        step = self.merged.steps[-1]
        notes = [f"{name}: {step['new']:,} new records, {step['corrected']:,} corrected."]
        if step["stale"]:
            notes.append(f"{step['stale']:,} rows are older than a correction and changed nothing.")
        message = " ".join([*notes, *export.notes])
        return Receipt(name, "added", message, **{key: step[key] for key in (*COUNTS, "reasons")})


def _active(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if not entry.forgotten]


def _describe(entry: Entry) -> dict[str, Any]:
    return {name: getattr(entry, name) for name in ("name", "sha256", "added", "rows")}


def _find(entries: list[Entry], wanted: str) -> Entry:
    path = Path(wanted)
    sha256 = hashlib.sha256(read_bytes(path)).hexdigest() if path.is_file() else None
    found = (
        [entry for entry in entries if entry.sha256 == sha256]
        or [entry for entry in entries if entry.path == display_name(path.resolve())]
        or [entry for entry in entries if not sha256 and entry.name == display_name(path.name)]
        or [entry for entry in entries if entry.name == wanted]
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
