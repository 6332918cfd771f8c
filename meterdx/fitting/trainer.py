"""Inside a trainer's process: fit one model, and store its evidence on the rows that tune it."""

import importlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from meterdx.features import sampling, views
from meterdx.features.encoder import Encoder
from meterdx.fitting import resampling
from meterdx.fitting.jobs import SYNTHETIC, Job, most_sharpness, time_limit
from meterdx.fitting.parts import Part, PartName
from meterdx.fitting.resampler import load_resampled
from meterdx.models.contract import MODEL_FILE, Examples, FitRequest, Fitted
from meterdx.models.registry import BASELINE, MODELS
from meterdx.models.stored import StoredModel
from meterdx.runs.results import Cost, RefitPlan, Refitted, Trained
from meterdx.runs.run import CANDIDATE, EVIDENCE, TRIAL, Run, Summary
from meterdx.scoring.blend import Believed, Predictions
from meterdx.scoring.calibration import Taught
from meterdx.scoring.metrics import losses
from meterdx.scoring.probability import Array, shares
from meterdx.system.isolation import Progress, tell_parent
from meterdx.system.storage import plain
from meterdx.wording import notice

# As a share of the training rows: the newest row counts four times as much as the oldest.
HALF_LIFE = 0.5
# The current mix is read from the newest tenth of the rows, but from no fewer or more than these.
RECENT_ROWS = (6000, 30_000)


@dataclass(frozen=True)
class TrainingSet:
    """The rows that a model learns from under one resampling method."""

    method: str
    matrix: views.Matrix
    types: Array
    weight: Array
    # The fault types' shares before any sampling.
    real: Array
    offset: Array | None = None
    sampled_from: int = 0

    @property
    def taught(self) -> Taught:
        classes = len(self.real)
        present = np.bincount(self.types, minlength=classes) > 0
        return Taught(shares(self.types, classes, self.weight).tolist(), present.tolist())


