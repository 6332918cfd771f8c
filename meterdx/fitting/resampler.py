"""Resamples one fit's training rows by the papers' formula, for the papers' models."""

from pathlib import Path

import numpy as np
import polars as pl

from meterdx.features import views
from meterdx.features.encoder import Encoder
from meterdx.fitting import resampling
from meterdx.fitting.parts import Part
from meterdx.models.registry import MODELS
from meterdx.runs.results import Resampled, Screened
from meterdx.runs.run import Run, Summary
from meterdx.scoring.probability import Array
from meterdx.system.storage import plain

WORK = f"{__name__}:work"
FILE = "resampled.parquet"


def work(folder: str, fit: str) -> Summary:
    run = Run(Path(folder))
    train = Part.load(run.folder / fit, "train")
    matrix, types = resampled(run, Encoder.load(run.folder / fit), train)
    pl.DataFrame({"x": matrix.x, "type": types}).write_parquet(run.folder / fit / FILE)
    classes = len(run.get(Screened).fault_types)
    before, after = (np.bincount(each, minlength=classes).tolist() for each in (train.types, types))
    return dict(plain(Resampled(before, after)))


def resampled(run: Run, encoder: Encoder, part: Part) -> tuple[views.Matrix, Array]:
    """On a large history, all targets shrink in proportion to fit the models' row limit."""
    settings = run.settings
    targets = resampling.paper_counts(np.bincount(part.types), settings.resampling.strength)
    most = settings.training.max_rows or MODELS["mlp"].max_rows
    if targets.sum() > most:
        targets = np.ceil(targets * most / targets.sum()).astype(np.int64)
    rows = resampling.undersample(part.types, targets, settings.seed)
    matrix = views.build("paper", encoder, part.encoded[rows])
    nominal = settings.resampling.method == "smote-nc"
    x, types = resampling.oversample(
        matrix, part.types[rows], targets, settings.seed, nominal=nominal
    )
    return views.Matrix(x, matrix.blocks), types


def load_resampled(folder: Path) -> tuple[Array, Array]:
    table = pl.read_parquet(folder / FILE, glob=False)
    return table["x"].to_numpy(writable=True), table["type"].to_numpy()
