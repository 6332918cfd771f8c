from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from meterdx.errors import InputError
from meterdx.fleet.alerts import nightly_alerts
from meterdx.fleet.forecast import Forecast
from meterdx.fleet.life import life_curves
from meterdx.fleet.observation import day
from meterdx.fleet.rates import rates
from meterdx.simulation.register import Population, simulate_fleet
from tests.reliability.rig import as_it_stood, model, one_type, seen

THEN = date(2024, 12, 31)


@pytest.fixture(scope="module")
def forecast(fleet):
    return Forecast(model(fleet.export, fleet.register, THEN), 12)


def test_a_year_ahead_by_fault_type():
    fleet = simulate_fleet(0, Population(meters=80_000, batches=40, rate_multiple=3))
    forecast = Forecast(model(fleet.export, fleet.register, THEN), 12)
    came = fleet.export.filter(pl.col("fault_date") > THEN, pl.col("operation_date") <= THEN)
    table = forecast.table(["fault_type"]).join(came.group_by("fault_type").len(), on="fault_type")
    assert table.select(pl.col("len").is_between("lower", "upper").sum()).item() >= 4
    assert (table["expected"] - table["len"]).abs().sum() < 0.06 * came.height
    # Wider than chance alone, since the rates are uncertain.
    assert (table["upper"] - table["lower"] > 3.92 * table["expected"].sqrt()).all()


def test_every_breakdown_adds_up_and_shows_the_season(forecast):
    total = forecast.table()["expected"].item()
    for by in (["month"], ["batch", "fault_type"], ["power_supply_unit", "month"]):
        assert forecast.table(by)["expected"].sum() == pytest.approx(total, rel=0.002)
    table = forecast.table(["fault_type", "month"]).filter(fault_type="overload burn-out")
    due = dict(table.select("month", "expected").rows())
    assert list(due) == [f"2025-{month:02}" for month in range(1, 13)]
    assert due["2025-07"] > 2 * due["2025-01"]


def test_a_forecast_uses_nothing_from_after_its_date(fleet, forecast):
    known = fleet.export.filter(pl.col("fault_date") <= THEN)
    blind = Forecast(model(known, as_it_stood(fleet.register, THEN), THEN), 12)
    assert_frame_equal(blind.table(["batch"]), forecast.table(["batch"]), abs_tol=0.002)

    late = fleet.export.with_columns(confirmed_date=pl.col("fault_date") + timedelta(60))
    renamed = pl.when(pl.col("confirmed_date") > THEN).then(pl.lit("new")).otherwise("fault_type")
    assert (
        "new" not in seen(late.with_columns(fault_type=renamed), fleet.register, THEN).fault_types
    )


def test_life_curves_agree_with_lifelines(fleet):
    from lifelines import AalenJohansenFitter

    found = seen(fleet.export, fleet.register)
    curves, first, last = life_curves(found), day(found.first), day(found.last)
    meters = fleet.register.join(fleet.export["asset_number", "fault_type"], "asset_number", "left")

    def age(on):
        return (on - pl.col("operation_date")).dt.total_days()

    # A meter is at risk on the whole of its first day and its last. The offsets say so, and
    # spare lifelines its random breaking of ties.
    cause = pl.col("fault_type").replace_strict(found.fault_types, range(1, 6), default=0)
    lives = meters.select(
        entry=age(pl.lit(first)).clip(0),
        exit=age(pl.min_horizontal("removal_date", pl.lit(last))),
        cause=cause,
    ).filter(pl.col("exit") >= pl.col("entry"))
    exits = lives["exit"] + np.where(lives["cause"] > 0, np.linspace(0.1, 0.4, lives.height), 0.5)
    for number, name in enumerate(found.fault_types[:2], start=1):
        fitter = AalenJohansenFitter(calculate_variance=False)
        fitter.fit(
            exits.to_numpy(), lives["cause"].to_numpy(), number, entry=lives["entry"].to_numpy()
        )
        theirs = fitter.cumulative_density_.iloc[:, 0]
        at = theirs.index.searchsorted(np.round(np.array(curves.years) * 365.25) + 0.9) - 1
        assert curves.failed[name] == pytest.approx(theirs.to_numpy()[at], abs=2e-6)
        assert curves.failed[name][-1] > 0.02


def test_a_repaired_meter_stays_in_service(fleet):
    register = fleet.register.with_columns(removal_date=None)
    again = fleet.export.sample(400, seed=0).with_columns(fault_date=pl.max("fault_date"))
    fitted = model(one_type(pl.concat([fleet.export, again])), register)
    assert Forecast(fitted, 1).table()["in_service"].item() == register.height


@pytest.mark.parametrize("seed", range(8))
def test_any_small_fleet_gives_sound_figures_or_a_reason(seed):
    rng = np.random.default_rng(seed)
    size, days = rng.choice([1, 3, 12, 60]), rng.choice([1, 40, 900])
    first, life = 18_000 + rng.integers(days, size=size), rng.integers(days, size=size)
    fate = ["a", *rng.choice(["serving", "serving", "removed", "open", "a", "b"], size - 1)]
    register = pl.DataFrame(
        {
            "asset_number": [f"M{n}" for n in range(size)],
            "batch": rng.choice(["", "B1", "B2"], size),
            "power_supply_unit": rng.choice(["U1", "U2"], size),
            "operation_date": pl.Series(first).cast(pl.Date),
            "removal_date": pl.Series(first + life).cast(pl.Date),
            "fault_type": list(map(str, fate)),
        }
    ).with_columns(
        pl.when(pl.col("fault_type") != "serving").then("removal_date"),
        pl.col("fault_type").replace({"serving": None, "removed": None}),
    )
    register = register.drop("batch") if seed % 2 else register
    export = register.drop_nulls("fault_type").rename({"removal_date": "fault_date"})
    fitted = model(export.with_columns(pl.col("fault_type").replace("open", None)), register)
    table = rates(fitted, fitted.exposure.family_columns)
    assert table["failures"].sum() == export.height
    assert all(0 <= curve[-1] <= 1 for curve in life_curves(fitted.seen).failed.values())
    assert all(each.alert.excess > 0 for each in nightly_alerts(fitted, 2))
    if not fitted.exposure.in_service.any():
        with pytest.raises(InputError, match="in service"):
            Forecast(fitted, 24).table()
        return
    due = Forecast(fitted, 24).table().row(0, named=True)
    assert 0 <= due["lower"] <= due["expected"] <= due["upper"] <= due["in_service"]
