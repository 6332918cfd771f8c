"""The papers' order: resample everything, then split. Only the `protocol` study comes here."""

from pathlib import Path

import numpy as np

from meterdx import schema
from meterdx.features import views
from meterdx.features.encoder import Encoder
from meterdx.fitting.trainer import HeldOut, Material, Trainer
from meterdx.runs.run import Run, Summary
from meterdx.scoring.calibration import Mixes
from meterdx.scoring.probability import shares
from meterdx.stages.encode import Part
from meterdx.stages.prepare import TEST, TRAIN, VALIDATION, at_random, read
from meterdx.stages.resample import resampled


def work(folder: str, side: str, name: str, threads: int) -> Summary:
    run = Run(Path(folder))
    records, encoder = read(run, "screened"), Encoder.load(run.folder / side)
    everything = Part(encoder.encode(records), records[schema.TYPE_NUMBER].to_numpy())
    matrix, types = resampled(run, encoder, everything)
    parts = at_random(types, run.settings.split, run.settings.seed)

    def held_out(part: int) -> HeldOut:
        rows = matrix.x[parts == part]
        return HeldOut(lambda some: rows[some], types[parts == part])

    taught = types[parts == TRAIN]
    mix = shares(taught, int(types.max()) + 1).tolist()
    material = Material(
        "paper",
        views.Matrix(matrix.x[parts == TRAIN], matrix.blocks),
        taught,
        np.ones(len(taught), np.float32),
        Mixes(mix, mix, mix, [True] * len(mix)),
    )
    trainer, validation = Trainer(run, side, name, threads), held_out(VALIDATION)
    return trainer.score([trainer.attempt(material, validation)], validation, held_out(TEST))
