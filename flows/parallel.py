"""Trains models side by side, on this machine's cores or on a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, cast
from uuid import uuid4

from prefect.futures import PrefectFuture
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from meterdx.errors import InputError
from meterdx.fitting.head_start import start_trainers
from meterdx.fitting.jobs import Job
from meterdx.models.registry import BASELINE
from meterdx.runs.run import TRIAL, Run
from meterdx.settings import Settings
from meterdx.stages.pipeline import Runner
from meterdx.stages.train import resample
from meterdx.system.isolation import end_waiting
from meterdx.system.machine import require_openmp, usable_cores
from meterdx.system.presence import present
from meterdx.system.signals import deferring_stops
from tasks import fleet, models, records, results  # noqa: F401 (importing registers them)
from tasks.dashboard import progress_bar
from tasks.registry import TASKS


class TaskPerStage(Runner):
    """Runs the pipeline as Prefect tasks, with a process for each model."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def do[*Arguments, T](self, stage: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        return cast(T, TASKS[stage](arguments))

    def expect(self, models: list[str]) -> None:
        if not self._settings.training.dask_scheduler:
            start_trainers(models)

    def undisturbed(self) -> AbstractContextManager[None]:
        return deferring_stops()

    def train(self, jobs: list[Job]) -> dict[Job, str]:
        # Without it, trees would fail every night and a weaker model would take their place.
        if any(job.name == "trees" for job in jobs) and not self._settings.training.dask_scheduler:
            require_openmp()
        try:
            return train_all([job for job in jobs if not job.result], self._settings)
        finally:
            end_waiting()


def train_all(jobs: list[Job], settings: Settings) -> dict[Job, str]:
    """Run one task for each job, and say why each one that failed did so."""
    if not jobs:
        return {}
    cores = settings.training.cores or usable_cores()
    # Trainers stop when this goes, as it does on an error, on Ctrl-C and on a kill.
    sign_of_life = jobs[0].run.folder / f"training-{uuid4().hex}"
    with _runner(settings, cores) as (runner, check), present(sign_of_life):
        resampled: dict[Run, PrefectFuture[Any]] = {}
        local = isinstance(runner, ThreadPoolTaskRunner)
        learners = {(job.run, job.name) for job in jobs if job.name != BASELINE}
        threads = max(cores // max(len(learners), 1), 1)

        def submit(job: Job) -> PrefectFuture[Any]:
            if job.needs_resampling and job.run not in resampled:
                arguments = {"arguments": (job.run, job.fit)}
                resampled[job.run] = runner.submit(TASKS[resample], arguments)
            title = f"{'train' if job.fit == TRIAL else 'refit'} {job.name} {job.label}".strip()
            # A Dask worker would keep a waiting process after the run has ended.
            own = job if local else replace(job, refit_follows=False)
            future: PrefectFuture[Any] = runner.submit(
                models.train.with_options(task_run_name=title),
                {"job": own, "threads": threads, "sign_of_life": sign_of_life},
                wait_for=[resampled[job.run]] if job.needs_resampling else [],
            )
            return future

        futures = _in_turn(jobs, submit, cores if local else len(jobs), check)
        causes = {job: _cause(future) for job, future in futures.items()}
        for job in jobs:
            if causes[job] and job.needs_resampling:
                causes[job] = _cause(resampled[job.run]) or causes[job]
    return {job: cause for job, cause in causes.items() if cause}


def _in_turn(
    jobs: list[Job],
    submit: Callable[[Job], PrefectFuture[Any]],
    at_once: int,
    check: Callable[[], None],
) -> dict[Job, PrefectFuture[Any]]:
    """Each free place goes to the first job whose model is not busy. One that was submitted to
    wait for its trial would keep a core idle."""
    key, title = ("training", "Trained") if jobs[0].fit == TRIAL else ("refitting", "Refitted")
    move = progress_bar(key, title, len(jobs))
    futures: dict[Job, PrefectFuture[Any]] = {}
    busy: set[tuple[Run, str]] = set()
    finished: SimpleQueue[Job] = SimpleQueue()
    while busy or len(futures) < len(jobs):
        for job in jobs:
            if job not in futures and (job.run, job.name) not in busy and len(busy) < at_once:
                busy.add((job.run, job.name))
                futures[job] = submit(job)
                futures[job].add_done_callback(partial(_tell, finished, job))
        try:
            job = finished.get(timeout=5)
        except Empty:
            check()
        else:
            busy.remove((job.run, job.name))
            move(len(futures) - len(busy))
    return futures


def _tell(finished: SimpleQueue[Job], job: Job, _: object) -> None:
    finished.put(job)


def _cause(future: PrefectFuture[Any]) -> str:
    try:
        future.result()
    except Exception as error:
        return str(error) or type(error).__name__
    return ""


@contextmanager
def _runner(settings: Settings, cores: int) -> Iterator[tuple[TaskRunner[Any], Callable[[], None]]]:
    """The task runner, and a check that raises if it can no longer finish its tasks."""
    if not settings.training.dask_scheduler:
        # A job holds a thread while it waits for its resampling, which needs another.
        with ThreadPoolTaskRunner[Any](max_workers=2 * cores) as threads:
            yield threads, lambda: None
        return
    try:
        from flows.cluster import cluster
    except ImportError:
        raise InputError(
            "training.dask_scheduler needs the dask extra: in the checkout, "
            'run `pip install ".[dask]"`.'
        ) from None
    with cluster(settings.training.dask_scheduler) as workers:
        yield workers
