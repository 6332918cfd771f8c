"""All that a run says of the fleet: rates, alerts, life curves, stock and earlier forecasts."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from meterdx.errors import InputError
from meterdx.exports import write_table
from meterdx.fleet.alerts import MAKER, PLACE, nightly_alerts, write_meters
from meterdx.fleet.forecast import MONTH, Forecast, month_names
from meterdx.fleet.life import life_curves
from meterdx.fleet.model import FleetModel, fit_fleet
from meterdx.fleet.observation import Observation, Records, day, observe
from meterdx.fleet.rates import rates
from meterdx.fleet.results import FORECAST, RATES, Due, Hindsight, Outlook, Rate, Stock
from meterdx.register.concerned import ALERTS
from meterdx.schema import FAULT_DATE, FAULT_TYPE, OPERATION_DATE
from meterdx.settings import Settings
from meterdx.wording import Notice, notice

SHOWN = 10
QUARTER, QUARTERS = 3, 4
PAST_MONTHS = 24


def notes_on(known: Records, seen: Observation) -> list[Notice]:
    """What a reader must know of how the faults and the register were put together."""
    match = known.match
    notes = [
        notice(
            "faults_matched",
            matched=match.faults - match.unmatched,
            faults=match.faults,
            by_asset=match.by_asset,
            by_family=match.by_family,
        ),
        notice("records_span", first=str(day(seen.first)), last=str(day(seen.last))),
    ]
    if seen.strays:
        notes.append(notice("faults_before_records", faults=seen.strays))
    if match.unmatched:
        notes.append(notice("faults_unmatched", faults=match.unmatched))
    return notes + [
        notice("records_gap", first=str(day(gap.first)), last=str(day(gap.last)))
        for gap in seen.gaps
    ]


def look_ahead(
    known: Records, seen: Observation, meters: pl.DataFrame, settings: Settings, folder: Path
) -> Outlook:
    """Also writes the full tables, and each alert's meters, into `folder`."""
    model, warranty = fit_fleet(seen), settings.fleet.warranty_years
    exposure = model.exposure
    raised = nightly_alerts(model, warranty)
    batches = rates(model, exposure.family_columns, [r for r in raised if r.alert.level == "batch"])
    write_table(batches, folder / RATES)
    highest = {"batch": _rates(batches, exposure.family_columns)} | {
        name: _rates(rates(model, [name]), (name,))
        for name in (MAKER, PLACE)
        if name in exposure.cohorts
    }
    months = settings.fleet.forecast_months
    forecast = Forecast(model, months)
    write_table(forecast.table([MONTH, FAULT_TYPE]), folder / FORECAST)
    alerts = write_meters(raised, model, meters, warranty, folder / ALERTS)
    failures = np.bincount(exposure.fault_month, seen.failures, exposure.months).round().astype(int)
    past = list(zip(month_names(exposure), failures.tolist(), strict=False))
    return Outlook(
        as_of=seen.as_of,
        in_service=round(exposure.in_service.sum()),
        overall=_rates(rates(model, ()), ())[0],
        highest=highest,
        alerts=[replace(a, file=f"{ALERTS}/{Path(a.file or '').name}") for a in alerts],
        life=life_curves(seen),
        stock=[_stock(forecast, each) for each in sorted({min(QUARTER, months), months})],
        # The first month is seldom whole.
        past=dict(past[1:][-PAST_MONTHS:]),
        ahead=_due(forecast.table([MONTH]), MONTH),
        hindsight=_hindsight(known, model, settings),
    )


def _rates(table: pl.DataFrame, by: tuple[str, ...]) -> list[Rate]:
    name = pl.concat_str(by, separator=" / ", ignore_nulls=True) if by else pl.lit("")
    rows = table.drop_nulls("rate").sort("ratio", descending=True, nulls_last=True).head(SHOWN)
    figures = ("meter_years", "failures", "rate", "lower", "upper", "ratio")
    return [Rate(*row) for row in rows.select(name.alias("_name"), *figures).rows()]


def _due(table: pl.DataFrame, name: str | None = None) -> list[Due]:
    rows = table.select(name or pl.lit(""), "expected", "lower", "upper").rows()
    return [Due(*row) for row in rows]


def _stock(forecast: Forecast, months: int) -> Stock:
    total = forecast.table((), months)
    by_type = forecast.table([FAULT_TYPE], months).sort("expected", descending=True)
    return Stock(months, total["to"][0], _due(total)[0], _due(by_type, FAULT_TYPE))


def _hindsight(known: Records, model: FleetModel, settings: Settings) -> list[Hindsight]:
    """Each of the last quarters that had half a year of records before it, forecast afresh."""
    seen, exposure = model.seen, model.exposure
    found = []
    for month in range(exposure.months - QUARTERS * QUARTER, exposure.months, QUARTER):
        if month <= 2 * QUARTER:
            continue
        as_of = day(exposure.edges[month] - 1)
        # There may have been no fault or no meter yet.
        with suppress(InputError):
            forecast = Forecast(fit_fleet(observe(known, settings, as_of)), QUARTER)
            stock = _stock(forecast, QUARTER)
            came = seen.faults.select(
                pl.col(FAULT_DATE).is_between(as_of, stock.until, closed="right")
                & (pl.col(OPERATION_DATE) <= as_of)
            ).to_numpy()[:, 0]
            actual = dict(zip(seen.fault_types, came @ seen.shares, strict=True))
            due = {each.name: each.expected for each in stock.by_type}
            missed = sum(abs(due.get(name, 0) - actual.get(name, 0)) for name in due | actual)
            total = float(sum(actual.values()))
            found.append(Hindsight(as_of, stock.total, round(total), float(missed / max(total, 1))))
    return found
