"""Merges exports in order, carrying on from the longest run of them that is already merged."""

import hashlib
import json
from collections.abc import Callable, Sequence
from typing import Any

from meterdx.exports.reading import Export
from meterdx.history.cache import Cache
from meterdx.history.entries import Entry, Origin, active, origins
from meterdx.history.ledger import Ledger
from meterdx.history.merged import Merged, Step, nothing_merged
from meterdx.history.merging import merge
from meterdx.history.pending import pending_labels
from meterdx.settings import Settings

# Raised whenever the same exports would merge to other records, so that old caches are not used.
RULES = 4


def carry_on(
    merged: Merged, sources: Sequence[Origin], read: Callable[[int], Export], settings: Settings
) -> Merged:
    """Merge those of `sources` that `merged` lacks. `read` gives the export at a position."""
    for at in range(len(merged.steps), len(sources)):
        merged = merge(merged, read(at), sources[at], settings)
        if (pending := pending_labels(merged)) != merged.pending:
            # From the start, since such a label may have overwritten a confirmed type.
            merged = nothing_merged(settings, pending)
            for earlier in range(at + 1):
                merged = merge(merged, read(earlier), sources[earlier], settings)
    return merged


class Replay:
    """Reads the ledger's cells and the cache, and writes neither."""

    def __init__(self, ledger: Ledger, cache: Cache, settings: Settings) -> None:
        self._ledger, self._cache, self._settings = ledger, cache, settings
        self._last: dict[str, Merged] = {}

    @property
    def reading_settings(self) -> dict[str, Any]:
        shaping: Any = {"columns": True, "reading": True, "fault_types": {"open", "names"}}
        given = self._settings.model_dump(include=shaping, exclude_defaults=True)
        return {section: values for section, values in given.items() if values}

    def fingerprints(self, entries: list[Entry]) -> list[str]:
        """The fingerprint before any export, and after each active one."""
        chain = [digest([RULES, self.reading_settings])]
        for entry, origin in zip(active(entries), origins(entries), strict=True):
            treated = [origin.set_aside, origin.by_ticket, origin.repeats_lines, entry.today]
            chain.append(digest([chain[-1], entry.sha256, treated]))
        return chain

    def merged(self, entries: list[Entry], last: Export | None = None) -> Merged:
        """`last` is the last entry's export, if it has just been read."""
        chain, held = self.fingerprints(entries), active(entries)
        starts = (self._last.get(mark) or self._cache.load(mark) for mark in reversed(chain))

        def read(at: int) -> Export:
            fresh = last if at == len(held) - 1 else None
            return fresh or self._ledger.read(held[at], self._settings)

        start = next(filter(None, starts), None) or nothing_merged(self._settings)
        self._last = {chain[-1]: carry_on(start, origins(entries), read, self._settings)}
        return self._last[chain[-1]]

    def steps(self, entries: list[Entry]) -> list[Step]:
        state = self._cache.state(self.fingerprints(entries)[-1])
        return state.steps if state else self.merged(entries).steps


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
