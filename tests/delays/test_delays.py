from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from meterdx.delays import Delays
from meterdx.system.storage import read_typed, write_json

TODAY = date(2025, 6, 30)
TYPES = ["quick", "slow"]
CONFIRMED = pl.col("confirmed_date")


def faults(means=(2, 60), days=600, never=0.0, seed=0):
    """Ten faults a day, 30% of them slow. `truth` is the type, confirmed or not."""
    rng = np.random.default_rng(seed)
    rows = 10 * days
    types = (rng.random(rows) < 0.3).astype(int)
    ages = rng.integers(0, days, rows)
    waits = rng.gamma(8, np.array(means)[types] / 8).round().astype(int)
    known = pl.Series((waits <= ages) & (rng.random(rows) >= never))
    truth = pl.Series(TYPES).gather(types)
    return pl.select(
        truth=truth,
        fault_date=TODAY - pl.duration(days=pl.Series(ages)),
        fault_type=pl.when(known).then(truth),
        confirmed_date=pl.when(known).then(TODAY - pl.duration(days=pl.Series(ages - waits))),
    )


def by_arrival(records, every, exports):
    """Dated by the export that brought the label, as the history does. The first gives no date."""
    back = (TODAY - CONFIRMED).dt.total_days() // every
    arrival = pl.when(back < exports).then(TODAY - pl.duration(days=back * every))
    return records.with_columns(confirmed_date=arrival)


SEEN_AS = {
    "dated": lambda records: records,
    "only confirmed faults": lambda records: records.drop_nulls("fault_type"),
    "a history hardly longer than the delay": lambda records: records.filter(
        pl.col("fault_date") > TODAY - timedelta(days=110)
    ),
    "a third of the dates blank": lambda records: records.with_columns(
        pl.when(pl.int_range(pl.len()) % 3 > 0).then(CONFIRMED)
    ),
    "two weeks of daily exports": lambda records: by_arrival(records, 1, 14),
    "monthly exports": lambda records: by_arrival(records, 30, 12),
}


@pytest.mark.parametrize("form", SEEN_AS)
def test_the_queue_is_shared_out_rightly(form):
    records = faults()
    delays = Delays.fit(SEEN_AS[form](records), TYPES)
    assert delays.as_of == TODAY
    assert delays.median_days()["slow"] == pytest.approx(58, abs=7)
    queue = records.filter(pl.col("fault_type").is_null())
    chances = delays.given_open(np.tile([0.7, 0.3], (queue.height, 1)), delays.ages(queue))
    slow = (queue["truth"] == "slow").sum()
    assert chances[:, 1].sum() == pytest.approx(slow, rel=0.06)


def test_the_curve_matches_kaplan_meier_where_the_types_of_open_faults_are_known():
    from lifelines import KaplanMeierFitter

    records = faults(days=200)
    slow = records.filter(truth="slow")
    waited = slow.select((CONFIRMED.fill_null(TODAY) - pl.col("fault_date")).dt.total_days())
    fitted = KaplanMeierFitter().fit(
        waited.to_numpy().ravel(), slow["fault_type"].is_not_null().to_numpy()
    )
    days = np.array([20, 40, 60, 80, 100])
    ours = Delays.fit(records, TYPES).confirmed_by(days)[:, 1]
    assert ours == pytest.approx(1 - fitted.predict(days).to_numpy(), abs=0.04)


def test_faults_that_are_never_confirmed_say_nothing_of_their_type():
    delays = Delays.fit(faults(never=0.2), TYPES)
    assert delays.confirmed_by(np.array([5000]))[0] == pytest.approx(0.8, abs=0.03)
    before = np.tile([0.9, 0.1], (3, 1))
    assert delays.given_open(before, np.array([5000, -3, np.nan])) == pytest.approx(before)


@pytest.mark.parametrize("seed", range(5))
def test_curves_rise_and_probabilities_stay_probabilities(seed):
    rng = np.random.default_rng(seed)
    records = faults(rng.uniform(0.1, 200, 2), int(rng.integers(200, 900)), rng.random() / 2, seed)
    delays = Delays.measure(by_arrival(records, int(rng.integers(1, 9)), 99), [*TYPES, "unseen"])
    days = np.arange(-2, 2000)
    curves = delays.confirmed_by(days)
    assert (np.diff(curves, axis=0) >= 0).all()
    assert 0 == curves.min() < curves.max() < 1
    chances = delays.given_open(rng.dirichlet([0.05] * 3, len(days)), days)
    assert chances.sum(axis=1) == pytest.approx(1)


def test_there_is_nothing_to_correct_without_dates_or_differences():
    records = faults()
    assert Delays.fit(records.drop("confirmed_date"), TYPES) is None
    assert Delays.fit(by_arrival(records, 1, 0), TYPES) is None
    assert Delays.fit(faults(means=(20, 20)), TYPES) is None
    assert Delays.fit(faults(means=(0.01, 0.01)), TYPES) is None


def test_a_mistyped_year_does_not_move_the_clock():
    records = faults().sort("fault_date")
    records[5000, "confirmed_date"] = date(2026, 6, 1)
    assert Delays.fit(records, TYPES).as_of == TODAY


def test_it_is_stored_as_json(tmp_path):
    delays = Delays.fit(faults(), TYPES)
    write_json(tmp_path / "delays.json", delays)
    assert read_typed(tmp_path / "delays.json", Delays) == delays


@pytest.mark.parametrize(("newest", "usual"), [(150, None), (15, np.array([0.7, 0.3]))])
def test_the_real_mix_is_recovered_from_the_newest_verdicts(newest, usual):
    records = faults()
    delays = Delays.fit(records, TYPES)
    seen = records.drop_nulls().filter(pl.col("fault_date") > TODAY - timedelta(days=newest))
    counts = np.array([(seen["fault_type"] == name).sum() for name in TYPES])
    assert counts[1] / counts.sum() < 0.23
    mix = delays.real_mix(counts, delays.ages(seen), usual)
    assert mix == pytest.approx([0.7, 0.3], abs=0.03)
    expected = delays.given_confirmed(mix, delays.ages(seen)).sum(axis=0)
    assert expected == pytest.approx(counts, abs=2)
