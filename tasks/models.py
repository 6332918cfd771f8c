"""Training, the leaderboard and the release."""

import logging
from pathlib import Path
from typing import Any

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State, TaskRun

from meterdx.fitting.jobs import Job
from meterdx.reporting import leaderboard
from meterdx.runs.releases import Decision
from meterdx.runs.results import Evaluation, RefitPlan, Screened, Trained
from meterdx.runs.run import TRIAL, Run
from meterdx.stages import train as training
from meterdx.stages.evaluate import evaluate
from meterdx.stages.refit import plan_refit
from meterdx.stages.release import release
from meterdx.system.isolation import ProcessKilledError
from meterdx.system.presence import is_present
from meterdx.wording import words
from tasks.dashboard import name_run, say, show, warn
from tasks.registry import shows


def _was_killed(task: Task[..., Any], task_run: TaskRun, state: State[Any]) -> bool:
    return isinstance(state.data, ProcessKilledError)


@task(cache_policy=NO_CACHE, retries=1, retry_condition_fn=_was_killed)
def train(job: Job, threads: int, sign_of_life: Path) -> None:
    """Trains for as long as the flow shows its `sign_of_life`, which any machine can see."""

    def progress(line: str) -> None:
        say(f"{job.name}: {line}")

    progress("training" if job.fit == TRIAL else "refitting on all rows")
    result = training.train(
        job, threads=threads, progress=progress, wanted=lambda: is_present(sign_of_life)
    )
    if isinstance(result, Trained):
        loss, seconds = result.tried[result.resampling], result.cost.train_seconds
        progress(f"validation log loss {loss:.3f} in {seconds:.1f} s")


@shows(evaluate, "evaluate")
def show_leaderboard(evaluation: Evaluation, run: Run, _: object) -> None:
    for name, cause in evaluation.failures.items():
        warn(f"{name} failed: {cause}")
    board = leaderboard.summaries(evaluation)
    title = "Leaderboard on simulated data" if run.manifest.simulated else "Leaderboard"
    header, rows = leaderboard.table(board)
    notes = (leaderboard.CAPTION, *leaderboard.notes(board))
    show("leaderboard", title, *notes, header=header, rows=rows)
    types, confusion = list(run.get(Screened).fault_types), evaluation.candidate.scores.confusion
    show(
        "confusion-matrix",
        f"Confusion matrix of {evaluation.chosen}",
        "Test rows by true type (down) and diagnosis (across).",
        header=("true type", *types),
        rows=[(name, *row) for name, row in zip(types, confusion, strict=True)],
    )


@shows(plan_refit, "plan the refit")
def show_plan(plan: RefitPlan, _: Run) -> None:
    source = "earlier champions' predictions" if plan.carried else "rolling windows"
    say(f"The refit will be tuned on {source}")


@shows(release, "release")
def show_decision(decision: Decision, run: Run) -> None:
    headline, reason = f"Run {run.id} was {decision.action}", words(decision.reason)
    say(f"{headline}. {reason}", logging.INFO if decision.promoted else logging.WARNING)
    show("release", headline, reason)
    name_run(f"trained {run.id.partition('-')[0]}, {decision.action}")
