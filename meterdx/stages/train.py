"""Resamples, trains or refits: in a process of its own, or in this one."""

from collections.abc import Callable
from dataclasses import replace

import msgspec
from filelock import FileLock

from meterdx.fitting import resampler, trainer
from meterdx.fitting.head_start import label
from meterdx.fitting.jobs import Job, time_limit
from meterdx.runs.results import Refitted, Resampled, Trained
from meterdx.runs.run import TRIAL, Run, Summary, stage
from meterdx.system.isolation import Progress, run_isolated

# For imports, export and scoring, on top of twice the time limits of all of a job's fits.
GRACE_SECONDS = 600
MOST_FITS = 3


@stage(Resampled)
def resample(run: Run, fit: str) -> Resampled:
    """In its own process, so that scikit-learn's memory is free again when training starts."""
    arguments = {"folder": str(run.folder), "fit": fit}
    log = run.folder / fit / "resample.log"
    return msgspec.convert(run_isolated(resampler.WORK, arguments, log=log), Resampled)


def train(
    job: Job, *, threads: int, progress: Progress, wanted: Callable[[], bool]
) -> Trained | Refitted:
    """The process is ended as soon as it is no longer `wanted`."""
    job.folder.mkdir(parents=True, exist_ok=True)
    # A worker on another machine can outlive the run that sent it this model.
    with FileLock(job.folder / "lock"):
        if done := job.result:
            return done
        said = run_isolated(
            job.function,
            {"folder": str(job.run.folder), "fit": job.fit, "name": job.name, "threads": threads},
            log=job.folder / "train.log",
            threads=threads,
            deadline=2 * MOST_FITS * time_limit(job.name, job.run.settings) + GRACE_SECONDS,
            progress=progress,
            wanted=wanted,
            label=label(job.name),
            reuse=job.refit_follows,
        )
        return _keep(job, said)


def train_here(job: Job, threads: int = 1) -> Trained | Refitted:
    """Without a process's start-up time, and so without its cost figures and its isolation."""
    if done := job.result:
        return done
    folder = str(job.run.folder)
    if job.needs_resampling and not job.run.find(Resampled, job.fit):
        job.run.keep(msgspec.convert(resampler.work(folder, job.fit), Resampled), job.fit)
    return _keep(job, trainer.work(folder, job.fit, job.name, threads, lambda _: None))


def _keep(job: Job, said: Summary) -> Trained | Refitted:
    if job.fit != TRIAL:
        return job.run.keep(msgspec.convert(said, Refitted), job.name)
    trained = msgspec.convert(said, Trained)
    watched = {name: said[name] for name in ("cpu_percent", "peak_rss_mb") if name in said}
    return job.run.keep(replace(trained, cost=replace(trained.cost, **watched)), job.name)
