"""Prepares the refit on all rows, and the out-of-time rows that will tune it."""

import numpy as np

from meterdx.releasing import out_of_time
from meterdx.releasing.incumbent import incumbent
from meterdx.releasing.out_of_time import OutOfTime
from meterdx.runs.results import Evaluation, RefitPlan, Screened
from meterdx.runs.run import CANDIDATE, Run, stage
from meterdx.stages.encode import delays_of, encode_fit


@stage(RefitPlan)
def plan_refit(run: Run) -> RefitPlan:
    delays = delays_of(run)
    encode_fit(run, CANDIDATE, {"train": np.arange(run.get(Screened).kept)}, delays)
    members = list(run.get(Evaluation).candidate.members)
    champion = incumbent(run.workspace, forced=run.manifest.forced)
    if champion and (carried := OutOfTime.carried(run, members, champion)):
        carried.save(run, champion.card.columns)
        return RefitPlan([], carried=True)
    names = []
    for number, (earlier, later) in enumerate(out_of_time.windows(run), start=1):
        names.append(f"window-{number}")
        encode_fit(run, names[-1], {"train": earlier, "test": later}, delays)
    return RefitPlan(names, carried=False)
