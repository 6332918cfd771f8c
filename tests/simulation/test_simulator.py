from datetime import date

import numpy as np
import polars as pl
import pytest

from meterdx import schema
from meterdx.simulation.simulator import FAULT_COUNTS, LAST_DAY, SLOW_LABORATORY, Fleet, simulate
from tests.fleet import records_of


def test_the_default_fleet_has_the_papers_size_imbalance_and_levels():
    simulation = simulate(seed=5)
    records = records_of(simulation.export)
    assert simulation.export.height == 20_788 > records.height
    assert records["fault_type"].has_nulls()
    assert (
        125 <= sum(records[name].drop_nulls().n_unique() for name in schema.ATTRIBUTES[:7]) <= 133
    )
    wanted = np.array([FAULT_COUNTS[name] for name in simulation.fault_types]) / 20_788
    assert simulation.probabilities.mean(axis=0) == pytest.approx(wanted, abs=0.02)


@pytest.mark.parametrize("fleet", [Fleet(), Fleet(symptoms="en", alarm_codes=True)])
def test_labels_follow_the_probabilities_that_it_returns(fleet):
    simulation = simulate(seed=6, fleet=fleet)
    labels = simulation.export["fault_type"]
    for name, chance in zip(simulation.fault_types, simulation.probabilities.T, strict=True):
        likely = (chance > 0.3) & labels.is_not_null().to_numpy()
        observed = (labels.to_numpy()[likely] == name).sum()
        assert observed == pytest.approx(chance[likely].sum(), abs=2 * likely.sum() ** 0.5)


def test_the_seed_decides_the_fleet():
    assert simulate(300, 1).export.equals(simulate(300, 1).export)
    assert not simulate(300, 1).export.equals(simulate(300, 2).export)


def test_options_add_columns_and_change_no_others():
    plain = simulate(500, 3).export
    full = simulate(500, 3, Fleet(tickets=True, symptoms="zh", alarm_codes=True)).export
    assert full.select(plain.columns).equals(plain)
    assert full["ticket_number"].is_unique().all()
    assert full["symptom"].has_nulls()
    assert not full["symptom"].str.contains("[ a-z]").any()
    assert full["alarm_codes"].str.contains(r"^E\d\d(;E\d\d)*$").all()


def test_a_fault_is_open_until_the_laboratory_confirms_it():
    simulation = simulate(4000, 4, Fleet(delays=SLOW_LABORATORY, dirty_share=0))
    waited = (pl.col("confirmed_date") - pl.col("fault_date")).dt.total_days().mean()
    for name, days in simulation.truth.group_by("fault_type").agg(waited).rows():
        assert days == pytest.approx(SLOW_LABORATORY[name], rel=0.15)
    assert simulation.export_on(LAST_DAY).equals(simulation.export)
    earlier = simulation.export_on(date(2025, 6, 30))
    assert earlier["fault_date"].max() <= "2025-06-30" >= earlier["confirmed_date"].max()
    assert earlier["fault_type"].is_null().equals(earlier["confirmed_date"].is_null())
    later = simulation.export[: earlier.height]
    assert earlier["fault_type"].null_count() > later["fault_type"].null_count() > 0
