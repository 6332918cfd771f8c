"""Labels that mean "not known yet", told by their behaviour and not by their words.

Such a label crowds the newest faults. So does a new fault type, but that one is not replaced.
"""

import polars as pl

from meterdx.history.merged import Merged
from meterdx.history.merging import LABEL
from meterdx.schema import FAULT_DATE

FEWEST_REPLACED = 5
# The share of a label's records that must have been replaced, to be found and to stay found.
REPLACED_TO_FIND, REPLACED_TO_STAY = 0.25, 0.1
# A laboratory that works in order shows sooner: nearly all of a label's oldest records are gone.
OLDEST_SHARE, OLDEST_REPLACED = 0.03, 0.8
# How much commoner, or more often replaced, counts as standing out.
TIMES = 3


def pending_labels(merged: Merged) -> tuple[str, ...]:
    totals = merged.replaced.group_by("label").agg(pl.sum("records"))
    suspects = sorted(totals.filter(pl.col("records") >= FEWEST_REPLACED)["label"])
    if not suspects:
        return ()
    days = label_days(merged)
    own = days.partition_by("label", as_dict=True)
    staying = [
        label
        for label in suspects
        if label in merged.pending and _is_replaced(own[label,], REPLACED_TO_STAY)
    ]
    found = [
        label
        for label in suspects
        if _is_replaced(own[label,], REPLACED_TO_FIND) and _crowds_newest(label, days)
    ]
    # A scrambled export replaces every label alike, and that says nothing about any one.
    others = days.filter(~pl.col("label").is_in([*found, *staying]))
    found = [
        label
        for label in found
        if _share_replaced(own[label,])
        >= TIMES * _share_replaced(others.filter(pl.col(FAULT_DATE) >= own[label,][FAULT_DATE][0]))
    ]
    return tuple(sorted({*staying, *found}))


def label_days(merged: Merged) -> pl.DataFrame:
    """For each `label` and fault date, the records that have it (`kept`) and had it (`gone`)."""
    kept = merged.records.lazy().group_by(LABEL, FAULT_DATE).len("kept").drop_nulls()
    gone = merged.replaced.lazy().rename({"records": "gone"})
    days = kept.join(gone, on=["label", FAULT_DATE], how="full", coalesce=True)
    return days.with_columns(pl.col("kept", "gone").fill_null(0)).sort(FAULT_DATE).collect()


def _share_replaced(days: pl.DataFrame) -> float:
    gone, kept = int(days["gone"].sum()), int(days["kept"].sum())
    return gone / max(gone + kept, 1)


def _is_replaced(days: pl.DataFrame, share: float) -> bool:
    size = days["kept"] + days["gone"]
    oldest = days.filter(
        size.cum_sum() - size < max(FEWEST_REPLACED, OLDEST_SHARE * int(size.sum()))
    )
    return _share_replaced(days) >= share or _share_replaced(oldest) >= OLDEST_REPLACED


def _crowds_newest(label: str, days: pl.DataFrame) -> bool:
    """Whether the label is far commoner in the newer half of the records than in the older."""
    totals = days.group_by(FAULT_DATE, maintain_order=True).agg(
        pl.sum("kept"), own=pl.col("kept").filter(pl.col("label") == label).sum()
    )
    newer = totals["kept"].cum_sum() * 2 > totals["kept"].sum()
    late, early = (
        int(part["own"].sum()) / max(int(part["kept"].sum()), 1)
        for part in (totals.filter(newer), totals.filter(~newer))
    )
    return not newer.all() and late > TIMES * early
