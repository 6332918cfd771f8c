"""The state of a workspace, from its small JSON files alone."""

from datetime import UTC, datetime

from meterdx.runs.releases import Releases
from meterdx.runs.run import Failed, Summary, list_runs, now
from meterdx.system.storage import read_json, write_json
from meterdx.workspace import Workspace

# Written after every run that ends well, one that found nothing new included.
LAST_SUCCESS = "last-success.json"
SHOWN = 5


def note_success(workspace: Workspace, stale_after_hours: float) -> None:
    write_json(workspace.root / LAST_SUCCESS, {"at": now(), "stale_after_hours": stale_after_hours})


def status(workspace: Workspace, stale_after_hours: float | None = None) -> Summary:
    """By default the last success is judged by the limit that its own run was set up with."""
    releases = Releases.load(workspace)
    card = releases.card()
    summary, success = workspace.history / "summary.json", workspace.root / LAST_SUCCESS
    history = read_json(summary) if summary.exists() else {"records": 0, "open": 0, "exports": 0}
    last = read_json(success) if success.exists() else {}
    runs = list_runs(workspace)
    stale = bool(runs)
    if last:
        hours = (datetime.now(UTC) - datetime.fromisoformat(last["at"])).total_seconds() / 3600
        stale = hours > (stale_after_hours or last["stale_after_hours"])
    return {
        "workspace": str(workspace.root),
        "simulated": workspace.is_demo,
        "champion": releases.champion,
        "kind": card and card.kind,
        "members": card.blend.weights if card else {},
        "scores": card and card.scores,
        "pinned": releases.pinned,
        **history,
        "last_success": last.get("at"),
        "stale": stale,
        "runs": [
            {"run": run.id, "started": run.started, "state": run.state}
            | ({} if run.complete else {"error": (failed := run.find(Failed)) and failed.error})
            for run in runs[-SHOWN:]
        ],
        "decisions": [decision.summary() for decision in releases.log[-SHOWN:]],
    }
