"""The retraining flow. `meterdx.stages.pipeline` lists its stages."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

from prefect.client.schemas.objects import FlowRun
from prefect.states import Completed, Failed

from flows.parallel import TaskPerStage
from flows.server.forms import as_meant
from flows.server.supervision import supervised_flow
from meterdx import history
from meterdx.reporting import health
from meterdx.reporting.notify import Notifier
from meterdx.runs.releases import Decision
from meterdx.runs.results import Reported
from meterdx.runs.run import Summary, list_runs
from meterdx.settings import load_settings
from meterdx.stages import pipeline
from meterdx.stages.finish import NOTHING_NEW, sign_off
from meterdx.wording import Notice, words
from meterdx.workspace import Workspace
from tasks.dashboard import name_run, say, this_run, warn

# The notices that say a run did less than it should. Its findings about the fleet do not.
SETBACKS = ("held-back", "model-failed", "lost-columns")


@supervised_flow
def retrain(
    workspace: Path,
    exports: Sequence[Path] = (),
    models: str | None = None,
    config: Path | None = None,
    force: bool = False,
    register_file: Path | None = None,
) -> Summary:
    """Add exports to the history, retrain, and diagnose the open faults.

    Args:
        workspace: The folder with the history, the runs and the champion.
        exports: Files or folders to add. Leave empty to take what is new in the inbox.
        models: "daily", "all", or names such as "linear,trees".
        config: The settings file.
        force: Retrain even if no record and no setting has changed.
        register_file: A new edition of the register of meters in service.
    """
    settings = load_settings(config).changed({"training": {"models": models}} if models else {})
    place = Workspace.create(workspace)
    notifier = Notifier(place, settings.operation.webhook, settings.language, warn)
    runner = TaskPerStage(settings)
    with place.locked(on_wait=say):
        ingested = pipeline.take_exports(runner, place, settings, exports, force, register_file)
        notifier.tell_of(health.troubles(place))
        # A schedule may start before the first export comes. A person who asks gets an error.
        if (
            this_run().deployment_id
            and not ingested.exports
            and not history.standing(place).refused
        ):
            say(f"No export has come to {ingested.inbox} yet. Nothing to do.")
            name_run("no export yet")
            return _ending({"run": None}, place, [], idle=True)
        run, unchanged = pipeline.retrain(runner, place, settings, ingested, force)
        outcomes = {each["outcome"] for each in ingested.receipts}
        refused = "refused" in outcomes and "added" not in outcomes
        if unchanged:
            say(NOTHING_NEW.format(run.id))
            name_run("export refused" if refused else "nothing new")
        summary = sign_off(run, ingested, settings, notifier, unchanged=unchanged)
        setbacks = [each for each in run.get(Reported).attention if each.code in SETBACKS]
        return _ending(summary, place, setbacks, idle=unchanged, refused=refused)


def _ending(
    summary: Summary, place: Workspace, setbacks: list[Notice], *, idle: bool, refused: bool = False
) -> Summary:
    """Wraps it in a state that shows what is wrong. Prefect unwraps that, so a command exits 0."""
    if not (message := " ".join(map(words, health.standing(place) + setbacks))):
        return summary
    starved = any(each.event == health.QUIET for each in health.troubles(place))
    if this_run().deployment_id and idle and (refused or starved):
        return cast(Summary, Failed(name="NoUsableExport", message=message))
    return cast(Summary, Completed(name="NeedsAttention", message=message, data=summary))


@retrain.on_cancellation
def publish_the_champion(flow: object, flow_run: FlowRun, state: object) -> None:
    """Prefect kills a cancelled run after 30 s, which on a large history may be mid-release."""
    workspace = Workspace.open(as_meant(flow_run.parameters["workspace"]) or "")
    if any(run.find(Decision) and not run.complete for run in list_runs(workspace)[-1:]):
        with workspace.locked():
            pipeline.refresh_latest(workspace)
