from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from meterdx.fleet.alerts import nightly_alerts, raise_alerts
from meterdx.fleet.observation import day
from meterdx.fleet.rates import rates
from meterdx.simulation.simulator import LAST_DAY
from tests.reliability.rig import model, one_type, seen

COUNTS = ["batch", "meter_years", "failures", "in_service"]


def by_batch(export, register):
    return rates(model(one_type(export), register), ["batch"]).select(COUNTS).sort("batch")


def test_meter_years_count_service_since_the_records_began(fleet):
    first = pl.lit(fleet.export["fault_date"].min())
    end = pl.lit(fleet.export["fault_date"].max() + timedelta(1))
    served = pl.min_horizontal("removal_date", end) - pl.max_horizontal("operation_date", first)
    truth = fleet.register.group_by("batch").agg(served.dt.total_days().clip(0).sum() / 365.25)
    table = by_batch(fleet.export, fleet.register)
    assert table["meter_years"].to_list() == pytest.approx(
        truth.sort("batch")[:, 1].to_list(), abs=0.001
    )
    assert table["failures"].sum() == fleet.export.height


def test_every_form_of_the_register_gives_the_same_rates(fleet):
    def cohorts(register):
        return register.group_by(pl.exclude("asset_number")).agg(meters=pl.len())

    failed = pl.col("asset_number").is_in(fleet.export["asset_number"].implode())
    whole = fleet.register.filter(failed | pl.col("removal_date").is_null())
    today = whole.filter(~failed).drop("removal_date")
    expected = by_batch(fleet.export, whole)
    for register in (today, cohorts(whole), cohorts(today), whole.drop("removal_date")):
        assert_frame_equal(by_batch(fleet.export, register), expected)


def test_failed_meters_are_dated_as_roughly_as_their_cohorts(fleet):
    by_year = pl.col("operation_date").dt.truncate("1y")
    cohorts = fleet.register.group_by("batch", by_year, "removal_date").agg(meters=pl.len())
    found = seen(fleet.export, cohorts).faults
    assert found["operation_date"].equals(fleet.export.select(by_year).to_series())


def test_planted_batches_are_reported_once_and_ratios_allow_for_age(fleet):
    fitted = model(fleet.export, fleet.register)
    assert {each.alert.family.get("batch") for each in nightly_alerts(fitted, None)} == {
        *fleet.planted["batch"]
    }
    table = rates(fitted, ["batch"], raise_alerts(fitted, ["batch"], None))
    assert table.filter("alert")["ratio"].is_between(2.2, 4).all()
    assert table.filter(~pl.col("alert"))["ratio"].is_between(0.5, 2).all()
    assert table.select(pl.col("rate").is_between("lower", "upper").all()).item()


def with_outbreak(fleet, where, first, last, count):
    """The fleet without its planted batches, and with more failures of meters in service."""
    sound = ~pl.col("batch").is_in(fleet.planted["batch"].implode())
    register = fleet.register.filter(sound)
    hit = register.filter(where, pl.col("removal_date").is_null(), pl.col("operation_date") < first)
    offsets = np.linspace(0, (last - first).days, count).astype(int).tolist()
    hit = hit.head(count).with_columns(
        removal_date=pl.Series([first + timedelta(n) for n in offsets])
    )
    faults = hit.rename({"removal_date": "fault_date"}).with_columns(fault_type=pl.lit("battery"))
    return pl.concat([fleet.export.filter(sound), faults]), register.update(hit, on="asset_number")


@pytest.mark.parametrize(("last", "active"), [(LAST_DAY, True), (date(2024, 12, 31), False)])
def test_an_alert_says_which_type_since_when_and_whether_it_goes_on(fleet, last, active):
    first, batch = last - timedelta(180), "B00012"
    fitted = model(*with_outbreak(fleet, pl.col("batch") == batch, first, last, 40))
    (alert,) = (each.alert for each in nightly_alerts(fitted, None))
    assert (alert.family["batch"], alert.fault_type, alert.active) == (batch, "battery", active)
    assert abs((alert.since - first).days) < 35
    assert alert.excess == pytest.approx(40, abs=8)


