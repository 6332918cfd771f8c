"""Quick versions of the benchmark: the released champion, on the faults after a change."""

import pytest

from benchmarks import scenarios
from meterdx.simulation.simulator import simulate

ROWS, SEED = 4000, 7


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    export = simulate(ROWS + scenarios.LATER_ROWS, SEED, scenarios.CLEAN).export
    site = scenarios.Site(tmp_path_factory.mktemp("fleet") / "first", "linear")
    return site.day(export[:ROWS]), export[ROWS:]


@pytest.mark.parametrize("name", ["new type", "surge", "vanishing type", "new manufacturer"])
def test_the_champion_stays_right_after_a_change(fleet, name):
    change = scenarios.CHANGES[name]
    at_once = scenarios.Change(change.apply, (sum(change.days),), change.watched)
    scores = scenarios.after_change(*fleet, at_once, SEED)
    assert scores["given_up"] <= 0.03
    assert scores["coverage"] >= 0.87
    assert not change.watched or scores["share"] == pytest.approx(1, abs=0.25)
    assert not scores["aside"]


@pytest.mark.parametrize("name", scenarios.SPOILS)
def test_one_mislabelled_export_costs_next_to_nothing(fleet, name):
    assert scenarios.after_bad_export(*fleet, scenarios.SPOILS[name], 200, SEED)["lost"] <= 0.01
