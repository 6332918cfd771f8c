"""A model to train or refit, and what the settings ask of it."""

from dataclasses import dataclass
from pathlib import Path

from meterdx.models.registry import BASELINE, MODELS
from meterdx.runs.results import Refitted, Trained
from meterdx.runs.run import TRIAL, Run
from meterdx.settings import Settings

WORK = "meterdx.fitting.trainer:work"
SYNTHETIC = ("paper", "smote-nc")
DAY = 86_400.0


@dataclass(frozen=True)
class Job:
    run: Run
    name: str
    fit: str = TRIAL
    function: str = WORK
    label: str = ""
    refit_follows: bool = False

    @property
    def folder(self) -> Path:
        return self.run.folder / self.fit / self.name

    @property
    def result(self) -> Trained | Refitted | None:
        if self.fit == TRIAL:
            return self.run.find(Trained, self.name)
        return self.run.find(Refitted, self.name)

    @property
    def methods(self) -> list[str]:
        """The resampling methods to try. Validation rows choose among them."""
        if self.fit != TRIAL:
            return [self.run.get(Trained, self.name).resampling]
        kind, settings = MODELS[self.name], self.run.settings
        method = settings.resampling.method
        if self.name == BASELINE or (not kind.from_papers and method in ("auto", *SYNTHETIC)):
            return ["none"]
        if method != "auto":
            return [method]
        if earlier := self.run.manifest.resampling.get(self.name):
            return [earlier]
        return (
            ["paper", "none"] if kind.quick and settings.training.preset == "tuned" else ["paper"]
        )

    @property
    def needs_resampling(self) -> bool:
        return MODELS[self.name].from_papers and self.methods[0] in SYNTHETIC


def time_limit(name: str, settings: Settings) -> float:
    default = DAY if settings.training.preset == "paper" else MODELS[name].time_limit
    return settings.training.time_limit or default


def most_sharpness(name: str, method: str | None) -> float:
    """Log odds that some rows separate perfectly must not be sharpened without end."""
    return 3 if MODELS[name].log_odds and method not in SYNTHETIC else 20
