from datetime import date

import polars as pl
import pytest

from meterdx.delays import Delays
from meterdx.monitoring.drift import find_drift
from meterdx.monitoring.findings import NewValues
from meterdx.monitoring.growing import find_growing
from meterdx.simulation.simulator import SLOW_LABORATORY, Fleet, simulate
from meterdx.wording import words
from tests.fleet import easy_export, kinds, records_of


def delays_of(records):
    return Delays.measure(records, records["fault_type"].drop_nulls().unique().sort().to_list())


def drift_of(records):
    return find_drift(records, kinds(records), delays_of(records))


def risen(records):
    return {(s.column, s.value) for s in drift_of(records).shifts if s.now > s.before}


@pytest.fixture(scope="module")
def slow():
    return records_of(simulate(seed=32, fleet=Fleet(delays=SLOW_LABORATORY)).export)


def test_a_planted_drift_is_reported_and_a_steady_fleet_is_quiet():
    assert drift_of(records_of(simulate(seed=32).export)).shifts == []
    drifting = records_of(simulate(seed=32, fleet=Fleet(drift=True)).export)
    assert ("fault_source", "test lab") in risen(drifting)
    assert "in fault source" in words(drift_of(drifting).notices()[0])


def test_a_slow_laboratory_is_no_drift(slow):
    assert drift_of(slow).shifts == []
    assert drift_of(slow.drop("confirmed_date")).shifts == []
    assert drift_of(slow.drop_nulls("fault_type")).shifts == []
    # With neither dates nor open faults to go by, that is what it looks like.
    assert drift_of(slow.drop_nulls("fault_type").drop("confirmed_date")).shifts


def test_attributes_do_not_drift_because_a_slow_type_is_exported_late():
    verdict = pl.col("fault_date") + pl.duration(days=(pl.col("fault_type") == "clock") * 60)
    records = records_of(easy_export(4000)).with_columns(confirmed_date=verdict)
    records = records.filter(verdict <= pl.col("fault_date").max())
    assert drift_of(records).shifts == []
    assert ("communication_mode", "4G") in risen(records.drop("confirmed_date"))


@pytest.mark.parametrize("name", ["battery", "pulse sampling"])
def test_a_real_rise_shows_through_the_delays(slow, name):
    """From October, a fifth of the faults are of one quick or one slow type."""
    hit = (pl.col("fault_date") >= date(2025, 10, 1)) & (pl.int_range(pl.len()) % 5 == 0)
    verdict = pl.col("fault_date") + pl.duration(days=SLOW_LABORATORY[name])
    known = verdict <= date(2025, 12, 31)
    changed = slow.with_columns(
        fault_type=pl.when(hit & known).then(pl.lit(name)).when(~hit).then("fault_type"),
        confirmed_date=pl.when(hit & known).then(verdict).when(~hit).then("confirmed_date"),
    )
    assert risen(changed) == {("fault_type", name)}


def test_a_new_category_is_named():
    export = easy_export(1000)
    export[999, "manufacturer"] = "Newcomer"
    assert drift_of(records_of(export)).new == {"manufacturer": NewValues(1, ["Newcomer"])}


def test_a_growing_rare_type_is_seen_long_before_a_hundred_records():
    export = easy_export(4000)
    export[list(range(3880, 4000, 10)), "fault_type"] = "growing"
    export[list(range(5, 4000, 100)), "fault_type"] = "always rare"
    found = find_growing(records_of(export), {"growing", "always rare"})
    assert [(each.fault_type, each.records) for each in found] == [("growing", 12)]
    assert "12 records" in words(found[0].notice())


@pytest.mark.parametrize("dated", [True, False])
def test_a_rare_type_does_not_grow_by_being_confirmed_first(dated):
    rare = pl.int_range(pl.len()) % 45 == 0
    verdict = pl.col("fault_date") + pl.duration(days=pl.when(rare).then(0).otherwise(170))
    known = verdict <= pl.col("fault_date").max()
    records = records_of(easy_export(4000)).with_columns(
        fault_type=pl.when(rare).then(pl.lit("rare")).when(known).then("fault_type"),
        confirmed_date=pl.when(known & dated).then(verdict),
    )
    assert find_growing(records, {"rare"}, delays_of(records)) == []
    assert find_growing(records.drop_nulls("fault_type"), {"rare"})
