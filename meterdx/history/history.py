"""The history of one workspace. Whoever writes to it holds `workspace.locked()`."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from meterdx.errors import DamagedError, InputError
from meterdx.exports import Conventions, kinds_of
from meterdx.exports.files import display_name, find_exports, read_bytes, refusing
from meterdx.exports.reading import terms_for
from meterdx.history.batch import Batch
from meterdx.history.cache import Cache, State
from meterdx.history.entries import (
    LEDGER,
    LOST_LEDGER,
    Entry,
    HeldExport,
    active,
    describe,
    find,
    origins,
)
from meterdx.history.inbox import Seen, is_as_seen, take_inbox
from meterdx.history.ledger import Ledger, read_frame, shown_by
from meterdx.history.merged import INTERNAL, unused_rows
from meterdx.history.merging import merge
from meterdx.history.notices import about_exports, about_labels
from meterdx.history.receipt import COUNTS, Receipt
from meterdx.history.refusals import Offer, Refusals
from meterdx.history.replay import Replay
from meterdx.history.spare import read_spare
from meterdx.history.troubles import MERGED, SUMMARY, Summary
from meterdx.schema import EXPORT
from meterdx.settings import Settings
from meterdx.system.storage import write_json
from meterdx.wording import Notice
from meterdx.workspace import Workspace

INBOX = "inbox.json"


class History:
    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        self._workspace, self._settings = workspace, settings
        self._folder = workspace.history
        self._ledger = Ledger(self._folder)
        self._cache = Cache(self._folder / MERGED)
        self._refusals = Refusals(self._folder)

    def add(
        self, paths: Sequence[Path], required: Sequence[str] = (), supplied: Collection[str] = ()
    ) -> list[Receipt]:
        """Add the named exports in the order given: all of them, or none if one is refused.

        Each must have the `required` columns, but for those that a register has `supplied`.
        """
        batch = self._batch(required, supplied)
        named = {batch.offer(*_named(path)).key: path for path in find_exports(paths)}
        batch.try_again(lambda offer: _named(named[offer.key])[1] if offer.key in named else None)
        if refused := {key: batch.refused[key] for key in named if key in batch.refused}:
            self._ledger.sweep()
            earlier = {offer.key: offer for offer in self._refusals.load()}
            self._refusals.save([*(refused | earlier).values()])
            raise InputError(next(iter(refused.values())).message)
        return self._finish(batch)

    def add_inbox(
        self, folder: Path, required: Sequence[str] = (), supplied: Collection[str] = ()
    ) -> list[Receipt]:
        """Add what is new in a folder. A bad file gets its receipt and the rest go on."""
        if not folder.is_dir():
            raise InputError(f"The inbox {folder} is not a folder.")
        batch = self._batch(required, supplied)
        before = self._seen()
        seen = take_inbox(folder, batch, before)
        receipts = self._finish(batch)
        if seen != before:
            write_json(self._folder / INBOX, seen)
        return receipts

    def has_news(self, inbox: Path) -> bool:
        """Whether `add_inbox` may have a file to add or to speak of."""
        return bool(self._refusals.load()) or not is_as_seen(inbox, self._seen())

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
        chosen, merged = _with_ids(entries, ids), self._replay().merged(entries)
        for entry, origin in zip(active(entries), origins(entries), strict=True):
            if entry in chosen:
                export = self._ledger.read(entry, self._settings)
                merged = merge(merged, export, replace(origin, set_aside=False), self._settings)
        return merged.records.filter(pl.col(EXPORT).is_in(ids)).drop(INTERNAL)

    def records(self) -> pl.DataFrame:
        """The current records, labelled and open, in the order in which they first arrived."""
        return self._part("records")

    def records_path(self) -> Path:
        """The records as a Parquet file that is never rewritten. A later change removes it."""
        self._state()
        return self._cache.path(self.fingerprint(), "records")

    def rejected(self) -> pl.DataFrame:
        return unused_rows(self._part("rejected"), self._part("unplaced"))

    def counts(self) -> dict[str, int]:
        """The exports' rows by status, what they changed, and the records that they add up to."""
        state = self._state()
        return {name: sum(step.counts[name] for step in state.steps) for name in COUNTS} | {
            "stale": sum(step.stale for step in state.steps),
            "records": state.summary.records,
            "open_records": state.summary.open,
            "exports": state.summary.exports,
        }

    def exports(self) -> list[HeldExport]:
        """In order of arrival, without the withdrawn ones."""
        return describe(self._ledger.entries())

    def conventions(self) -> list[Conventions]:
        """How this workspace's exports are written, for `read_export`. It needs no lock."""
        return shown_by(self._ledger.entries())

    def notices(self) -> list[Notice]:
        """What someone should know of the labels, and of the newest exports."""
        state, records = self._state(), self.records()
        categories = kinds_of(records.columns, self._settings.columns).categorical
        return [
            *about_labels(records, state.pending, categories),
            *about_exports(self.exports(), state.steps),
        ]

    def fingerprint(self) -> str:
        return self._replay().fingerprints(self._ledger.entries())[-1]

    def _seen(self) -> dict[str, Seen]:
        return read_spare(self._folder / INBOX, dict[str, Seen]) or {}

    def _replay(self) -> Replay:
        return Replay(self._ledger, self._cache, self._settings)

    def _batch(self, required: Sequence[str], supplied: Collection[str]) -> Batch:
        if not (self._folder / LEDGER).exists() and any(self._workspace.runs.glob("*/run.json")):
            raise DamagedError(self._folder / LEDGER, remedy=LOST_LEDGER)
        terms = terms_for(self._settings, required, supplied=supplied)
        return Batch(self._ledger, self._replay(), self._settings, terms)

    def _finish(self, batch: Batch) -> list[Receipt]:
        receipts = batch.finish()
        self._commit(batch.entries, batch.replay)
        self._ledger.sweep()
        self._refusals.save([*batch.refused.values()])
        return receipts

    def _mark(self, ids: Sequence[str], **marks: Any) -> None:
        entries = self._ledger.entries()
        chosen = _with_ids(entries, ids)
        entries = [replace(entry, **marks) if entry in chosen else entry for entry in entries]
        try:
            self._commit(entries, self._replay())
        except DamagedError:
            # Or else, of two exports whose copies are lost, neither could be forgotten first.
            self._ledger.commit(entries)
            raise

    def _part(self, name: str) -> pl.DataFrame:
        self._state()
        path = self._cache.path(self.fingerprint(), name)
        try:
            return read_frame(path)
        except DamagedError:
            self._cache.discard(self.fingerprint())
            self._state()
            return read_frame(path)

    def _state(self) -> State:
        return self._commit(None, self._replay())

    def _commit(self, changed: list[Entry] | None, replay: Replay) -> State:
        """Make the files agree with the entries, finishing whatever a killed run left undone."""
        entries = self._ledger.entries() if changed is None else changed
        chain = replay.fingerprints(entries)
        state = self._cache.state(chain[-1]) or self._cache.save(chain[-1], replay.merged(entries))
        if changed is not None:
            self._ledger.commit(changed)
        if state.summary != read_spare(self._folder / SUMMARY, Summary):
            write_json(self._folder / SUMMARY, state.summary)
        self._cache.keep_only(chain)
        return state


def _named(path: Path) -> tuple[Offer, bytes]:
    name, folder = display_name(path.name), display_name(path.absolute().parent.name)
    with refusing(name):
        data = read_bytes(path)
    return Offer(name, folder, path.stat().st_mtime, display_name(path)), data


def _with_ids(entries: list[Entry], ids: Sequence[str]) -> list[Entry]:
    chosen = [entry for entry in active(entries) if entry.id in ids]
    if unknown := {*ids} - {entry.id for entry in chosen}:
        raise InputError(f"The history holds no export {', '.join(sorted(unknown))}.")
    return chosen
