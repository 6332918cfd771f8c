import numpy as np
import pytest

from meterdx import schema
from meterdx.simulation.simulator import FAULT_COUNTS, simulate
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


def test_labels_follow_the_probabilities_that_it_returns():
    simulation = simulate(seed=6)
    labels = simulation.export["fault_type"]
    for name, chance in zip(simulation.fault_types, simulation.probabilities.T, strict=True):
        likely = (chance > 0.3) & labels.is_not_null().to_numpy()
        observed = (labels.to_numpy()[likely] == name).sum()
        assert observed == pytest.approx(chance[likely].sum(), abs=2 * likely.sum() ** 0.5)


def test_the_seed_decides_the_fleet():
    assert simulate(300, 1).export.equals(simulate(300, 1).export)
    assert not simulate(300, 1).export.equals(simulate(300, 2).export)
