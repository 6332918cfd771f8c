"""Resamples the training rows by the papers' formula, for the papers' models."""

from pathlib import Path

import numpy as np
import polars as pl

from meterdx import sampling
from meterdx.features import views
from meterdx.features.encoder import Encoder
from meterdx.isolation import run_isolated
from meterdx.models.registry import MODELS
from meterdx.probability import Array
from meterdx.runs import Run, Summary, stage
from meterdx.stages.encode import load_part
from meterdx.stages.prepare import TRAIN

SYNTHETIC = ("paper", "smote-nc")


@stage
def resample(run: Run, side: str) -> Summary:
    """In its own process, so that scikit-learn's memory is free again when training starts."""
    arguments = {"folder": str(run.folder), "side": side}
    return run_isolated(f"{__name__}:work", arguments, log=run.folder / side / "resample.log")


def work(folder: str, side: str) -> Summary:
    run = Run(Path(folder))
    settings = run.settings
    train = load_part(run.folder / side, TRAIN)
    before = np.bincount(train.types, minlength=len(run["screen"]["fault_types"]))
    targets = sampling.paper_counts(before, settings.resampling.strength)
    most = settings.training.max_rows or MODELS["mlp"].max_rows
    if targets.sum() > most:
        targets = np.ceil(targets * most / targets.sum()).astype(np.int64)
    rows = sampling.undersample(train.types, targets, settings.seed)
    matrix = views.build("paper", Encoder.load(run.folder / side), train.encoded[rows])
    nominal = settings.resampling.method == "smote-nc"
    x, types = sampling.oversample(
        matrix, train.types[rows], targets, settings.seed, nominal=nominal
    )
    pl.DataFrame({"x": x, "type": types}).write_parquet(run.folder / side / "resampled.parquet")
    return {
        "method": "smote-nc" if nominal else "paper",
        "before": before.tolist(),
        "after": np.bincount(types, minlength=len(before)).tolist(),
        "synthetic": len(types) - len(rows),
    }


def load_resampled(folder: Path) -> tuple[Array, Array]:
    table = pl.read_parquet(folder / "resampled.parquet", glob=False)
    return table["x"].to_numpy(writable=True), table["type"].to_numpy()
