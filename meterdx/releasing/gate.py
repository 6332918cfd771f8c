"""Decides whether a candidate may replace the champion.

The candidate is loaded from its files and queried, as it will be served. Its labels were judged
before it was trained, by the audit.
"""

import numpy as np

from meterdx import schema
from meterdx.diagnosis.predictor import Predictor
from meterdx.features.sampling import evenly
from meterdx.fitting.jobs import Job
from meterdx.fitting.trainer import stored_evidence
from meterdx.releasing.candidate import todays_faults
from meterdx.releasing.incumbent import Incumbent
from meterdx.runs.results import Evaluation, Refitted
from meterdx.runs.run import Run
from meterdx.scoring.decision import MAX_ACCURACY_COST
from meterdx.scoring.metrics import association, mean_and_error
from meterdx.scoring.probability import Array, softmax
from meterdx.wording import Notice, notice

# A model has lost what it knew when its association is under this part of the one expected.
COLLAPSE = 1 / 3
STANDARD_ERRORS = 4
LEAST_SIGNAL = 0.01
CHECKED_ROWS = 2000
MIN_ROWS = 20
SIGNAL_SETTINGS = ("columns", "reading", "features", "resampling", "training")


def find_flaw(run: Run) -> Notice | None:
    """What is wrong with the candidate itself, whatever the champion is."""
    predictor = Predictor(run)
    served = predictor.probabilities(todays_faults(run))
    if not np.allclose(served.sum(axis=1), 1):
        return notice("bad-probabilities")
    given_up = predictor.rule.accuracy_given_up(served)
    if run.settings.diagnosis.objective != "macro-f1" and given_up > MAX_ACCURACY_COST + 1e-4:
        return notice("rule-too-costly", cost=given_up)

    names = list(predictor.card.members)
    trials = {name: stored_evidence(Job(run, name), "validation") for name in names}
    rows = trials[names[0]][1]
    some = evenly(len(rows), CHECKED_ROWS)
    records = run.table("screened")[rows[some]]
    refitted, types = predictor.evidence(records), records[schema.TYPE_NUMBER].to_numpy()
    for name in names:
        for note in run.get(Refitted, name).notes:
            if note.code == "diverged":
                return notice("refit-note", model=name, note=note)
        if _knows_less(refitted[name], trials[name][0].evidence[name][some], types):
            return notice("refit-knows-less", model=name)
    return None


def judge(run: Run, champion: Incumbent, *, pinned: bool) -> tuple[bool, Notice]:
    """Whether a sound candidate replaces the champion, and why."""
    evaluation, card = run.get(Evaluation), champion.card
    if pinned:
        return False, notice("pinned")
    if missing := [name for name in card.models if name not in evaluation.entries]:
        return False, notice("nothing-to-compare", models=missing)
    # Under the same settings a weaker signal comes from the fleet, and the champion has it too.
    same_settings = all(
        getattr(run.settings, name) == getattr(champion.run.settings, name)
        for name in SIGNAL_SETTINGS
    )
    comparable = not same_settings and champion.left_out_the_same(run)
    if comparable and _collapsed(evaluation.candidate.association, card.association):
        return False, notice("finds-less")
    if evaluation.chosen == card.kind:
        return True, notice("refitted", kind=card.kind)
    return True, notice("new-kind", kind=evaluation.chosen, previous=card.kind)


def _knows_less(refit: Array, trial: Array, types: Array) -> bool:
    """The refit has learned from these rows and the trial had not, so it must fit each fault type
    that the trial could tell apart."""
    own, expected = (association(softmax(each), types) for each in (refit, trial))
    groups = [types >= 0, *(types == each for each in np.unique(types))]
    return any(
        _collapsed(mean_and_error(own[rows]), mean_and_error(expected[rows]))
        for rows in groups
        if rows.sum() >= MIN_ROWS
    )


def _collapsed(found: tuple[float, float], expected: tuple[float, float]) -> bool:
    """Each is a mean association with its standard error."""
    surely_lower = expected[0] - found[0] > STANDARD_ERRORS * np.hypot(found[1], expected[1])
    return bool(surely_lower and found[0] < COLLAPSE * expected[0] and expected[0] > LEAST_SIGNAL)
