"""Fault types that are too rare to learn, but have far more recent records than is due."""

from collections.abc import Collection
from datetime import date, timedelta
from typing import cast

import numpy as np
import polars as pl
from scipy.special import bdtrc

from meterdx import schema
from meterdx.delays import Delays
from meterdx.monitoring.drift import FALSE_ALARM
from meterdx.monitoring.findings import Growing

WINDOWS = (180, 90, 30)
MIN_RECENT = 5


def find_growing(
    records: pl.DataFrame, rare: Collection[str], delays: Delays | None = None
) -> list[Growing]:
    """`records` include the open ones, and `delays` covers every fault type in them."""
    label = pl.col(schema.FAULT_TYPE)
    last = cast(date, records[schema.FAULT_DATE].max())
    by_day = records.group_by(schema.FAULT_DATE).agg(pl.len(), confirmed=label.count())
    if delays:
        # Each day's confirmed faults, as a steady mix would have shared them out.
        tally = dict(records[schema.FAULT_TYPE].value_counts().rows())
        mix = np.array([tally[name] for name in delays.fault_types])
        due = delays.given_confirmed(mix, delays.ages(by_day)) * by_day[["confirmed"]].to_numpy()
    alerts = {}
    for days in WINDOWS:
        is_recent = pl.col(schema.FAULT_DATE) > last - timedelta(days=days)
        within = by_day.select(is_recent).to_series().to_numpy()
        counts = records.filter(label.is_in(list(rare))).group_by(label)
        for name, total, recent in counts.agg(pl.len(), recent=is_recent.sum()).sort(label).rows():
            # Without delays, a type is taken to be confirmed at once, which can raise no alarm.
            own = due[:, delays.fault_types.index(name)] if delays else by_day["len"].to_numpy()
            chance = bdtrc(recent - 1, total, own[within].sum() / own.sum())
            if recent >= MIN_RECENT and chance < FALSE_ALARM / len(WINDOWS) / len(rare):
                alerts[name] = Growing(name, total, recent, days)
    return list(alerts.values())
