"""The papers' order: resample everything, then split. Only the `protocol` study comes here."""

from pathlib import Path

import numpy as np

from meterdx import schema
from meterdx.features import views
from meterdx.features.encoder import Encoder
from meterdx.fitting.jobs import Job
from meterdx.fitting.parts import Part
from meterdx.fitting.resampler import resampled
from meterdx.fitting.splits import TEST, TRAIN, VALIDATION, at_random
from meterdx.fitting.trainer import ScoredRows, Trainer, TrainingSet, tell
from meterdx.runs.run import Run, Summary
from meterdx.scoring.probability import shares
from meterdx.system.storage import plain

WORK = f"{__name__}:work"


def work(folder: str, fit: str, name: str, threads: int) -> Summary:
    run = Run(Path(folder))
    records, encoder = run.table("screened"), Encoder.load(run.folder / fit)
    real, rows = records[schema.TYPE_NUMBER].to_numpy(), np.arange(records.height)
    matrix, types = resampled(run, encoder, Part(encoder.encode(records), real, rows, rows))
    parts, classes = at_random(types, run.settings.split, run.settings.seed), int(types.max()) + 1

    def held_out(part: int) -> ScoredRows:
        rows = np.flatnonzero(parts == part)
        offset = np.zeros((len(rows), classes))
        return ScoredRows(lambda some: matrix.x[rows[some]], types[rows], rows, offset)

    taught = types[parts == TRAIN]
    train = TrainingSet(
        "paper",
        views.Matrix(matrix.x[parts == TRAIN], matrix.blocks),
        taught,
        np.ones(len(taught), np.float32),
        shares(taught, classes),
    )
    trainer, validation = Trainer(Job(run, name), threads, tell), held_out(VALIDATION)
    attempt = trainer.attempt(train, validation)
    return dict(plain(trainer.score([attempt], validation, held_out(TEST))))