@dataclass(frozen=True)
class ScoredRows:
    """Rows to score. `x` builds some of them, since all at once may not fit."""

    x: Callable[[Array], Array]
    types: Array
    rows: Array
    offset: Array

    def evidence(self, model: StoredModel, taught: Taught) -> Array:
        chunks = np.array_split(np.arange(len(self.types)), len(self.types) // views.CHUNK + 1)
        evidence = taught.evidence(np.concatenate([model.scores(self.x(at)) for at in chunks]))
        if not np.isfinite(evidence).all():
            raise FloatingPointError("training diverged: its scores are not finite")
        return evidence


@dataclass(frozen=True)
class Attempt:
    fitted: Fitted
    method: str
    taught: Taught
    evidence: Array
    loss: float
    model: bytes


@dataclass(frozen=True)
class Trainer:
    job: Job
    threads: int
    progress: Progress

    @property
    def source(self) -> Path:
        return self.job.folder.parent

    @property
    def max_rows(self) -> int:
        return self.job.run.settings.training.max_rows or MODELS[self.job.name].max_rows

    def training_set(self, method: str) -> TrainingSet:
        name, settings = self.job.name, self.job.run.settings
        encoder, train = Encoder.load(self.source), Part.load(self.source, "train")
        rows, classes = train.offset.shape
        dated = settings.split.method == "date" and name != BASELINE
        even = not dated or method in SYNTHETIC or settings.training.preset == "paper"
        weight = np.ones(rows, np.float32) if even else sampling.recency(rows, HALF_LIFE)
        real, offset = shares(train.types, classes, weight), None
        if method in SYNTHETIC:
            x, types = load_resampled(self.source)
            blocks = views.build("paper", encoder, train.encoded[:1]).blocks
            matrix, weight = views.Matrix(x, blocks), np.ones(len(types), np.float32)
        else:
            kept = sampling.bounded(train.types, weight, self.max_rows, settings.seed)
            # The baseline reads no feature, so a single row gives it the width.
            read = kept[:1] if name == BASELINE else kept
            matrix = views.build(MODELS[name].view, encoder, train.encoded[read])
            types, weight = train.types[kept], weight[kept]
            offset = train.offset[kept] if train.offset.any() else None
        if method == "weights":
            counts = np.bincount(types, minlength=classes)
            targets = resampling.paper_counts(counts, settings.resampling.strength)
            weight = weight * (targets / np.maximum(counts, 1))[types]
        weight = (weight / weight.mean()).astype(np.float32)
        sampled_from = rows if rows > self.max_rows else 0
        return TrainingSet(method, matrix, types, weight, real, offset, sampled_from)

    def rows(self, name: PartName) -> ScoredRows:
        """Held-out rows. For "train", the newest of them as if they had come today."""
        encoder, part = Encoder.load(self.source), Part.load(self.source, name)
        if name == "train":
            part = part[-int(np.clip(len(part.types) // 10, *RECENT_ROWS)) :]
            part = replace(part, encoded=encoder.as_of_today(part.encoded))
        view = MODELS[self.job.name].view

        def x(some: Array) -> Array:
            return views.build(view, encoder, part.encoded[some]).x

        return ScoredRows(x, part.types, part.rows, part.offset)

    def fit(
        self, train: TrainingSet, validation: ScoredRows | None, chosen: dict[str, float]
    ) -> Fitted:
        settings, stopping = self.job.run.settings, None
        if validation:
            rows = sampling.evenly(len(validation.types), max(self.max_rows // 6, 1000))
            types, offset, taught = validation.types[rows], validation.offset[rows], train.taught
            # A type that the model never saw would otherwise decide when it stops.
            weight = np.where(taught.present, taught.mix / train.real, 1e-6)[types]
            weight = (weight / weight.mean()).astype(np.float32)
            stopping = Examples(validation.x(rows), types, weight, offset if offset.any() else None)
        request = FitRequest(
            train=Examples(train.matrix.x, train.types, train.weight, train.offset),
            validation=stopping,
            classes=len(train.real),
            one_hot=sum(train.matrix.blocks),
            levels=train.matrix.levels,
            training=settings.training,
            seed=settings.seed,
            threads=self.threads,
            time_limit=time_limit(self.job.name, settings),
            chosen=chosen,
            progress=self.progress,
            text=train.matrix.text,
            sources=train.matrix.sources if self.job.fit == CANDIDATE else None,
        )
        self.job.folder.mkdir(exist_ok=True)
        module = importlib.import_module(f"meterdx.models.{MODELS[self.job.name].module}")
        fitted: Fitted = module.fit(request, self.job.folder)
        if train.sampled_from:
            fitted.notes.append(notice("sampled", rows=len(train.types), of=train.sampled_from))
        return fitted

    def attempt(self, train: TrainingSet, validation: ScoredRows) -> Attempt:
        fitted, name = self.fit(train, validation, {}), self.job.name
        evidence = validation.evidence(StoredModel(self.job.folder, self.threads), train.taught)
        past = Predictions({name: evidence}, validation.types, validation.offset)
        believed = Believed.fit(past, name, most_sharpness(name, train.method))
        loss = float(losses(believed.probabilities, validation.types).mean())
        model = (self.job.folder / MODEL_FILE).read_bytes()
        return Attempt(fitted, train.method, train.taught, evidence, loss, model)

    def score(self, attempts: list[Attempt], validation: ScoredRows, test: ScoredRows) -> Trained:
        """Keep the attempt that validation prefers. Only that one meets the test rows."""
        best = min(attempts, key=lambda each: each.loss)
        (self.job.folder / MODEL_FILE).write_bytes(best.model)
        model = StoredModel(self.job.folder, self.threads)
        started = time.perf_counter()
        on_test = test.evidence(model, best.taught)
        speed = len(on_test) / (time.perf_counter() - started)
        self._store(validation=(validation, best.evidence), test=(test, on_test))
        return Trained(
            resampling=best.method,
            tried={each.method: each.loss for each in attempts},
            chosen=best.fitted.chosen,
            curves=best.fitted.curves,
            notes=best.fitted.notes,
            cost=Cost(sum(each.fitted.seconds for each in attempts), len(best.model), speed),
        )

    def trial(self) -> Trained:
        validation = self.rows("validation")
        attempts = [self.attempt(self.training_set(m), validation) for m in self.job.methods]
        return self.score(attempts, validation, self.rows("test"))

    def refit(self, scored: PartName) -> Refitted:
        """Learn as the trial chose to, then score some rows."""
        trial = self.job.run.get(Trained, self.job.name)
        train = self.training_set(trial.resampling)
        fitted, rows = self.fit(train, None, trial.chosen), self.rows(scored)
        evidence = rows.evidence(StoredModel(self.job.folder, self.threads), train.taught)
        self._store(**{scored: (rows, evidence)})
        return Refitted(train.taught, fitted.notes)

    def _store(self, **parts: tuple[ScoredRows, Array]) -> None:
        arrays = {
            f"{part}_{name}": array
            for part, (rows, evidence) in parts.items()
            for name, array in (vars(rows) | {"evidence": evidence}).items()
            if name != "x"
        }
        np.savez(self.job.folder / EVIDENCE, allow_pickle=False, **arrays)


def stored_evidence(job: Job, part: PartName) -> tuple[Predictions, Array]:
    """What a fit made of one part's rows, and their places among the screened records."""
    with np.load(job.folder / EVIDENCE) as stored:
        evidence, types, offset, rows = (
            stored[f"{part}_{name}"] for name in ("evidence", "types", "offset", "rows")
        )
    return Predictions({job.name: evidence}, types, offset), rows


def tell(line: str) -> None:
    tell_parent(progress=line)


def work(folder: str, fit: str, name: str, threads: int, progress: Progress = tell) -> Summary:
    job = Job(Run(Path(folder)), name, fit)
    trainer = Trainer(job, threads, progress)
    if fit == TRIAL:
        return dict(plain(trainer.trial()))
    if not MODELS[name].from_papers:
        for window in job.run.get(RefitPlan).windows:
            replace(trainer, job=replace(job, fit=window)).refit("test")
    return dict(plain(trainer.refit("train")))
