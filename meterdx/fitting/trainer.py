"""Inside a trainer's process: fit one model, calibrate it, and score the held-out rows."""

import importlib
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from meterdx.features import sampling, views
from meterdx.features.encoder import Encoder
from meterdx.fitting import resampling
from meterdx.models.contract import MODEL_FILE, Examples, FitRequest, Fitted
from meterdx.models.registry import BASELINE, MODELS
from meterdx.models.stored import StoredModel
from meterdx.runs.run import TRIAL, Run, Summary
from meterdx.scoring.calibration import Calibration, Mixes
from meterdx.scoring.metrics import losses
from meterdx.scoring.probability import Array, shares
from meterdx.stages.encode import load_part
from meterdx.stages.prepare import TEST, TRAIN, VALIDATION
from meterdx.stages.resample import SYNTHETIC, load_resampled
from meterdx.stages.train import model_folder, resampling_methods, time_limit
from meterdx.system.isolation import tell_parent

# As shares of the training rows: the newest row counts four times as much as the oldest, and the
# recent mix of faults is that of about the last tenth.
HALF_LIFE = 0.5
RECENT_HALF_LIFE = 0.1
PROBABILITIES = "probabilities.npz"


@dataclass(frozen=True)
class Material:
    """The rows that a model learns from under one resampling method."""

    method: str
    matrix: views.Matrix
    types: Array
    weight: Array
    mixes: Mixes
    sampled_from: int = 0


