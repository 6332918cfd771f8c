"""The retraining flow. `meterdx.stages.pipeline` lists its stages."""

from collections.abc import Sequence
from pathlib import Path

from prefect.runtime import deployment

from flows.parallel import TaskPerStage
from flows.server.supervision import supervised_flow
from meterdx.reporting.notify import Webhook, refused
from meterdx.reporting.status import note_success
from meterdx.runs.run import Summary
from meterdx.settings import load_settings
from meterdx.stages import pipeline
from meterdx.stages.finish import outcome
from meterdx.workspace import Workspace
from tasks.dashboard import say, warn


@supervised_flow
def retrain(
    workspace: Path,
    exports: Sequence[Path] = (),
    models: str | None = None,
    config: Path | None = None,
    force: bool = False,
) -> Summary:
    """Add exports to the history, retrain, and diagnose the open faults.

    Args:
        workspace: The folder with the history, the runs and the champion.
        exports: Files or folders to add. Leave empty to take what is new in the inbox.
        models: "daily", "all", or names such as "linear,trees".
        config: The settings file.
        force: Retrain even if no record and no setting has changed.
    """
    settings = load_settings(config).changed({"training": {"models": models}} if models else {})
    place = Workspace.create(workspace)
    webhook = Webhook(settings.operation.webhook, place, warn)
    runner = TaskPerStage(settings)
    with place.locked(on_wait=say):
        ingested = pipeline.take_exports(runner, place, settings, exports, force)
        webhook.tell_of_refusals(ingested)
        # A schedule may start before the first export comes. A person who asks gets an error.
        if deployment.id and not ingested.exports and not refused(ingested):
            say(f"No export has come to {ingested.inbox} yet. Nothing to do.")
            return {"run": None}
        run, unchanged = pipeline.retrain(runner, place, settings, ingested, force)
        if unchanged:
            say(f"No new records and no changed settings since run {run.id}. Nothing to do.")
        webhook.tell_if_held_back(run)
        note_success(place, settings.operation.stale_after_hours)
        return outcome(run, ingested, unchanged=unchanged)
