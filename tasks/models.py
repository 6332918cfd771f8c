"""Training, the leaderboard and the release."""

import logging
from pathlib import Path
from typing import Any

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State, TaskRun

from meterdx.reporting import leaderboard
from meterdx.runs.run import TRIAL, Run, Summary
from meterdx.stages import evaluate as evaluating
from meterdx.stages import release as releasing
from meterdx.stages import train as training
from meterdx.system.isolation import ProcessKilledError
from meterdx.system.presence import is_present
from meterdx.workspace import Workspace
from tasks.dashboard import say, show


def _was_killed(task: Task[..., Any], task_run: TaskRun, state: State[Any]) -> bool:
    return isinstance(state.data, ProcessKilledError)


@task(cache_policy=NO_CACHE, retries=1, retry_condition_fn=_was_killed)
def train(run: Run, side: str, name: str, threads: int, function: str, order: Path) -> None:
    """Trains for as long as the flow is present at `order`, which any machine can see."""

    def progress(line: str) -> None:
        say(f"{name}: {line}")

    progress("training" if side == TRIAL else "refitting on all rows")
    summary = training.train(
        run,
        side,
        name,
        threads=threads,
        progress=progress,
        function=function,
        wanted=lambda: is_present(order),
    )
    if side == TRIAL:
        progress(
            "validation log loss {validation_loss:.3f} in {train_seconds:.1f} s".format(**summary)
        )


@task(cache_policy=NO_CACHE, task_run_name="evaluate")
def evaluate(run: Run, failures: dict[str, str], incumbent: str | None) -> list[str]:
    """Returns the models that the candidate is made of."""
    for name, cause in failures.items():
        say(f"{name} failed: {cause}", logging.WARNING)
    summary = evaluating.evaluate(run, failures=failures, incumbent=incumbent)
    board, chosen = summary["leaderboard"], evaluating.chosen_entry(summary)
    title = "Leaderboard on simulated data" if run.manifest["simulated"] else "Leaderboard"
    header, rows = leaderboard.table(board)
    show(
        "leaderboard",
        title,
        leaderboard.CAPTION,
        *leaderboard.notes(board),
        header=header,
        rows=rows,
    )
    types = list(run["screen"]["fault_types"])
    show(
        "confusion-matrix",
        f"Confusion matrix of {chosen['model']}",
        "Test rows by true type (down) and diagnosis (across).",
        header=("true type", *types),
        rows=[(name, *row) for name, row in zip(types, chosen["confusion"], strict=True)],
    )
    return list(chosen["members"])


@task(cache_policy=NO_CACHE, task_run_name="release")
def release(run: Run, workspace: Workspace) -> Summary:
    decision = releasing.release(run, workspace=workspace)
    headline = f"Run {run.id} was {decision['action']}"
    say(
        f"{headline}. {decision['reason']}",
        logging.INFO if decision["promoted"] else logging.WARNING,
    )
    show("release", headline, decision["reason"])
    return decision
