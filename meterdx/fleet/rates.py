"""Failures per meter-year, and their ratio to what age, season and place explain."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import stats

from meterdx.fleet.alerts import PLACE, Raised
from meterdx.fleet.grouping import number
from meterdx.fleet.model import FleetModel
from meterdx.fleet.spread import centred
from meterdx.register.concerned import COMMISSIONED
from meterdx.scoring.probability import Array

TAIL = 0.025
ALERT_COLUMNS = {
    "fault_type": pl.String,
    "since": pl.Date,
    "active": pl.Boolean,
    "excess": pl.Int64,
    "within_warranty": pl.Int64,
}


def rates(model: FleetModel, by: Sequence[str], raised: Sequence[Raised] = ()) -> pl.DataFrame:
    """A row for each group that was on record, those with an alert and the highest ratios first.

    `raised` are the alerts by the same attributes.
    """
    exposure = model.exposure
    groups, examples = number(exposure.cohorts, by)

    def total(of_cohorts: Array) -> Array:
        return np.bincount(groups, of_cohorts, len(examples))

    years = total(exposure.meter_years())
    failures = np.bincount(groups[exposure.fault_cohort], model.seen.failures, len(examples))
    expected = total(_explained(model, without={*by, *model.terms.designed} - ({PLACE} - {*by})))
    expected *= centred(failures, expected)[0]
    # What a group is taken for until it has failures of its own: its manufacturer's and design's.
    likely = total(_explained(model, without=() if {"batch", COMMISSIONED} & {*by} else by))
    centre, spread = centred(failures, likely)
    own, doubt = spread.ratios(failures, centre * likely)
    ratio = own * centre * likely / np.where(expected > 0, expected, np.nan)

    per_year = np.where(years > 0, years, np.nan)
    frame = pl.DataFrame(
        [
            *exposure.cohorts[examples].select(pl.col(by).cast(pl.String)),
            *pl.DataFrame(
                {
                    "meter_years": years.round(3),
                    "failures": _whole_if_possible(failures),
                    "rate": failures / per_year,
                    # Garwood's exact interval for a Poisson count.
                    "lower": np.nan_to_num(stats.gamma.ppf(TAIL, failures)) / per_year,
                    "upper": stats.gamma.isf(TAIL, failures + 1) / per_year,
                    "expected": expected.round(2),
                    "ratio": ratio.round(3),
                    "ratio_lower": (stats.gamma.ppf(TAIL, 1 / doubt) * doubt * ratio).round(3),
                    "ratio_upper": (stats.gamma.isf(TAIL, 1 / doubt) * doubt * ratio).round(3),
                    "pooled_rate": ratio * expected / per_year,
                    "in_service": total(exposure.in_service).round().astype(np.int64),
                }
            ).fill_nan(None),
        ]
    ).with_columns(pl.col("rate", "lower", "upper", "pooled_rate").round_sig_figs(6))
    told = pl.DataFrame(
        [(each.group, *(getattr(each.alert, name) for name in ALERT_COLUMNS)) for each in raised],
        schema={"_group": pl.UInt32, **ALERT_COLUMNS},
        orient="row",
    ).rename({"fault_type": "alert_fault_type"})
    return (
        frame.with_row_index("_group")
        .with_columns(alert=pl.col("_group").is_in(told["_group"].implode()))
        .filter((pl.col("meter_years") > 0) | (pl.col("failures") > 0))
        .join(told, on="_group", how="left")
        .drop("_group")
        .sort("alert", "ratio", *by, descending=[True, True, *[False] * len(by)], nulls_last=True)
    )


def _explained(model: FleetModel, without: Sequence[str] | set[str]) -> Array:
    exposure = model.exposure
    months = np.arange(exposure.months)
    parts = (
        exposure.by_cohort(hazard.rates(months, without)) * hazard.place_ratios(without)
        for hazard in model.hazards
    )
    return np.asarray(sum(parts))


def _whole_if_possible(counts: Array) -> Array:
    """Counts are fractions only where an open fault may prove to be no fault."""
    whole = counts.round()
    return whole.astype(np.int64) if np.allclose(counts, whole, rtol=0) else counts.round(2)
