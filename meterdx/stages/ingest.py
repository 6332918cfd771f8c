"""Adds exports to the history."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from meterdx.errors import InputError
from meterdx.history import History
from meterdx.releasing.incumbent import incumbent
from meterdx.runs.results import Ingested
from meterdx.runs.run import (
    Summary,
)
from meterdx.settings import Settings
from meterdx.stages.fleet import supplied_columns
from meterdx.workspace import Workspace


def ingest(
    workspace: Workspace,
    settings: Settings,
    exports: Sequence[Path],
    force: bool = False,
    register: Path | None = None,
) -> Ingested:
    """Take the named exports, or else whatever is new in the inbox."""
    history = History(workspace, settings)
    champion = incumbent(workspace, forced=force)
    required = champion.card.columns if champion else []
    inbox = settings.operation.inbox or workspace.inbox
    if workspace.is_demo and {*(exports or inbox.iterdir())} - {workspace.simulated_export}:
        raise InputError(
            f"{workspace.root} holds the demo's simulated fleet, and takes no other exports. "
            "Name another folder with --workspace."
        )
    terms = required, supplied_columns(workspace, settings, register)
    receipts = history.add(exports, *terms) if exports else history.add_inbox(inbox, *terms)
    return counted(history, None if exports else str(inbox), [asdict(r) for r in receipts])


def counted(history: History, inbox: str | None, receipts: list[Summary]) -> Ingested:
    counts = history.counts()
    held = counts["exports"], counts["rows"], counts["records"], counts["open_records"]
    return Ingested(inbox, receipts, *held)
