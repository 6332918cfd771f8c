"""The retraining flow."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from prefect.runtime import deployment

from flows.parallel import Job, train_all
from flows.server.supervision import supervised_flow
from meterdx.errors import MeterdxError
from meterdx.models.registry import BLEND, MODELS
from meterdx.reporting.notify import Webhook, refused
from meterdx.reporting.status import note_success
from meterdx.runs.releases import Releases
from meterdx.runs.run import CANDIDATE, TRIAL, Run, Summary, now
from meterdx.settings import Settings, load_settings
from meterdx.stages.finish import finish, outcome
from meterdx.stages.ingest import open_run
from meterdx.workspace import Workspace
from tasks import models as model_tasks
from tasks import records, results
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
    with place.locked(on_wait=say):
        ingested = records.ingest(place, settings, exports)
        webhook.tell_of_refusals(ingested)
        # A schedule may start before the first export comes. A person who asks gets an error.
        if deployment.id and not ingested["exports"] and not refused(ingested):
            say(f"No export has come to {ingested['inbox']} yet. Nothing to do.")
            return {"run": None}
        run = open_run(place, settings, ingested, force=force)
        unchanged = run.complete
        if unchanged:
            say(f"No new records and no changed settings since run {run.id}. Nothing to do.")
        else:
            try:
                pipeline(run, place, settings)
            except Exception as error:
                with suppress(OSError):  # a full disk must not hide the cause
                    run.note("failed", {"at": now(), "error": str(error)})
                raise
        webhook.tell_if_held_back(run)
        note_success(place, settings.operation.stale_after_hours)
        return outcome(run, place, ingested, unchanged=unchanged)


def pipeline(run: Run, workspace: Workspace, settings: Settings) -> None:
    records.clean(run)
    records.screen(run)
    records.split(run)
    records.encode(run, TRIAL)

    names = [name for name in run.manifest["models"] if name != BLEND]
    failures = {} if run.find("evaluate") else train_all([Job(run, n) for n in names], settings)
    incumbent = Releases.load(workspace).card().get("kind")
    members = model_tasks.evaluate(run, {j.name: why for j, why in failures.items()}, incumbent)

    records.encode(run, CANDIDATE)
    refits = [Job(run, name, CANDIDATE) for name in MODELS if name in members]
    for job, cause in train_all(refits, settings).items():
        raise MeterdxError(f"The refit of {job.name} failed: {cause}")
    model_tasks.release(run, workspace)

    results.diagnose(run, workspace)
    results.monitor(run, workspace)
    results.report(run)
    finish(run, workspace, settings.operation.keep_runs)
