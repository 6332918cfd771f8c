"""`promote` and `rollback`. The caller holds the workspace's lock."""

from meterdx.diagnosis.predictor import Predictor
from meterdx.errors import DamagedError, InputError, MeterdxError
from meterdx.runs.releases import Decision, Releases
from meterdx.runs.run import Run, list_runs
from meterdx.wording import notice
from meterdx.workspace import Workspace


def promote(workspace: Workspace, wanted: str) -> Decision:
    """Make a run the champion. `wanted` is its id, or the id's leading number."""
    try:
        releases, lost = Releases.load(workspace), False
    except DamagedError:
        releases, lost = Releases(workspace=workspace), True
    ids = [run.id for run in list_runs(workspace) if releases.can_serve(run.id)]
    found = [each for each in ids if wanted.zfill(5) in (each, each.partition("-")[0])]
    if not found:
        choices = f"These have one: {', '.join(ids[-10:])}." if ids else "None has yet."
        raise InputError(f"There is no run '{wanted}' with a model to release. {choices}")
    _try_out(releases.run(found[0]))
    if lost and workspace.releases.exists():
        workspace.releases.replace(workspace.releases.with_suffix(".damaged"))
    return releases.record("promoted", found[0], notice("by-hand"), by_hand=True)


def rollback(workspace: Workspace) -> Decision:
    releases = Releases.load(workspace)
    target = releases.rollback_target()
    _try_out(releases.run(target))
    return releases.record("rolled back", target, notice("rolled-back"), by_hand=True)


def _try_out(run: Run) -> None:
    try:
        Predictor(run).probabilities(run.table("records").head(200))
    except DamagedError as error:
        raise MeterdxError(
            f"The model of run {run.id} does not load, so the champion stays as it is. {error}"
        ) from None
