"""Clean, screen and split: from the history's records to training, validation and test rows."""

from datetime import date
from typing import cast

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.errors import MeterdxError
from meterdx.fitting.parts import PARTS
from meterdx.fitting.splits import TRAIN, at_random, by_date
from meterdx.runs.results import Cleaned, Divided, Screened, Span
from meterdx.runs.run import Run, stage
from meterdx.scoring.probability import Array
from meterdx.wording import N_


@stage(Cleaned)
def clean(run: Run) -> Cleaned:
    """Keep the confirmed records, oldest first, and count every other row by its reason."""
    records = run.table("records")
    confirmed = records.drop_nulls(schema.FAULT_TYPE).sort(schema.FAULT_DATE, maintain_order=True)
    dropped = dict(run.table("rejected")["_reason"].value_counts(sort=True).rows())
    kept = confirmed
    drop_incomplete = run.settings.screening.drop_incomplete
    if run.settings.training.preset == "paper" if drop_incomplete is None else drop_incomplete:
        used = (*run.kinds.categorical, *run.kinds.numeric, schema.OPERATION_DATE)
        kept = confirmed.drop_nulls([name for name in used if confirmed[name].count()])
        dropped[N_("a value is missing")] = confirmed.height - kept.height
    kept.write_parquet(run.folder / "clean.parquet")
    return Cleaned(confirmed.height, records.height - confirmed.height, dropped, kept.height)


@stage(Screened)
def screen(run: Run) -> Screened:
    """Leave out rare fault types, and number the rest by ascending count as the papers do."""
    records = run.table("clean")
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
    if since := run.manifest.since:
        records = records.filter(pl.col(schema.FAULT_DATE) >= since)
    records.write_parquet(run.folder / "screened.parquet")
    return Screened(kept, {name: n for name, n in counts[::-1] if n < least}, records.height)


@stage(Divided)
def split(run: Run) -> Divided:
    records = run.table("screened")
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
    classes = len(run.get(Screened).fault_types)

    def span(rows: Array) -> Span:
        dates = records[schema.FAULT_DATE].filter(rows)
        counts = np.bincount(types[rows], minlength=classes).tolist()
        return Span(len(dates), cast(date, dates.min()), cast(date, dates.max()), counts)

    return Divided(run.settings.split.method, *(span(parts == part) for part in range(len(PARTS))))
