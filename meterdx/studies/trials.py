"""A study's folder: one small run for each variant and repeat, and their scores."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from meterdx import schema
from meterdx.errors import InputError, MeterdxError
from meterdx.exports import find_exports
from meterdx.fitting.comparison import compare
from meterdx.fitting.jobs import WORK
from meterdx.history import preview
from meterdx.reporting import leaderboard
from meterdx.runs.results import Evaluation
from meterdx.runs.run import MANIFEST, Run, Summary
from meterdx.settings import Settings
from meterdx.stages import prepare
from meterdx.stages.encode import encode
from meterdx.stages.open_run import describe, link
from meterdx.studies import papers_order
from meterdx.studies.designs import DESIGNS, Variant
from meterdx.system.storage import replacing, write_json
from meterdx.workspace import Workspace

TEST_SHARE = 0.2
# The papers train on all rows but the test rows. Calibration needs a few of its own.
PAPER_VALIDATION_SHARE = 0.05


@dataclass(frozen=True)
class Trial:
    run: Run
    variant: Variant
    repeat: int
    settings: Settings

    @property
    def function(self) -> str:
        return papers_order.WORK if self.variant.papers_order else WORK

    @property
    def label(self) -> str:
        return f"({self.variant.label}, {self.repeat + 1})"


@dataclass(frozen=True)
class Study:
    name: str
    folder: Path
    exports: list[str]
    models: list[str]
    trials: list[Trial]
    # How the rows were divided, in words.
    splits: str


def plan(
    workspace: Workspace,
    name: str,
    exports: Sequence[Path],
    settings: Settings,
    models: str | None,
    repeats: int | None,
    folds: int | None,
) -> Study:
    """The same records, settings and models give the same folder, so a study resumes."""
    if name not in DESIGNS:
        raise InputError(f"There is no study '{name}'. Choose from: {', '.join(DESIGNS)}.")
    if repeats and folds:
        raise InputError("Give repeats or folds, not both.")
    if (folds is not None and folds < 3) or (repeats is not None and repeats < 1):
        raise InputError("A study needs at least 1 repeat or 3 folds.")
    design, paths = DESIGNS[name], find_exports(exports)
    names = design.choose_models(models)
    found = preview(paths, settings)
    records = found.accepted.collect()
    key = json.dumps([describe(records, settings, names).key, folds, names])
    folder = workspace.root / "studies" / f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:10]}"
    rejected = found.rejected.select(_reason="reason")
    for file, table in (("records", records), ("rejected", rejected)):
        with replacing(folder / f"{file}.parquet") as draft:
            table.write_parquet(draft)

    count = folds or repeats or design.repeats
    trials = []
    for repeat in range(count):
        split = {"method": "random", "test_share": 1 / folds if folds else TEST_SHARE}
        if settings.training.preset == "paper":
            split["validation_share"] = PAPER_VALIDATION_SHARE
        drawn = {"split": split | {"fold": repeat}} if folds else {"seed": settings.seed + repeat}
        for number, variant in enumerate(design.variants):
            own = settings.changed({"split": split}).changed(drawn).changed(variant.changes)
            trials.append(
                Trial(Run(folder / "trials" / f"{number}-{repeat}"), variant, repeat, own)
            )
    splits = f"{count} stratified folds" if folds else f"{count} stratified 80/20 split(s)"
    return Study(name, folder, [path.name for path in paths], names, trials, splits)


def set_up(study: Study, trial: Trial) -> None:
    run = trial.run
    if not (run.folder / MANIFEST).exists():
        records = pl.read_parquet(study.folder / "records.parquet", glob=False)
        if trial.variant.shuffled:
            records = records.with_columns(pl.col(schema.FAULT_TYPE).shuffle(trial.settings.seed))
        link(study.folder / "rejected.parquet", run.folder / "rejected.parquet")
        records.write_parquet(run.records)
        write_json(run.folder / MANIFEST, describe(records, trial.settings, study.models))
    prepare.clean(run)
    prepare.screen(run)
    prepare.split(run)
    encode(run)


def score(trial: Trial, failures: dict[str, str]) -> list[Summary]:
    """The trial's leaderboard. A model that failed is tried again when the study is resumed."""
    board = [leaderboard.failed(name, cause) for name, cause in failures.items()]
    with suppress(MeterdxError):  # no model is usable
        evaluation = trial.run.find(Evaluation) or compare(trial.run, failures, None)
        board = [*map(leaderboard.in_full, evaluation.entries.values()), *board]
    if not failures:
        trial.run.keep(evaluation)
        for pattern in ("*.parquet", "*.onnx"):
            for bulky in trial.run.folder.rglob(pattern):
                bulky.unlink()
    return [{"variant": trial.variant.label, "repeat": trial.repeat + 1, **e} for e in board]
