"""Resamples the training rows by the papers' formula, for the papers' models."""

from pathlib import Path

import numpy as np
import polars as pl

from meterdx.features import views
from meterdx.features.encoder import Encoder
from meterdx.fitting import resampling as sampling
from meterdx.models.registry import MODELS
from meterdx.runs.run import Run, Summary, stage
from meterdx.scoring.probability import Array
from meterdx.stages.encode import Part, load_part
from meterdx.stages.prepare import TRAIN
from meterdx.system.isolation import run_isolated

SYNTHETIC = ("paper", "smote-nc")


@stage
def resample(run: Run, side: str) -> Summary:
    """In its own process, so that scikit-learn's memory is free again when training starts."""
    arguments = {"folder": str(run.folder), "side": side}
    return run_isolated(f"{__name__}:work", arguments, log=run.folder / side / "resample.log")


def work(folder: str, side: str) -> Summary:
    run = Run(Path(folder))
    train = load_part(run.folder / side, TRAIN)
    matrix, types = resampled(run, Encoder.load(run.folder / side), train)
    table = pl.DataFrame({"x": matrix.x, "type": types})
    table.write_parquet(run.folder / side / "resampled.parquet")
    classes = len(run["screen"]["fault_types"])
    return {
        "before": np.bincount(train.types, minlength=classes).tolist(),
        "after": np.bincount(types, minlength=classes).tolist(),
    }


def resampled(run: Run, encoder: Encoder, part: Part) -> tuple[views.Matrix, Array]:
    """On a large history, all targets shrink in proportion to fit the models' row limit."""
    settings = run.settings
    targets = sampling.paper_counts(np.bincount(part.types), settings.resampling.strength)
    most = settings.training.max_rows or MODELS["mlp"].max_rows
    if targets.sum() > most:
        targets = np.ceil(targets * most / targets.sum()).astype(np.int64)
    rows = sampling.undersample(part.types, targets, settings.seed)
    matrix = views.build("paper", encoder, part.encoded[rows])
    nominal = settings.resampling.method == "smote-nc"
    x, types = sampling.oversample(
        matrix, part.types[rows], targets, settings.seed, nominal=nominal
    )
    return views.Matrix(x, matrix.blocks), types


def load_resampled(folder: Path) -> tuple[Array, Array]:
    table = pl.read_parquet(folder / "resampled.parquet", glob=False)
    return table["x"].to_numpy(writable=True), table["type"].to_numpy()