def test_a_district_that_fails_too_often_is_reported_with_all_its_failures(fleet):
    where = (pl.col("power_supply_unit") == "Unit 02") & (pl.col("batch") < "B00018")
    export, register = with_outbreak(fleet, where, date(2024, 6, 1), LAST_DAY, 750)
    alerts = nightly_alerts(model(one_type(export), register), None)
    (alert,) = (each.alert for each in alerts if each.alert.level == "power_supply_unit")
    since = export.filter(pl.col("fault_date") >= alert.since, power_supply_unit="Unit 02")
    assert (alert.name, alert.failures) == ("Unit 02", since.height)


def test_a_small_batch_borrows_from_its_manufacturer():
    rng = np.random.default_rng(0)
    batch = np.repeat(np.arange(12), [1000] * 5 + [3] + [1000] * 5 + [3])
    life = rng.exponential(np.where(batch < 6, 3000, 12000))
    life[np.isin(batch, [5, 11])] = 1e5
    start = date(2023, 1, 1)
    register = pl.DataFrame(
        {
            "asset_number": np.arange(1, len(batch) + 1).astype(str),
            "manufacturer": np.where(batch < 6, "poor", "good"),
            "batch": batch.astype(str),
            "operation_date": start,
            "removal_date": [start + timedelta(int(n)) if n < 700 else None for n in life],
        }
    )
    export = one_type(register.drop_nulls().rename({"removal_date": "fault_date"}))
    ratio = dict(rates(model(export, register), ["batch"]).select("batch", "ratio").rows())
    assert ratio["5"] / ratio["11"] == pytest.approx(4, rel=0.3)


def test_open_faults_are_shared_out_and_no_fault_found_is_no_failure(fleet):
    row = pl.int_range(pl.len())
    label = (
        pl.when(row % 10 == 0).then(pl.lit("no fault found")).when(row % 10 > 1).then("fault_type")
    )
    export = fleet.export.with_columns(fault_type=label)
    confirmed, still_open = (
        (export["fault_type"] != "no fault found").sum(),
        export["fault_type"].null_count(),
    )
    by_mix = seen(export, fleet.register)
    assert "no fault found" not in by_mix.fault_types
    assert by_mix.failures.sum() == pytest.approx(confirmed + still_open * 8 / 9, rel=0.01)

    def sure_of_clock(rows):
        assert export["fault_type"].gather(rows).is_null().all()
        return pl.DataFrame({name: [float(name == "clock")] * len(rows) for name in label_names})

    label_names = export["fault_type"].drop_nulls().unique()
    told = seen(export, fleet.register, diagnose=sure_of_clock)
    clocks = told.shares.sum(axis=0)[told.fault_types.index("clock")]
    assert clocks == pytest.approx((export["fault_type"] == "clock").sum() + still_open)


def test_the_records_span_ignores_strays_and_sees_a_gap_and_an_end(fleet):
    dated, first = pl.col("fault_date"), fleet.export["fault_date"].min()
    export = fleet.export.filter(~dated.is_between(date(2024, 3, 1), date(2024, 5, 31)))
    export = export.filter(dated < date(2025, 7, 1))
    stray = export.head(2).with_columns(fault_date=date(2021, 2, 1))
    found = seen(pl.concat([stray, export]), fleet.register, LAST_DAY)
    assert (day(found.first), day(found.last)) == (first, export["fault_date"].max())
    (gap,) = found.gaps
    assert abs((day(gap.first) - date(2024, 3, 1)).days) + abs(gap.last - gap.first - 91) < 20
    monthly = fleet.export.with_columns(dated.dt.month_end())
    assert not seen(monthly, fleet.register).gaps
