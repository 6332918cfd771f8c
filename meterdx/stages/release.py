"""Assembles the candidate, checks it as a whole, and lets the gate decide."""

from meterdx.errors import DamagedError, MeterdxError
from meterdx.releasing import gate
from meterdx.releasing.candidate import assemble
from meterdx.releasing.incumbent import incumbent
from meterdx.runs.card import card_path
from meterdx.runs.releases import Decision, Releases
from meterdx.runs.results import Evaluation, RefitPlan, Refitted
from meterdx.runs.run import Run, stage
from meterdx.system.storage import write_json
from meterdx.wording import notice, words


@stage(Decision)
def release(run: Run) -> Decision:
    releases = Releases.load(run.workspace)
    # The process may have died between the decision and this stage's result.
    if made := next((each for each in releases.log if each.run == run.id), None):
        return made
    try:
        write_json(card_path(run), assemble(run))
        flaw = gate.find_flaw(run)
    except DamagedError as error:
        _refit_next_time(run)
        raise MeterdxError(
            f"The model of run {run.id} does not load, so the champion stays as it is. The next "
            f"run fits it again. {error.__context__}"
        ) from None
    champion = incumbent(run.workspace, forced=run.manifest.forced)
    if flaw and not champion:
        _refit_next_time(run)
        raise MeterdxError(f"The model of run {run.id} cannot be released. {words(flaw)}")
    if flaw:
        return releases.record("held back", run.id, flaw)
    if not champion:
        return releases.record("promoted", run.id, notice("first-champion"))
    promote, reason = gate.judge(run, champion, pinned=releases.pinned)
    if promote:
        return releases.record("promoted", run.id, reason)
    return releases.record("held back", run.id, notice("overridable", reason=reason, run=run.id))


def _refit_next_time(run: Run) -> None:
    card_path(run).unlink(missing_ok=True)
    run.forget(RefitPlan)
    for name in run.get(Evaluation).candidate.members:
        run.forget(Refitted, name)
