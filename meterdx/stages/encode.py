"""Fits the encoder on training rows alone, and encodes every part with it."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from meterdx import schema
from meterdx.features import views
from meterdx.features.encoder import Encoded, Encoder
from meterdx.features.sampling import evenly
from meterdx.runs.run import TRIAL, Run, Summary, stage
from meterdx.scoring.probability import Array
from meterdx.stages.prepare import PARTS, TEST, TRAIN, VALIDATION, read

# Beyond this many validation or test rows, scores no longer move in the third decimal.
MAX_HELD_OUT = 100_000


@dataclass(frozen=True)
class Part:
    encoded: Encoded
    types: Array


@stage
def encode(run: Run, side: str) -> Summary:
    """`side` is TRIAL, or CANDIDATE for the refit, in which every row is a training row."""
    records = read(run, "screened")
    classes = len(run["screen"]["fault_types"])
    parts = {TRAIN: records}
    if side == TRIAL:
        which = read(run, "split")[schema.PART]
        parts = {part: records.filter(which == part) for part in (TRAIN, VALIDATION, TEST)}
    types = parts[TRAIN][schema.TYPE_NUMBER].to_numpy()
    encoder = Encoder.fit(parts[TRAIN], run.kinds, types, classes, run.settings.features.max_width)
    encoder.save(run.folder / side)

    summary: Summary = {}
    for part, rows in parts.items():
        if part != TRAIN:
            rows = rows[evenly(rows.height, MAX_HELD_OUT)]
        encoded = encoder.encode(rows, types if part == TRAIN else None)
        table = encoded.to_frame().with_columns(rows[schema.TYPE_NUMBER])
        table.write_parquet(run.folder / side / f"{PARTS[part]}.parquet", compression="lz4")
        summary[PARTS[part]] = rows.height
    return summary | {
        "levels": {key: len(encoder.levels[key]) for key in encoder.categorical},
        "numeric": encoder.numeric,
        "width": views.build("paper", encoder, encoded[:1]).x.shape[1],
    }


def load_part(folder: Path, part: int) -> Part:
    table = pl.read_parquet(folder / f"{PARTS[part]}.parquet", glob=False)
    return Part(Encoded.from_frame(table), table[schema.TYPE_NUMBER].to_numpy())
