"""How the history stands, from its small JSON files alone. Nothing here writes, or needs Polars."""

from dataclasses import dataclass

from meterdx.history.entries import HeldExport, describe, read_entries
from meterdx.history.refusals import Refusals
from meterdx.history.spare import read_spare
from meterdx.workspace import Workspace

SUMMARY = "summary.json"
MERGED = "merged"


@dataclass(frozen=True)
class Summary:
    records: int
    open: int
    exports: int
    newest_fault_date: str | None


@dataclass(frozen=True)
class Cached:
    """The part of a merged state that stands in for a lost summary."""

    summary: Summary


@dataclass(frozen=True)
class Refusal:
    """A file that was in the inbox at the last look, and could not be used."""

    file: str
    message: str
    since: str


@dataclass(frozen=True)
class Standing:
    """The counts of records are None if the files that held them are lost, until the next run."""

    records: int | None
    open: int | None
    exports: int
    newest_fault_date: str | None
    set_aside: list[HeldExport]
    refused: list[Refusal]
    # When the newest export that is neither withdrawn nor set aside was added.
    last_usable_export: str | None


def standing(workspace: Workspace) -> Standing:
    """Raises DamagedError if the ledger is lost."""
    folder = workspace.history
    exports = describe(read_entries(folder))
    cached = (read_spare(path, Cached) for path in (folder / MERGED).glob("*.json"))
    summaries = [
        read_spare(folder / SUMMARY, Summary),
        *(each.summary for each in cached if each),
        Summary(0, 0, 0, None),
    ]
    summary = next((each for each in summaries if each and each.exports == len(exports)), None)
    return Standing(
        records=summary.records if summary else None,
        open=summary.open if summary else None,
        exports=len(exports),
        newest_fault_date=summary.newest_fault_date if summary else None,
        set_aside=[export for export in exports if export.set_aside],
        refused=[
            Refusal(offer.key[0], offer.message, offer.since)
            for offer in Refusals(folder).load()
            if offer.standing
        ],
        last_usable_export=max((e.added for e in exports if not e.set_aside), default=None),
    )
