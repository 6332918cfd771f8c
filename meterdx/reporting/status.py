"""The state of a workspace, from its small JSON files alone."""

from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING

from meterdx import history
from meterdx.reporting import health
from meterdx.runs.releases import Releases
from meterdx.runs.run import Failed, Summary, list_runs, now
from meterdx.system.storage import read_json, write_json
from meterdx.wording import words
from meterdx.workspace import Workspace

if TYPE_CHECKING:
    from meterdx.settings import Operation

# Written after every run that ends well, one that found nothing new included.
LAST_SUCCESS = "last-success.json"
SHOWN = 5


def note_success(workspace: Workspace, stale_after_hours: float) -> None:
    write_json(workspace.root / LAST_SUCCESS, {"at": now(), "stale_after_hours": stale_after_hours})


def status(workspace: Workspace, operation: Operation | None = None) -> Summary:
    """By default it is judged by the limits that its last run was set up with."""
    releases, held, runs = (
        Releases.load(workspace),
        history.standing(workspace),
        list_runs(workspace),
    )
    card, last = releases.card(), {}
    with suppress(FileNotFoundError, ValueError):
        last = read_json(workspace.root / LAST_SUCCESS)
    overdue = bool(runs)
    if last:
        hours = operation.stale_after_hours if operation else last["stale_after_hours"]
        overdue = health.is_older(last["at"], timedelta(hours=hours))
    watch = health.Watch.of(workspace, operation) if operation else None
    events = [*dict.fromkeys(each.event for each in health.troubles(workspace, watch))]
    return {
        "workspace": str(workspace.root),
        "simulated": workspace.is_demo,
        "champion": releases.champion,
        "kind": card and card.kind,
        "members": card.blend.weights if card else {},
        "scores": card and card.scores,
        "pinned": releases.pinned,
        "records": held.records,
        "open": held.open,
        "exports": held.exports,
        "newest_fault_date": held.newest_fault_date,
        "last_usable_export": held.last_usable_export,
        "last_success": last.get("at"),
        "overdue": overdue,
        "stale": overdue or health.QUIET in events,
        "troubles": events,
        "attention": [words(each) for each in health.standing(workspace, watch)],
        "runs": [
            {"run": run.id, "started": run.started, "state": run.state}
            | ({} if run.complete else {"error": (failed := run.find(Failed)) and failed.error})
            for run in runs[-SHOWN:]
        ],
        "decisions": [decision.summary() for decision in releases.log[-SHOWN:]],
    }
