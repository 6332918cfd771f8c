import numpy as np
import polars as pl
import pytest

import meterdx
from meterdx.monitoring.defects import find_defects
from meterdx.monitoring.drift import find_drift, find_growing
from meterdx.monitoring.leaks import find_leaks
from meterdx.reporting.attention import attention
from meterdx.runs.results import Monitored
from meterdx.simulation.simulator import Fleet, simulate
from tests import pipeline
from tests.fleet import TYPES, easy_export, kinds, opened, records_of, shuffled


def look(find, records):
    return find(records, kinds(records))


def confirmed(export):
    return records_of(export).drop_nulls("fault_type")


def test_planted_defects_are_found_and_a_sound_fleet_is_quiet():
    simulation = simulate(seed=31)
    planted = {(name.lower(), fault) for _, name, fault in simulation.defects.rows()}
    alerts = look(find_defects, confirmed(simulation.export))["alerts"]
    found = {(a["name"].split(" / ")[-1].lower(), a["fault_type"]) for a in alerts}
    sizes = simulation.export["batch"].str.to_lowercase().value_counts()
    small = {*sizes.filter(pl.col("count") < 30)["batch"]}
    findable = {each for each in planted if each[0] not in small}
    assert len(found & findable) >= 0.7 * len(findable) > 0
    assert len(found - planted) <= 2
    assert all(alert["observed"] > alert["expected"] for alert in alerts)
    sound = simulate(seed=31, fleet=Fleet(defective_share=0))
    assert len(look(find_defects, confirmed(sound.export))["alerts"]) <= 1


def test_an_old_batch_is_not_blamed_for_its_age():
    rng = np.random.default_rng(0)
    batch = rng.integers(0, 20, 4000)
    worn = rng.random(4000) < 0.05 + 0.04 * batch
    export = easy_export(4000).with_columns(
        batch=pl.Series(batch).cast(pl.String),
        operation_date=pl.date(2023, 1, 1) - pl.duration(days=pl.Series(batch * 200)),
        fault_type=pl.Series(np.where(worn, "battery", "clock")),
    )
    assert look(find_defects, confirmed(export))["alerts"] == []


def test_without_batches_the_family_is_manufacturer_and_quarter():
    family = (pl.col("manufacturer") == "Acme") & (
        pl.col("operation_date").dt.truncate("1q") == pl.date(2021, 4, 1)
    )
    export = easy_export(4000).with_columns(
        fault_type=pl.when(family).then(pl.lit("battery")).otherwise("fault_type")
    )
    alerts = look(find_defects, confirmed(export))["alerts"]
    assert [(a["name"], a["fault_type"]) for a in alerts] == [("Acme / 2021 Q2", "battery")]


def test_a_planted_drift_is_reported_and_a_steady_fleet_is_quiet():
    assert look(find_drift, records_of(simulate(seed=32).export))["shifts"] == []
    shifts = look(find_drift, records_of(simulate(seed=32, fleet=Fleet(drift=True)).export))[
        "shifts"
    ]
    risen = {(s["column"], s["value"]) for s in shifts if s["now"] > s["before"]}
    assert ("fault_source", "test lab") in risen


def test_a_new_category_is_named():
    export = easy_export(1000)
    export[999, "manufacturer"] = "Newcomer"
    assert look(find_drift, records_of(export))["new"] == {
        "manufacturer": {"count": 1, "names": ["Newcomer"]}
    }


def test_a_growing_rare_type_is_seen_long_before_a_hundred_records():
    export = easy_export(4000)
    export[list(range(3880, 4000, 10)), "fault_type"] = "growing"
    export[list(range(5, 4000, 100)), "fault_type"] = "always rare"
    found = find_growing(confirmed(export), {"growing", "always rare"})
    assert [(each["fault_type"], each["records"]) for each in found] == [("growing", 12)]


def test_attributes_that_give_the_answer_away_are_named():
    export = easy_export(1000, noise=0.5)
    assert look(find_leaks, records_of(export)) == []
    export = pl.concat([export[:950], opened(export[950:])]).with_columns(
        equipment_status=pl.col("fault_type").fill_null("x") + " repaired",
        fault_source=pl.when(pl.col("fault_type").is_not_null()).then(pl.lit("workshop")),
    )
    assert [leak["column"] for leak in look(find_leaks, records_of(export))] == [
        "equipment_status",
        "fault_source",
    ]


@pytest.mark.parametrize("wrong", [False, True])
def test_what_was_said_is_scored_when_the_fault_is_confirmed(tmp_path, wrong):
    root, settings = tmp_path / "workspace", pipeline.settings_with()
    export = easy_export(900, noise=0.3)
    first = pipeline.completed(root, pl.concat([export[:800], opened(export[800:880])]), settings)
    # By hand too: 20 faults that are open, and 30 whose answer the champion has learned.
    opened(pl.concat([export[880:], export[:30]])).write_csv(tmp_path / "by-hand.csv")
    meterdx.load(root).write_work_list(tmp_path / "by-hand.csv", tmp_path / "out.csv")
    said = pl.concat(
        pl.read_csv(file)["diagnosis"]
        for file in (first.folder / "work-list.csv", tmp_path / "out.csv")
    )[:100]

    truth = shuffled(export[800:]) if wrong else export[800:]
    run = pipeline.completed(root, truth, settings)
    record = run.get(Monitored).found["track_record"]
    assert record["confirmed"] == sum(week["confirmed"] for week in record["weeks"]) == 100
    assert record["accuracy"] == pytest.approx((said == truth["fault_type"]).mean())
    assert any("were right, where" in line for line in attention(run)) == wrong
    assert {*said} == {*TYPES}
