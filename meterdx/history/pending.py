"""Labels that mean "not known yet", told by their behaviour and not by their words.

Such a label crowds the newest faults. So does a new fault type, but that one is not replaced.
"""

from typing import NamedTuple

import polars as pl

from meterdx.history.merged import LABEL, Merged
from meterdx.schema import FAULT_DATE

FEWEST_REPLACED = 5
NEWEST = 12


class Bar(NamedTuple):
    """Either share will do: of a label's records that were replaced, or of the newest faults."""

    replaced: float
    newest: float


TO_FIND, TO_STAY = Bar(replaced=0.25, newest=0.85), Bar(replaced=0.1, newest=0.5)
# A laboratory that works in order shows sooner: nearly all of a label's oldest records are gone.
OLDEST_SHARE, OLDEST_REPLACED = 0.03, 0.8
# How much commoner, or more often replaced, counts as standing out.
TIMES = 3


def pending_labels(merged: Merged) -> tuple[str, ...]:
    totals = merged.replaced.group_by("label").agg(pl.sum("records"))
    suspects = sorted(totals.filter(pl.col("records") >= FEWEST_REPLACED)["label"])
    if not suspects:
        return ()
    days = _label_days(merged)
    own = days.partition_by("label", as_dict=True)
    staying = [s for s in suspects if s in merged.pending and _passes(TO_STAY, own[s,], days)]
    found = [s for s in suspects if _passes(TO_FIND, own[s,], days) and _crowds_newest(s, days)]
    # A scrambled export replaces every label alike, and that says nothing about any one.
    others = days.filter(~pl.col("label").is_in([*found, *staying]))
    found = [
        label
        for label in found
        if _share_replaced(own[label,])
        >= TIMES * _share_replaced(others.filter(pl.col(FAULT_DATE) >= own[label,][FAULT_DATE][0]))
    ]
    return tuple(sorted({*staying, *found}))


def _label_days(merged: Merged) -> pl.DataFrame:
    """For each `label` and fault date, the records that have it (`kept`) and had it (`gone`)."""
    kept = merged.records.lazy().group_by(LABEL, FAULT_DATE).len("kept").drop_nulls()
    gone = merged.replaced.lazy().rename({"records": "gone"})
    days = kept.join(gone, on=["label", FAULT_DATE], how="full", coalesce=True)
    return days.with_columns(pl.col("kept", "gone").fill_null(0)).sort(FAULT_DATE).collect()


def _share_replaced(days: pl.DataFrame) -> float:
    gone, kept = int(days["gone"].sum()), int(days["kept"].sum())
    return gone / max(gone + kept, 1)


def _passes(bar: Bar, own: pl.DataFrame, days: pl.DataFrame) -> bool:
    size = own["kept"] + own["gone"]
    few = max(FEWEST_REPLACED, OLDEST_SHARE * int(size.sum()))
    oldest = own.filter(size.cum_sum() - size < few)
    start = days.filter(pl.col("kept").cum_sum(reverse=True) >= NEWEST)[FAULT_DATE].max()
    its, all_ = (
        int(part.filter(pl.col(FAULT_DATE) >= pl.lit(start))["kept"].sum()) for part in (own, days)
    )
    return (
        _share_replaced(own) >= bar.replaced
        or _share_replaced(oldest) >= OLDEST_REPLACED
        or its >= bar.newest * all_ > 0
    )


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
