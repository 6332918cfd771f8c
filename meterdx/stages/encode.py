"""Fits an encoder on one fit's training rows alone, and encodes each of its parts with it."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.delays import Delays
from meterdx.features import views
from meterdx.features.encoder import Encoder
from meterdx.features.leaks import find_leaks, without_leaks
from meterdx.features.sampling import evenly
from meterdx.fitting.jumps import before_jumps
from meterdx.fitting.parts import PARTS, Part, PartName
from meterdx.runs.results import Divided, Encoding, Screened
from meterdx.runs.run import TRIAL, Run, stage
from meterdx.scoring.probability import Array
from meterdx.wording import Notice

# Beyond this many validation or test rows, scores no longer move in the third decimal.
MAX_HELD_OUT = 50_000
# Any fault may be confirmed sooner than its type ever was.
RARELY = 1e-3


@stage(Encoding)
def encode(run: Run) -> Encoding:
    parts = run.table("split")[schema.PART].to_numpy()
    rows = {name: np.flatnonzero(parts == at) for at, name in enumerate(PARTS)}
    if delays := delays_of(run):
        # Test rows tell the trial nothing, not even how long the laboratory takes.
        earlier = run.table("records").filter(
            pl.col(schema.FAULT_DATE) < run.get(Divided).test.first
        )
        own = Delays.fit(earlier, list(run.get(Screened).fault_types))
        delays = own and replace(own, as_of=delays.as_of)
    leaks = text_leaks(run)
    return replace(encode_fit(run, TRIAL, rows, delays, leaks), leaks=leaks)


def text_leaks(run: Run) -> dict[str, Notice]:
    if not run.kinds.text:
        return {}
    still_open = run.table("records").filter(pl.col(schema.FAULT_TYPE).is_null())
    still_open = still_open.sort(schema.FAULT_DATE, maintain_order=True)
    classes = len(run.get(Screened).fault_types)
    return find_leaks(run.table("screened"), still_open, run.kinds.text, classes)


def delays_of(run: Run) -> Delays | None:
    return Delays.fit(run.table("records"), list(run.get(Screened).fault_types))


def encode_fit(
    run: Run,
    fit: str,
    parts: dict[PartName, Array],
    delays: Delays | None,
    leaks: Collection[str] | None = None,
) -> Encoding:
    """`parts` holds places among the screened records. `leaks` are the trial's, unless given."""
    leaks = run.get(Encoding).leaks if leaks is None else leaks
    records = without_leaks(run.table("screened"), leaks)
    classes = len(run.get(Screened).fault_types)
    types, train = records[schema.TYPE_NUMBER].to_numpy(), parts["train"]
    width = run.settings.features.max_width
    encoder = Encoder.fit(records[train], run.kinds, types[train], classes, width)
    encoder = replace(encoder, text_in_paper_view=run.settings.training.preset != "paper")
    encoder.save(run.folder / fit)
    counts: dict[str, int] = {}
    for name, rows in parts.items():
        if name != "train":
            rows = rows[evenly(len(rows), MAX_HELD_OUT)]
        encoded = encoder.encode(records[rows], types[rows] if name == "train" else None)
        offset = np.zeros((len(rows), classes), np.float32)
        if delays:
            chance = delays.confirmed_by(delays.ages(records[rows]))
            offset += np.log((chance + RARELY) / (chance + RARELY).max(axis=1, keepdims=True))
        if name == "train" and run.settings.split.method == "date":
            offset += before_jumps(encoder, encoded, types[rows], offset)
        Part(encoded, types[rows], rows, offset).save(run.folder / fit, name)
        counts[name] = len(rows)
    return Encoding(counts, views.build("paper", encoder, encoded[:1]).x.shape[1])
