"""The study flow."""

from pathlib import Path

from filelock import FileLock

from flows.parallel import train_all
from flows.server.supervision import supervised_flow
from meterdx.errors import MeterdxError
from meterdx.fitting.jobs import Job
from meterdx.models.registry import BLEND
from meterdx.runs.results import Evaluation
from meterdx.runs.run import Summary
from meterdx.settings import load_settings
from meterdx.studies import StudyName
from meterdx.studies.trials import plan
from meterdx.workspace import Workspace
from tasks import studies


@supervised_flow
def study(
    name: StudyName,
    exports: list[Path],
    workspace: Path,
    models: str | None = None,
    config: Path | None = None,
    repeats: int | None = None,
    folds: int | None = None,
) -> Summary:
    """Redo one of the papers' experiments. The history and the champion stay as they are.

    Args:
        name: The experiment.
        exports: The files or folders to study.
        workspace: The results go in its studies folder.
        models: Names such as "dbn-mlp,mlp". Leave empty for the study's own.
        config: The settings file.
        repeats: How many random 80/20 splits.
        folds: Stratified folds, in place of repeated splits.
    """
    settings = load_settings(config)
    planned = plan(Workspace.create(workspace), name, exports, settings, models, repeats, folds)
    with FileLock(planned.folder / "lock"):
        studies.prepare(planned)
        jobs = [
            Job(trial.run, model, function=trial.function, label=trial.label)
            for trial in planned.trials
            for model in planned.models
            if model != BLEND and not trial.run.find(Evaluation)
        ]
        causes = train_all(jobs, settings)
        failures = [
            (trial, {job.name: cause for job, cause in causes.items() if job.run == trial.run})
            for trial in planned.trials
        ]
        summary = studies.summarise(planned, failures)
    if not summary["summary"]:
        raise MeterdxError(f"No trial has a usable model: {next(iter(causes.values()))}")
    return summary
