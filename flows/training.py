"""Trains models side by side, on this machine's cores or on a Dask cluster."""

from dataclasses import dataclass
from typing import Any

from prefect import allow_failure
from prefect.futures import PrefectFuture
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from meterdx.errors import InputError
from meterdx.models.registry import MODELS
from meterdx.runs import TRIAL, Run
from meterdx.settings import Settings
from meterdx.stages.train import WORK, available_cores, needs_resampling
from tasks import models, records


@dataclass(frozen=True)
class Job:
    run: Run
    name: str
    side: str = TRIAL
    function: str = WORK
    label: str = ""


def train_all(jobs: list[Job], settings: Settings) -> dict[Job, str]:
    """Run one task for each job, and say why each one that failed did so."""
    cores = available_cores(settings)
    threads = max(cores // max(sum(job.name != "baseline" for job in jobs), 1), 1)
    resampled: dict[Run, PrefectFuture[Any]] = {}
    futures: dict[Job, PrefectFuture[Any]] = {}
    last_quick_network = None
    with _runner(settings, cores) as runner:
        for job in jobs:
            if needs_resampling(job.run, job.side, job.name) and job.run not in resampled:
                arguments = {"run": job.run, "side": job.side}
                resampled[job.run] = runner.submit(records.resample, arguments)
        for job in jobs:
            after: list[Any] = []
            if needs_resampling(job.run, job.side, job.name):
                after.append(resampled[job.run])
            # TensorFlow takes 600 MB a process. The daily networks are brief, so they take turns.
            takes_turns = MODELS[job.name].neural and MODELS[job.name].daily and not job.label
            if takes_turns and last_quick_network:
                after.append(allow_failure(last_quick_network))
            title = f"{'train' if job.side == TRIAL else 'refit'} {job.name} {job.label}".strip()
            arguments = {k: getattr(job, k) for k in ("run", "side", "name", "function")}
            futures[job] = runner.submit(
                models.train.with_options(task_run_name=title),
                {**arguments, "threads": threads},
                wait_for=after,
            )
            if takes_turns:
                last_quick_network = futures[job]
        causes = {job: _cause(future) for job, future in futures.items()}
        for job in jobs:
            if causes[job] and needs_resampling(job.run, job.side, job.name):
                causes[job] = _cause(resampled[job.run]) or causes[job]
    return {job: cause for job, cause in causes.items() if cause}


def _cause(future: PrefectFuture[Any]) -> str:
    try:
        future.result()
    except Exception as error:
        return str(error) or type(error).__name__
    return ""


def _runner(settings: Settings, cores: int) -> TaskRunner[Any]:
    if not settings.training.dask_scheduler:
        return ThreadPoolTaskRunner(max_workers=cores)
    try:
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise InputError(
            "training.dask_scheduler needs the dask extra: in the checkout, "
            'run `pip install ".[dask]"`.'
        ) from None
    return DaskTaskRunner(address=settings.training.dask_scheduler)
