"""Prepares the refit on all rows, and the out-of-time rows that will tune it."""

import numpy as np

from meterdx.models.registry import BASELINE, MODELS
from meterdx.releasing import out_of_time
from meterdx.releasing.incumbent import incumbent
from meterdx.releasing.out_of_time import OutOfTime
from meterdx.runs.results import Evaluation, RefitPlan, Refitted, Screened
from meterdx.runs.run import CANDIDATE, Run
from meterdx.stages.encode import delays_of, encode_fit


def members_of(run: Run) -> list[str]:
    """The candidate's models. Before the leaderboard, the quick ones that it will likely have."""
    if evaluation := run.find(Evaluation):
        return [name for name in MODELS if name in evaluation.candidate.members]
    champion = incumbent(run.workspace, forced=run.manifest.forced)
    names = [name for name in run.manifest.models if name in MODELS]
    quick = [name for name in names if name != BASELINE and not MODELS[name].from_papers]
    return [name for name in quick if not champion or name in champion.card.members]


def is_planned(run: Run) -> bool:
    """A plan that was made for other members stands, unless it lacks rows for these."""
    plan = run.find(RefitPlan)
    return plan is not None and (not plan.carried or {*members_of(run)} <= {*plan.members})


def plan_refit(run: Run) -> RefitPlan:
    for name in MODELS:
        run.forget(Refitted, name)
    return run.keep(_plan(run, members_of(run)))


def _plan(run: Run, members: list[str]) -> RefitPlan:
    delays = delays_of(run)
    encode_fit(run, CANDIDATE, {"train": np.arange(run.get(Screened).kept)}, delays)
    champion = incumbent(run.workspace, forced=run.manifest.forced)
    if champion and members and (carried := OutOfTime.carried(run, members, champion)):
        carried.save(run, champion.card.columns)
        return RefitPlan(members, [], carried=True)
    names = []
    for number, (earlier, later) in enumerate(out_of_time.windows(run), start=1):
        names.append(f"window-{number}")
        encode_fit(run, names[-1], {"train": earlier, "test": later}, delays)
    return RefitPlan(members, names, carried=False)
