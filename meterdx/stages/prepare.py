"""Clean, screen and split: from the history's records to training, validation and test rows."""

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.errors import MeterdxError
from meterdx.runs.run import Run, Summary, stage
from meterdx.scoring.probability import Array
from meterdx.settings import Split

TRAIN, VALIDATION, TEST = range(3)
PARTS = ("train", "validation", "test")


def read(run: Run, name: str) -> pl.DataFrame:
    return pl.read_parquet(run.folder / f"{name}.parquet", glob=False)


@stage
def clean(run: Run) -> Summary:
    """Keep the confirmed records, oldest first, and count every other row by its reason."""
    records = read(run, "records")
    confirmed = records.drop_nulls(schema.FAULT_TYPE).sort(schema.FAULT_DATE, maintain_order=True)
    dropped = dict(read(run, "rejected")["_reason"].value_counts(sort=True).rows())
    kept = confirmed
    drop_incomplete = run.settings.screening.drop_incomplete
    if run.settings.training.preset == "paper" if drop_incomplete is None else drop_incomplete:
        used = (*run.kinds.categorical, *run.kinds.numeric, schema.OPERATION_DATE)
        kept = confirmed.drop_nulls([name for name in used if confirmed[name].count()])
        dropped["a value is missing"] = confirmed.height - kept.height
    kept.write_parquet(run.folder / "clean.parquet")
    return {
        "records": confirmed.height,
        "open": records.height - confirmed.height,
        "dropped": dropped,
        "kept": kept.height,
    }


@stage
def screen(run: Run) -> Summary:
    """Leave out rare fault types, and number the rest by ascending count as the papers do."""
    records = read(run, "clean")
    least = run.settings.screening.min_records
    counts = records[schema.FAULT_TYPE].value_counts().sort("count", schema.FAULT_TYPE).rows()
    kept = {name: count for name, count in counts if count >= least}
    if len(kept) < 2:
        found = ", ".join(f"{name} ({count:,})" for name, count in counts[:-11:-1]) or "none"
        raise MeterdxError(
            f"Training needs at least two fault types with {least} or more confirmed records. "
            f"The history has: {found}. Add exports, or lower screening.min_records."
        )
    number = pl.col(schema.FAULT_TYPE).replace_strict(
        list(kept), list(range(len(kept))), default=None, return_dtype=pl.Int64
    )
    records = records.with_columns(number.alias(schema.TYPE_NUMBER)).drop_nulls(schema.TYPE_NUMBER)
    records.write_parquet(run.folder / "screened.parquet")
    return {
        "fault_types": kept,
        "screened_out": {name: count for name, count in counts[::-1] if count < least},
        "kept": records.height,
    }


@stage
def split(run: Run) -> Summary:
    records = read(run, "screened")
    types = records[schema.TYPE_NUMBER].to_numpy()
    if run.settings.split.method == "date":
        parts = by_date(records[schema.FAULT_DATE].to_physical().to_numpy(), run.settings.split)
    else:
        parts = at_random(types, run.settings.split, run.settings.seed)
    if len(np.unique(types[parts == TRAIN])) < 2 or len(np.unique(parts)) < len(PARTS):
        raise MeterdxError(
            "The split leaves fewer than two fault types to train on, or no rows to judge by. "
            'Add exports, or set split.method = "random".'
        )
    pl.DataFrame({schema.PART: parts}).write_parquet(run.folder / "split.parquet")
    summary: Summary = {"method": run.settings.split.method}
    for part, name in enumerate(PARTS):
        dates = records[schema.FAULT_DATE].filter(parts == part)
        summary[name] = {
            "rows": len(dates),
            "first": str(dates.min()),
            "last": str(dates.max()),
            "counts": np.bincount(types[parts == part], minlength=types.max() + 1).tolist(),
        }
    return summary


def by_date(days: Array, settings: Split) -> Array:
    """Each row's part, for rows in date order. A day is never divided."""
    starts = np.flatnonzero(np.diff(days)) + 1
    if len(starts) < 2:
        raise MeterdxError(
            "A split by date needs faults on at least three different days. "
            'Add exports, or set split.method = "random".'
        )
    test = 1 + np.abs(starts[1:] - len(days) * (1 - settings.test_share)).argmin()
    wanted = starts[test] - len(days) * settings.validation_share
    validation = np.abs(starts[:test] - wanted).argmin()
    return np.searchsorted(starts[[validation, test]], np.arange(len(days)), side="right")


def at_random(types: Array, settings: Split, seed: int) -> Array:
    """Each row's part, stratified by fault type. Folds move the test part along one shuffle."""
    rng = np.random.default_rng(seed)
    place = np.zeros(len(types))
    for each in np.unique(types):
        rows = np.flatnonzero(types == each)
        place[rows] = (rng.permutation(len(rows)) + 0.5) / len(rows)
    place = (place + settings.fold * settings.test_share) % 1
    edges = 1 - settings.test_share - np.array([settings.validation_share, 0])
    return np.searchsorted(edges, place, side="right")
