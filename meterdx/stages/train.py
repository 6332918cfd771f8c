"""Trains or refits one model in a process of its own."""

import os
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from meterdx.models.registry import BASELINE, MODELS
from meterdx.runs.run import TRIAL, Run, Summary, stage
from meterdx.settings import Settings
from meterdx.stages.resample import SYNTHETIC
from meterdx.system.isolation import Progress, run_isolated

WORK = "meterdx.fitting.trainer:work"
DAY = 86_400.0
# For imports, export and scoring, on top of twice the time limits.
GRACE_SECONDS = 600


def resampling_methods(name: str, settings: Settings) -> list[str]:
    """The methods to try for a model. Validation rows choose among them."""
    kind, method = MODELS[name], settings.resampling.method
    if name == BASELINE or (not kind.from_papers and method in ("auto", *SYNTHETIC)):
        return ["none"]
    if method != "auto":
        return [method]
    return ["paper", "none"] if kind.daily and settings.training.preset == "tuned" else ["paper"]


def needs_resampling(run: Run, side: str, name: str) -> bool:
    if side == TRIAL:
        return resampling_methods(name, run.settings)[0] in SYNTHETIC
    return run[f"train-{TRIAL}-{name}"]["resampling"] in SYNTHETIC


def time_limit(name: str, settings: Settings) -> float:
    default = DAY if settings.training.preset == "paper" else MODELS[name].time_limit
    return settings.training.time_limit or default


def available_cores(settings: Settings) -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return settings.training.cores or usable or 1


def model_folder(run: Run, side: str, name: str) -> Path:
    return run.folder / side / name


@stage
def train(
    run: Run,
    side: str,
    name: str,
    *,
    threads: int = 1,
    progress: Progress = lambda _: None,
    function: str = WORK,
    wanted: Callable[[], bool] = lambda: True,
) -> Summary:
    folder = model_folder(run, side, name)
    folder.mkdir(parents=True, exist_ok=True)
    tries = len(resampling_methods(name, run.settings))
    # A worker on another machine can outlive the run that sent it this model.
    with FileLock(folder / "lock"):
        return run_isolated(
            function,
            {"folder": str(run.folder), "side": side, "name": name, "threads": threads},
            log=folder / "train.log",
            threads=threads,
            deadline=2 * tries * time_limit(name, run.settings) + GRACE_SECONDS,
            progress=progress,
            wanted=wanted,
        )
