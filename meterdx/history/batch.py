"""Exports that are read and merged in memory, to become history together."""

import hashlib
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from meterdx.errors import InputError
from meterdx.exports.files import read_tables, refusing
from meterdx.exports.reading import interpret, terms_for
from meterdx.history.entries import Entry
from meterdx.history.ledger import Ledger
from meterdx.history.merging import Merged, merge
from meterdx.history.receipt import COUNTS, Receipt
from meterdx.settings import Settings


class Batch:
    """`merged` stays None until an export is added, so that known files cost no loading."""

    def __init__(
        self,
        ledger: Ledger,
        settings: Settings,
        required: Sequence[str],
        load: Callable[[list[Entry]], Merged],
    ) -> None:
        self._ledger, self._settings, self._load = ledger, settings, load
        self._terms = terms_for(settings, required)
        self.entries = ledger.entries()
        self.merged: Merged | None = None

    def offer(
        self, name: str, data: bytes, modified: float, folder: str, *, revive: bool
    ) -> tuple[Receipt, str]:
        """The file's receipt and its hash."""
        sha256 = hashlib.sha256(data).hexdigest()
        known = next((entry for entry in self.entries if entry.sha256 == sha256), None)
        if known and not known.forgotten:
            held = f"{name} is already held, as {known.name}."
            if known.set_aside:
                held += f" It stays set aside; `meterdx accept {known.id}` takes it back."
            return Receipt(name, "known", held), sha256
        if known and not revive:
            return Receipt(name, "forgotten", f"{name} was withdrawn, as {known.name}."), sha256
        try:
            with refusing(name):
                tables = read_tables(data, self._settings)
                export = interpret(name, tables, self._settings, self._terms)
        except InputError as error:
            return Receipt(name, "refused", str(error)), sha256
        entry = Entry(
            name=name,
            sha256=sha256,
            added=datetime.now(UTC).isoformat(timespec="seconds"),
            modified=modified,
            rows=export.counts["rows"],
            today=self._terms.today.isoformat(),
            headers=export.headers,
            reading=self._settings.reading.model_dump(),
            tables=self._ledger.store(sha256, tables),
            folder=folder,
        )
        before = self.merged or self._load(self.entries)
        self.merged = merge(before, export, entry.origin, self._settings)
        self.entries = [*(other for other in self.entries if other is not known), entry]
        step = self.merged.steps[-1]
        notes = [f"{name}: {step['new']:,} new records, {step['corrected']:,} corrected."]
        if step["stale"]:
            notes.append(f"{step['stale']:,} rows are older than a correction and changed nothing.")
        counts = {count: step[count] for count in COUNTS}
        message = " ".join([*notes, *export.notes])
        return Receipt(name, "added", message, reasons=export.reasons, **counts), sha256
