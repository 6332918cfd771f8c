"""How the history stands, from its small JSON files alone. Nothing here writes, or needs Polars."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from meterdx.history.entries import HeldExport, describe, read_entries
from meterdx.system.storage import read_json
from meterdx.workspace import Workspace

SUMMARY = "summary.json"
INBOX = "inbox.json"
MERGED = "merged"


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
    summaries = [
        read_or_empty(folder / SUMMARY),
        *(read_or_empty(path).get("summary", {}) for path in (folder / MERGED).glob("*.json")),
    ]
    unknown: dict[str, Any] = {} if exports else {"records": 0, "open": 0}
    summary = next((each for each in summaries if each.get("exports") == len(exports)), unknown)
    return Standing(
        records=summary.get("records"),
        open=summary.get("open"),
        exports=len(exports),
        newest_fault_date=summary.get("newest_fault_date"),
        set_aside=[export for export in exports if export.set_aside],
        refused=[
            Refusal(file, note["refusal"], note["since"])
            for file, note in read_or_empty(folder / INBOX).items()
            if note.get("since")
        ],
        last_usable_export=max((e.added for e in exports if not e.set_aside), default=None),
    )


def read_or_empty(path: Path) -> dict[str, Any]:
    """For files that only save work, and can be written afresh."""
    try:
        return dict(read_json(path))
    except (FileNotFoundError, ValueError, TypeError):
        return {}