@dataclass(frozen=True)
class HeldOut:
    """Validation or test rows. `x` builds some of them, since all at once may not fit."""

    x: Callable[[Array], Array]
    types: Array

    def scores(self, model: StoredModel) -> Array:
        chunks = np.array_split(np.arange(len(self.types)), len(self.types) // views.CHUNK + 1)
        return np.concatenate([model.scores(self.x(rows)) for rows in chunks])


@dataclass(frozen=True)
class Trainer:
    run: Run
    side: str
    name: str
    threads: int

    @property
    def folder(self) -> Path:
        return model_folder(self.run, self.side, self.name)

    @property
    def max_rows(self) -> int:
        return self.run.settings.training.max_rows or MODELS[self.name].max_rows

    def material(self, method: str) -> Material:
        source, settings = self.run.folder / self.side, self.run.settings
        encoder, train = Encoder.load(source), load_part(source, TRAIN)
        rows, classes = len(train.types), len(self.run["screen"]["fault_types"])
        dated = settings.split.method == "date" and self.name != BASELINE
        plain = not dated or method in SYNTHETIC or settings.training.preset == "paper"
        weight = np.ones(rows, np.float32) if plain else sampling.recency(rows, HALF_LIFE)
        real = shares(train.types, classes, weight)
        recent = shares(train.types, classes, sampling.recency(rows, RECENT_HALF_LIFE))
        if method in SYNTHETIC:
            x, types = load_resampled(source)
            blocks = views.build("paper", encoder, train.encoded[:1]).blocks
            matrix, weight = views.Matrix(x, blocks), np.ones(len(types), np.float32)
        else:
            kept = sampling.bounded(train.types, weight, self.max_rows, settings.seed)
            # The baseline reads no feature, so a single row gives it the width.
            read = kept[:1] if self.name == BASELINE else kept
            matrix = views.build(MODELS[self.name].view, encoder, train.encoded[read])
            types, weight = train.types[kept], weight[kept]
        if method == "weights":
            counts = np.bincount(types, minlength=classes)
            targets = resampling.paper_counts(counts, settings.resampling.strength)
            weight = weight * (targets / np.maximum(counts, 1))[types]
        weight = (weight / weight.mean()).astype(np.float32)
        mixes = Mixes(
            taught=shares(types, classes, weight).tolist(),
            real=real.tolist(),
            recent=(recent if dated else real).tolist(),
            present=(np.bincount(types, minlength=classes) > 0).tolist(),
        )
        return Material(method, matrix, types, weight, mixes, rows if rows > self.max_rows else 0)

    def held_out(self, part: int) -> HeldOut:
        source = self.run.folder / self.side
        encoder, rows, view = Encoder.load(source), load_part(source, part), MODELS[self.name].view
        return HeldOut(lambda some: views.build(view, encoder, rows.encoded[some]).x, rows.types)

    def fit(
        self, material: Material, validation: HeldOut | None, chosen: dict[str, float]
    ) -> Fitted:
        stopping = None
        if validation:
            rows = sampling.evenly(len(validation.types), max(self.max_rows // 6, 1000))
            types = validation.types[rows]
            # A type that the model never saw would otherwise decide when it stops.
            worth = np.divide(material.mixes.taught, material.mixes.real)
            weight = np.where(material.mixes.present, worth, 1e-6)[types]
            stopping = Examples(validation.x(rows), types, (weight / weight.mean()).astype("f4"))
        request = FitRequest(
            train=Examples(material.matrix.x, material.types, material.weight),
            validation=stopping,
            classes=len(material.mixes.real),
            one_hot=sum(material.matrix.blocks),
            levels=material.matrix.levels,
            training=self.run.settings.training,
            seed=self.run.settings.seed,
            threads=self.threads,
            time_limit=time_limit(self.name, self.run.settings),
            chosen=chosen,
            progress=lambda line: tell_parent(progress=line),
        )
        module = importlib.import_module(f"meterdx.models.{MODELS[self.name].module}")
        fitted: Fitted = module.fit(request, self.folder)
        if material.sampled_from:
            fitted.notes.append(
                f"Learned from {len(material.types):,} of {material.sampled_from:,} rows."
            )
        return fitted

    def attempt(self, material: Material, validation: HeldOut) -> tuple[Summary, Array, bytes]:
        """One fit: its summary, its calibrated validation probabilities, and the stored model."""
        fitted = self.fit(material, validation, {})
        scores = validation.scores(StoredModel(self.folder, self.threads))
        if not np.isfinite(scores).all():
            raise FloatingPointError("training diverged: its scores are not finite")
        with_bias = material.method in SYNTHETIC or not MODELS[self.name].log_odds
        calibration = Calibration.fit(scores, validation.types, material.mixes, with_bias=with_bias)
        probabilities = calibration.apply(scores, material.mixes)
        summary = asdict(fitted) | {
            "resampling": material.method,
            "mixes": asdict(material.mixes),
            "calibration": asdict(calibration),
            "validation_loss": float(losses(probabilities, validation.types).mean()),
        }
        return summary, probabilities, (self.folder / MODEL_FILE).read_bytes()

    def score(self, attempts: list[tuple[Summary, Array, bytes]], *held_out: HeldOut) -> Summary:
        """Keep the attempt that validation prefers. Only that one meets the test rows."""
        validation, test = held_out
        best, on_validation, stored = min(attempts, key=lambda each: each[0]["validation_loss"])
        (self.folder / MODEL_FILE).write_bytes(stored)
        model = StoredModel(self.folder, self.threads)
        started = time.perf_counter()
        on_test = Calibration(**best["calibration"]).apply(
            test.scores(model), Mixes(**best["mixes"])
        )
        seconds = time.perf_counter() - started
        np.savez(
            self.folder / PROBABILITIES,
            validation=on_validation,
            test=on_test,
            validation_types=validation.types,
            test_types=test.types,
        )
        return best | {
            "tried": {each["resampling"]: each["validation_loss"] for each, _, _ in attempts},
            "train_seconds": sum(each["seconds"] for each, _, _ in attempts),
            "model_bytes": len(stored),
            "rows_per_second": len(on_test) / seconds,
        }


def work(folder: str, side: str, name: str, threads: int) -> Summary:
    trainer = Trainer(Run(Path(folder)), side, name, threads)
    if side != TRIAL:
        first = trainer.run[f"train-{TRIAL}-{name}"]
        material = trainer.material(first["resampling"])
        return asdict(trainer.fit(material, None, first["chosen"])) | {
            "mixes": asdict(material.mixes)
        }
    validation = trainer.held_out(VALIDATION)
    methods = resampling_methods(name, trainer.run.settings)
    attempts = [trainer.attempt(trainer.material(method), validation) for method in methods]
    return trainer.score(attempts, validation, trainer.held_out(TEST))
