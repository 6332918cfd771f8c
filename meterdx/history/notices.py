"""What a run should tell people about the history."""

import json
from collections.abc import Sequence

import polars as pl

from meterdx.history.entries import HeldExport
from meterdx.history.merged import Step
from meterdx.history.renames import likely_renames
from meterdx.schema import FAULT_DATE, FAULT_TYPE
from meterdx.wording import Notice, notice

# A new label that holds this share of the newest confirmed faults is more than a new type would.
NEWEST, SWAMPS = 40, 0.8
RECENT_EXPORTS = 7


def about_labels(
    records: pl.DataFrame, pending: Sequence[str], categories: Sequence[str]
) -> list[Notice]:
    renames = likely_renames(records, categories)
    # Where all the types give way to one label, it is a queue and no new name.
    swamping = [
        label for label in _swamping(records) if [each.new for each in renames].count(label) != 1
    ]
    return [
        *(notice("label_is_pending", label=label, value=_toml(label)) for label in pending),
        *(notice("label_may_be_pending", label=label, value=_toml(label)) for label in swamping),
        *(
            notice(
                "type_may_be_renamed",
                old=each.old,
                new=each.new,
                day=each.day.isoformat(),
                line=f"{_toml(each.old)} = {_toml(each.new)}",
            )
            for each in renames
            if each.new not in swamping
        ),
    ]


def about_exports(exports: Sequence[HeldExport], steps: Sequence[Step]) -> list[Notice]:
    return [
        notice("export_may_double", name=export.name, handle=export.handle, rows=step.lookalikes)
        for export, step in list(zip(exports, steps, strict=True))[-RECENT_EXPORTS:]
        if step.lookalikes
    ]


def _swamping(records: pl.DataFrame) -> list[str]:
    """A label that has all but taken over the newest faults, and is absent from the older half."""
    labelled = records.select(FAULT_TYPE, FAULT_DATE).drop_nulls()
    tally = labelled.top_k(NEWEST, by=FAULT_DATE)[FAULT_TYPE].value_counts()
    label, day = pl.col(FAULT_TYPE), pl.col(FAULT_DATE)
    return [
        name
        for name in tally.filter(pl.col("count") >= SWAMPS * NEWEST)[FAULT_TYPE]
        if labelled.select(day.filter(label == name).min() > day.median()).item()
    ]


def _toml(text: str) -> str:
    """JSON's strings are TOML's too."""
    return json.dumps(text, ensure_ascii=False)
