import pytest

from meterdx.simulation.register import Population, simulate_fleet


@pytest.fixture(scope="session")
def fleet():
    """Records start three years late. Two batches fail thrice as often as the rest."""
    population = Population(
        meters=20_000,
        batches=25,
        manufacturers=3,
        supply_units=6,
        years_installing=6,
        years_recorded=3,
        rate_multiple=3,
    )
    return simulate_fleet(3, population)
