"""Alerts on failure rates, in the terms of a recall: which meters, since when, and how many."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from meterdx.exports import write_table
from meterdx.fleet.grouping import number
from meterdx.fleet.model import FleetModel
from meterdx.fleet.observation import day, days
from meterdx.fleet.results import RateAlert
from meterdx.fleet.warning import Episode, watch
from meterdx.register.concerned import meters_concerned, meters_file, within_warranty
from meterdx.schema import FAULT_DATE, FAULT_TYPE, OPERATION_DATE, REMOVAL_DATE
from meterdx.scoring.probability import Array

MAKER, PLACE = "manufacturer", "power_supply_unit"


@dataclass(frozen=True)
class Raised:
    """An alert, its group, its cohorts, and its failures' rows among the observation's faults."""

    alert: RateAlert
    group: int
    cohorts: Array
    faults: Array


def nightly_alerts(model: FleetModel, warranty_years: float | None) -> list[Raised]:
    """On batches, manufacturers and places."""
    exposure = model.exposure
    raised = raise_alerts(model, exposure.family_columns, warranty_years, level="batch")
    # One bad batch is reported once, and not again as its manufacturer or its district.
    ignored = np.zeros(len(exposure.line), bool)
    for each in raised:
        ignored[each.cohorts] = True
    for name in (MAKER, PLACE):
        if name in exposure.cohorts:
            raised += raise_alerts(model, [name], warranty_years, ignored=ignored)
    return sorted(raised, key=urgency)


def urgency(raised: Raised) -> tuple[bool, int, str]:
    """The active first, then by excess failures."""
    return not raised.alert.active, -raised.alert.excess, raised.alert.name


def raise_alerts(
    model: FleetModel,
    by: Sequence[str],
    warranty_years: float | None,
    *,
    level: str | None = None,
    ignored: Array | None = None,
) -> list[Raised]:
    exposure, seen = model.exposure, model.seen
    groups, examples = number(exposure.cohorts, by)
    episodes = watch(model, by, groups, ignored) if by else []
    of_faults = groups[exposure.fault_cohort]

    def spell_out(episode: Episode) -> Raised:
        cohorts = np.flatnonzero(groups == episode.group)
        rows = np.flatnonzero(of_faults == episode.group)
        months = exposure.fault_month[rows]
        rows = rows[(months >= episode.first_month) & (months <= episode.last_month)]
        types = (model.cause == episode.cause) | (episode.cause is None)
        rows = rows[seen.shares[rows] @ types.astype(float) > 0]
        faults = counted = seen.faults[rows]
        # A claim about one fault type rests on confirmed faults, though open ones raised the alarm.
        if episode.cause is not None:
            counted = faults.drop_nulls(FAULT_TYPE)
        dates = days((counted if counted.height else faults)[FAULT_DATE])
        covered = None
        if warranty_years is not None:
            covered = counted.select(within_warranty(warranty_years).sum()).item()
        values = exposure.cohorts[int(examples[episode.group])].select(pl.col(by).cast(pl.String))
        alert = RateAlert(
            level=level or ", ".join(by),
            family=values.row(0, named=True),
            fault_type=None if episode.cause is None else model.cause_name(episode.cause),
            since=day(dates.min()),
            until=day(dates.max()),
            active=bool(episode.active),
            failures=counted.height,
            still_open=faults[FAULT_TYPE].null_count(),
            expected=round(episode.expected, 1),
            excess=max(counted.height - round(episode.expected), 0),
            probability=round(episode.probability, 4),
            in_service=round(exposure.in_service[cohorts].sum()),
            within_warranty=covered,
        )
        return Raised(alert, episode.group, cohorts, rows)

    return [spell_out(episode) for episode in episodes]


def write_meters(
    raised: Sequence[Raised],
    model: FleetModel,
    meters: pl.DataFrame,
    warranty_years: float | None,
    folder: Path,
) -> list[RateAlert]:
    """Write each alert's file of meters, and give the alerts with their files' paths."""
    as_of = model.seen.as_of
    staying = model.seen.spells[REMOVAL_DATE].head(meters.height).is_null()
    serving = meters.with_columns(pl.lit(None, pl.Date).alias(REMOVAL_DATE)).filter(
        staying, (pl.col(OPERATION_DATE) <= as_of).fill_null(True)
    )
    alerts = []
    for rank, each in enumerate(raised, start=1):
        name = meters_file("rate", rank, each.alert.name)
        failed = model.seen.faults[each.faults]
        write_table(
            meters_concerned(failed, serving, each.alert.family, warranty_years), folder / name
        )
        alerts.append(replace(each.alert, file=str(folder / name)))
    return alerts
