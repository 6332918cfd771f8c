"""What has changed in the newest records: attributes, the mix of faults, and new categories."""

from collections.abc import Collection
from datetime import date, timedelta
from typing import cast

import numpy as np
import polars as pl
from scipy.special import bdtrc, ndtr

from meterdx import schema
from meterdx.runs.run import Summary

RECENT_DAYS = 30
YEAR = timedelta(days=365)
MIN_ROWS = 200
# The chance that a steady fleet gets any alert of one kind on a given day.
FALSE_ALARM = 0.002
# A share must move by this many points, or else change threefold and by a third of them.
MIN_CHANGE = 0.08
NAMES_SHOWN = 10
FAULT_DATE = pl.col(schema.FAULT_DATE)


def find_drift(records: pl.DataFrame, kinds: schema.Kinds) -> Summary:
    """Compare the last 30 days with the year before, and with the same season a year ago."""
    days = records[schema.FAULT_DATE].sort()
    last = cast(date, days.max())
    start = min(last - timedelta(days=RECENT_DAYS - 1), days[max(len(days) - MIN_ROWS, 0)])
    recent, earlier = records.filter(start <= FAULT_DATE), records.filter(start > FAULT_DATE)
    references = [
        earlier.filter(start - max(YEAR, 2 * (last - start)) <= FAULT_DATE),
        earlier.filter(FAULT_DATE.is_between(start - YEAR, last - YEAR)),
    ]
    summary: Summary = {"since": str(start), "rows": recent.height, "shifts": [], "new": {}}
    if references[0].height < MIN_ROWS:
        return summary | {"compared": False}

    categorical, numeric = kinds.categorical, kinds.numeric
    # New batches come and old ones go in any fleet.
    columns = {name: pl.col(name).fill_null("(blank)") for name in categorical if name != "batch"}
    for name in numeric:
        if (median := references[0][name].median()) is not None:
            sides = {True: f"above {median!s}", False: f"up to {median!s}"}
            columns[name] = (pl.col(name) > median).replace_strict(sides, default="(blank)")
    columns[schema.FAULT_TYPE] = pl.col(schema.FAULT_TYPE)
    for name, value in columns.items():
        values = [part.select(value.alias("value")).drop_nulls() for part in (recent, *references)]
        summary["shifts"] += [{"column": name, **s} for s in _shifts(values, len(columns))]
    for name in (*categorical, schema.FAULT_TYPE):
        new = recent[name].filter(~recent[name].is_in(earlier[name].unique().implode()))
        if len(tally := new.drop_nulls().alias("value").value_counts().sort("count", "value")):
            names = tally["value"].reverse().head(NAMES_SHOWN).to_list()
            summary["new"][name] = {"count": len(tally), "names": names}
    return summary | {"compared": True}


def _shifts(values: list[pl.DataFrame], columns: int) -> list[Summary]:
    """The levels whose recent share differs, in one direction, from every usable reference."""
    recent, *references = values
    references = [each for each in references if each.height >= MIN_ROWS / 2]
    if recent.height < MIN_ROWS / 4 or not references:
        return []
    levels = pl.concat(values).unique().sort("value")
    now, *before = (
        levels.join(each["value"].value_counts(), "value", "left", maintain_order="left")["count"]
        .fill_null(0)
        .to_numpy()
        / each.height
        for each in (recent, *references)
    )
    moved = np.ones(levels.height, bool)
    # The second reference only has to rule out the season.
    alphas = (FALSE_ALARM / columns / levels.height, 0.01)
    for share, reference, alpha in zip(before, references, alphas, strict=False):
        # On the arcsine scale a share's variance is the same whether it is small or large.
        distance = 2 * (np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(share)))
        p = 2 * ndtr(-np.abs(distance) / np.sqrt(1 / recent.height + 1 / reference.height))
        threefold = np.maximum(now, share) >= 3 * np.minimum(now, share)
        large = np.abs(now - share) >= np.where(threefold, MIN_CHANGE / 3, MIN_CHANGE)
        moved &= (p < alpha) & large & (np.sign(now - share) == np.sign(now - before[0]))
    return [
        {"value": levels["value"][int(at)], "before": float(before[0][at]), "now": float(now[at])}
        for at in sorted(np.flatnonzero(moved), key=lambda at: -abs(now[at] - before[0][at]))
    ]


def find_growing(confirmed: pl.DataFrame, rare: Collection[str]) -> list[Summary]:
    """Screened-out fault types with far more of their records in the last weeks than is due."""
    last = cast(date, confirmed[schema.FAULT_DATE].max())
    alerts = {}
    windows = (180, 90, 30)
    for days in windows:
        is_recent = last - timedelta(days=days) < FAULT_DATE
        share = confirmed.select(is_recent.mean()).item()
        tally = confirmed.group_by(schema.FAULT_TYPE).agg(pl.len(), recent=is_recent.sum())
        for name, total, recent in tally.sort(schema.FAULT_TYPE).rows():
            if name in rare and recent >= 5:
                p = bdtrc(recent - 1, total, share)
                if p < FALSE_ALARM / len(windows) / len(rare):
                    alerts[name] = {"records": total, "recent": recent, "days": days}
    return [{"fault_type": name, **alert} for name, alert in alerts.items()]
