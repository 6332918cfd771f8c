from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy.stats import false_discovery_control

from meterdx.monitoring.defects import find_defects, q_values
from meterdx.simulation.simulator import Fleet, simulate
from tests.fleet import easy_export, kinds, records_of

DAY = pl.col("fault_date")


def alerts_of(export):
    records = records_of(export)
    return find_defects(records, kinds(records)).alerts


def with_batches(rows=4000):
    batch = pl.Series(np.random.default_rng(0).integers(0, 20, rows)).cast(pl.String)
    return easy_export(rows).with_columns(batch=batch, manufacturer=pl.lit("Acme"))


def relabelled(export, where, label="battery"):
    return export.with_columns(
        fault_type=pl.when(where).then(pl.lit(label)).otherwise("fault_type")
    )


@pytest.fixture(scope="module")
def fleet():
    simulation = simulate(seed=31)
    return simulation, alerts_of(simulation.export)


def test_planted_defects_are_found(fleet):
    simulation, alerts = fleet
    planted = {(name.lower(), fault) for _, name, fault in simulation.defects.rows()}
    found = {(alert.family[alert.level].lower(), alert.fault_type) for alert in alerts}
    sizes = simulation.export["batch"].str.to_lowercase().value_counts()
    small = {*sizes.filter(pl.col("count") < 30)["batch"]}
    findable = {each for each in planted if each[0] not in small}
    assert len(found & findable) >= 0.7 * len(findable) > 0
    assert len(found - planted) <= 2
    assert all(alert.excess > 0 for alert in alerts)


def test_counts_are_those_of_the_export(fleet):
    simulation, alerts = fleet
    records = records_of(simulation.export)
    assert {alert.level for alert in alerts} == {"batch", "manufacturer"}
    for alert in alerts:
        labels = records.filter(**alert.family)["fault_type"]
        assert (alert.records, alert.still_open) == (labels.count(), labels.null_count())
        assert alert.observed == (labels == alert.fault_type).sum()


def test_a_sound_fleet_is_quiet():
    assert len(alerts_of(simulate(8000, 31, Fleet(defective_share=0)).export)) <= 1


def test_an_old_batch_is_not_blamed_for_its_age():
    export = with_batches()
    batch = export["batch"].cast(int)
    worn = np.random.default_rng(1).random(4000) < 0.05 + 0.04 * batch.to_numpy()
    export = export.with_columns(
        operation_date=pl.date(2023, 1, 1) - pl.duration(days=batch * 200),
        fault_type=pl.Series(np.where(worn, "battery", "clock")),
    )
    assert alerts_of(export) == []


def test_a_new_batch_is_not_blamed_for_the_types_that_are_confirmed_first():
    new = pl.lit(date(2026, 7, 15)) < DAY
    export = (
        with_batches()
        .drop("communication_mode")
        .with_columns(
            batch=pl.when(new & (pl.int_range(pl.len()) % 2 == 0))
            .then(pl.lit("new"))
            .otherwise("batch")
        )
    )
    assert alerts_of(relabelled(export, new & (pl.col("fault_type") != "battery"), None)) == []


def test_without_batches_the_family_is_manufacturer_and_quarter():
    quarter = pl.col("operation_date").dt.truncate("1q") == pl.date(2021, 4, 1)
    export = relabelled(easy_export(4000), (pl.col("manufacturer") == "Acme") & quarter)
    assert [(a.name, a.fault_type) for a in alerts_of(export)] == [("Acme / 2021 Q2", "battery")]


def test_an_alert_says_since_when_and_whether_it_goes_on():
    turn, batch = date(2025, 6, 1), pl.col("batch")
    export = relabelled(
        with_batches(), (batch == "1") & (turn < DAY) | (batch == "2") & (turn > DAY)
    )
    export = relabelled(export, batch == "3").filter((batch != "3") | (turn > DAY))
    began, *ended = alerts_of(export)
    mended, withdrawn = sorted(ended, key=lambda alert: alert.name)
    assert [(a.name, a.active) for a in (began, mended, withdrawn)] == [
        ("Acme / 1", True),
        ("Acme / 2", False),
        ("Acme / 3", False),
    ]
    assert max(abs(day - turn).days for day in (began.since, mended.until, withdrawn.until)) < 30


@pytest.mark.parametrize("count", [0, 1, 300])
def test_q_values_are_scipys(count):
    p = np.random.default_rng(count).random(count).round(2) ** 3
    assert q_values(p) == pytest.approx(false_discovery_control(p))


def test_symptoms_do_not_explain_a_defect_away():
    records = records_of(relabelled(with_batches(1500), pl.col("batch") == "7"))
    with_text = replace(kinds(records), text=("symptom",))
    alerts = find_defects(records.with_columns(symptom="fault_type"), with_text).alerts
    assert [alert.name for alert in alerts] == ["Acme / 7"]


def test_among_a_few_dozen_batches_their_design_does_not_take_the_blame():
    planted, found = set(), set()
    for seed in (41, 42, 43):
        simulation = simulate(6000, seed)
        planted |= {(seed, name.lower(), fault) for _, name, fault in simulation.defects.rows()}
        alerts = alerts_of(simulation.export)
        found |= {(seed, each.family[each.level].lower(), each.fault_type) for each in alerts}
    assert len(found & planted) >= 5
    assert len(found - planted) <= 1
