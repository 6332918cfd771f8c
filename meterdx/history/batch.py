"""Files that are read and merged in memory, to become history together."""

import hashlib
from bisect import insort
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import polars as pl

from meterdx.errors import DamagedError, InputError
from meterdx.exports.files import read_tables, refusing
from meterdx.exports.reading import Export, Terms
from meterdx.exports.table import Table
from meterdx.exports.verdicts import FUTURE
from meterdx.history.editions import cuts_a_row, extended_edition, extends
from meterdx.history.entries import Entry, active
from meterdx.history.laboratory import UnknownTicketsError, read_either
from meterdx.history.ledger import Ledger, shown_by
from meterdx.history.merged import TICKET_KEY
from meterdx.history.receipt import Receipt, receipt_for, repeat_receipt
from meterdx.history.refusals import Offer, Refusals
from meterdx.history.replay import Replay, digest
from meterdx.schema import LINE
from meterdx.settings import Settings


class Batch:
    """`entries` and `refused` are what the history would hold. Known files cost no loading."""

    def __init__(self, ledger: Ledger, replay: Replay, settings: Settings, terms: Terms) -> None:
        self._ledger, self.replay, self._settings = ledger, replay, settings
        self._refusals = Refusals(ledger.folder)
        self._terms = terms
        self._terms_digest = digest([replay.reading_settings, sorted(terms.needed)])
        self._now = datetime.now(UTC).isoformat(timespec="seconds")
        self._last_named = -1
        # A path stands for an export that was added, whose counts are known only at the end.
        self._receipts: dict[tuple[str, str], Receipt | str] = {}
        ledger.sweep()
        self.entries = [self._completed(*each) for each in enumerate(ledger.entries(), 1)]
        self.refused = {offer.key: offer for offer in self._refusals.load()}

    def offer(self, offer: Offer, data: bytes) -> Offer:
        """Add a file or refuse it. One that was refused before has the turn that it had then."""
        offer = replace(offer, sha256=hashlib.sha256(data).hexdigest(), size=len(data))
        offer = self._give_turn(offer)
        for earlier in list(self.refused.values()):
            completed = earlier.key[0] == offer.key[0] and extends(data, earlier)
            if completed or earlier.key == (offer.file, ""):
                del self.refused[earlier.key]
        self._try(offer, data)
        return offer

    def cannot_open(self, offer: Offer, message: str) -> None:
        self._refuse(self._give_turn(offer), message, early=False)

    def report(self, offer: Offer, receipt: Receipt) -> None:
        self._receipts[offer.key] = receipt

    def kept_copy(self, offer: Offer) -> Path:
        return self._refusals.copy_of(offer)

    def try_again(self, read: Callable[[Offer], bytes | None]) -> None:
        """Try the refused files for which something has changed, until nothing more does."""
        left = None
        while left != len(self.refused):
            left = len(self.refused)
            for offer in sorted(self.refused.values(), key=lambda offer: offer.turn):
                now = self._terms_digest, self._knowledge(offer.early)
                if (offer.terms, offer.knowledge) != now and (data := read(offer)) is not None:
                    self._try(offer, data)

    def finish(self) -> list[Receipt]:
        """Bring back rows that are no longer in the future, and say what became of each file."""
        for entry in active(self.entries):
            self._ledger.check(entry)
        today, steps = self._terms.today, self.replay.steps(self.entries)
        for entry, step in zip(active(self.entries), steps, strict=True):
            if step.due and step.due <= today:
                self._put(entry, replace(entry, today=today.isoformat()))
        hashes = (entry.sha256 for entry in active(self.entries))
        by_hash = dict(zip(hashes, self.replay.steps(self.entries), strict=True))
        return [
            receipt if isinstance(receipt, Receipt) else receipt_for(by_hash[sha256], receipt)
            for (_, sha256), receipt in self._receipts.items()
            if isinstance(receipt, Receipt) or sha256 in by_hash
        ]

    def _completed(self, position: int, entry: Entry) -> Entry:
        """Format 1 noted neither an export's turn nor how it was written, but both still show."""
        if entry.shown is None and not entry.forgotten:
            with suppress(DamagedError):
                shown = self._ledger.read(entry, self._settings).shown
                entry = replace(entry, shown=msgspec.to_builtins(shown))
        return replace(entry, turn=entry.turn or position)

    def _give_turn(self, offer: Offer) -> Offer:
        refused = list(self.refused.values())
        last = max((*(e.turn for e in self.entries), *(each.turn for each in refused)), default=0)
        offer = replace(offer, turn=offer.turn or last + 1, arrived=self._now)
        for earlier in refused:
            same = earlier.sha256 == offer.sha256 if earlier.sha256 else earlier.file == offer.file
            # Files that are named together stay in the order given.
            if same and earlier.turn > self._last_named:
                offer = replace(offer, turn=earlier.turn, arrived=earlier.arrived)
            if offer.file and earlier.file == offer.file and earlier.standing:
                offer = replace(offer, since=earlier.since)
        if not offer.file:
            self._last_named = offer.turn
        return offer

    def _try(self, offer: Offer, data: bytes) -> None:
        known = next((entry for entry in self.entries if entry.sha256 == offer.sha256), None)
        if known and (offer.file or not known.forgotten):
            self._mend_copy(known, data)
            self._receipts[offer.key] = repeat_receipt(offer.name, known)
        else:
            try:
                export = self._add(offer, data)
            except InputError as error:
                early = isinstance(error, UnknownTicketsError) or FUTURE in str(error)
                self._refuse(offer, str(error), early=early)
                if offer.file:
                    self._refusals.keep_copy(offer, data)
                return
            overwritten = offer.file and offer.message and not offer.standing
            self._receipts[offer.key] = "" if overwritten else offer.path
            # One that takes an earlier turn waits, so that several cost one replay.
            if self.entries[-1].sha256 == offer.sha256:
                self.replay.merged(self.entries, export)
        self.refused = {key: each for key, each in self.refused.items() if key[1] != offer.sha256}

    def _add(self, offer: Offer, data: bytes) -> Export:
        terms = replace(self._terms, remembered=shown_by(self.entries))
        tables = self._tables(offer.name, data)
        export, by_ticket = read_either(offer.name, tables, self._settings, terms, self._tickets)
        entry = Entry(
            name=offer.name,
            sha256=offer.sha256,
            added=self._now,
            modified=offer.modified,
            rows=export.counts["rows"],
            today=terms.today.isoformat(),
            headers=export.headers,
            reading=self._settings.reading.model_dump(),
            tables=self._ledger.store(offer.sha256, tables),
            folder=offer.folder,
            turn=offer.turn,
            size=offer.size,
            lines=export.rows.select(pl.max(LINE)).item(),
            by_ticket=by_ticket,
            shown=msgspec.to_builtins(export.shown),
            recalled=msgspec.to_builtins(export.recalled),
        )
        if earlier := extended_edition(self.entries, offer, data):
            entry = replace(entry, extends=earlier.id)
            if cuts_a_row(data, earlier.size):
                self._put(earlier, replace(earlier, forgotten=True, superseded=True))
                entry = replace(entry, extends=earlier.extends, turn=earlier.turn)
        self.entries = [other for other in self.entries if other.sha256 != entry.sha256]
        insort(self.entries, entry, key=lambda entry: entry.turn)
        return export

    def _tables(self, name: str, data: bytes) -> list[Table]:
        with refusing(name):
            return read_tables(data, self._settings, shown_by(self.entries))

    def _tickets(self) -> pl.Series:
        return self.replay.merged(self.entries).records[TICKET_KEY]

    def _mend_copy(self, entry: Entry, data: bytes) -> None:
        try:
            self._ledger.check(entry, thoroughly=True)
        except DamagedError:
            tables = self._ledger.store(entry.sha256, self._tables(entry.name, data))
            self._put(entry, replace(entry, tables=tables))

    def _refuse(self, offer: Offer, message: str, *, early: bool) -> None:
        # A second try that fails alike has nothing new to tell, nor has an overwritten edition.
        unchanged = (offer.message, offer.terms) == (message, self._terms_digest)
        if not offer.message or (offer.standing and not unchanged):
            self._receipts[offer.key] = Receipt(offer.name, "refused", message)
        self.refused[offer.key] = replace(
            offer,
            message=message,
            since=offer.since or self._now,
            standing=offer.standing or bool(offer.file and not offer.message),
            terms=self._terms_digest,
            knowledge=self._knowledge(early),
            early=early,
        )

    def _knowledge(self, early: bool) -> str:
        progress = [str(self._terms.today), len(self.entries)] if early else []
        return digest([msgspec.to_builtins(shown_by(self.entries)), progress])

    def _put(self, old: Entry, new: Entry) -> None:
        self.entries[self.entries.index(old)] = new
