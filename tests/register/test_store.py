from datetime import date

import numpy as np
import polars as pl
import pytest

from meterdx.errors import InputError
from meterdx.register import StoredRegister
from meterdx.register.concerned import meters_concerned, meters_file
from meterdx.register.editions import departed
from meterdx.settings import Settings
from meterdx.workspace import Workspace

START = date(2020, 1, 1)


def listed(numbers, **columns):
    rows = {"asset_number": [f"{n:04}" for n in numbers], "batch": "B1", "operation_date": START}
    return pl.DataFrame(rows | columns)


def faults(*assets, on=date(2024, 6, 1), batch="B1"):
    blank = {"operation_date": pl.Series([None] * len(assets), dtype=pl.Date)}
    return pl.DataFrame({"asset_number": assets, "fault_date": on, "batch": batch, **blank})


@pytest.fixture
def store(tmp_path):
    return StoredRegister(Workspace.create(tmp_path / "workspace"))


@pytest.fixture
def add(store, tmp_path):
    def adding(edition, records=None, named=False):
        edition.write_csv(tmp_path / "register.csv")
        records = faults("1") if records is None else records
        return store.add(tmp_path / "register.csv", Settings(), records, named=named)

    return adding


def removals(store):
    return dict(store.meters().select("asset_number", "removal_date").drop_nulls().rows())


def test_a_meter_that_has_gone_has_left_service_until_it_is_back(store, add, tmp_path):
    first = add(listed(range(1, 21)))
    assert add(listed(range(1, 21))) == first
    second = add(listed(range(3, 23)), faults("1", on=date(2024, 6, 2)))
    assert (second.gone, second.in_service, second.key != first.key) == (2, 20, True)
    assert removals(store) == {"0001": date(2024, 6, 2), "0002": date(2024, 6, 2)}
    add(listed(range(2, 23)), faults("1", on=date(2024, 6, 3)))
    assert removals(store) == {"0001": date(2024, 6, 2)}
    assert store.meters().height == 22
    assert len(list((tmp_path / "workspace" / "register").glob("*.parquet"))) == 2


def test_a_corrected_date_is_one_spell_and_a_new_installation_is_two(store, add):
    add(listed([1, 2]))
    add(listed([1, 2], operation_date=[date(2020, 2, 1), date(2024, 7, 1)]))
    assert store.meters().sort("asset_number", "operation_date")["removal_date"].to_list() == [
        None,
        date(2024, 7, 1),
        None,
    ]


def test_an_edition_cut_short_is_taken_only_when_a_person_names_it(store, add):
    first = add(listed(range(1, 21)))
    with pytest.raises(InputError, match="lacks 12 of the 20"):
        add(listed(range(1, 9)))
    assert store.edition == first
    assert add(listed(range(1, 9)), named=True).gone == 12


def test_the_old_file_in_the_settings_does_not_undo_a_named_edition(add):
    add(listed(range(1, 21)))
    named = add(listed(range(1, 25)), named=True)
    assert add(listed(range(1, 21))) == named


def test_another_fleets_register_is_refused(store, add):
    with pytest.raises(InputError, match="matches only 0 of the 2 faults by asset_number or"):
        add(listed(range(1, 9)), faults("X1", "X2", batch="B9"))
    removed = listed(range(1, 9), removal_date=date(2024, 6, 1))
    with pytest.raises(InputError, match=r"matches only 0 of the 2 faults by asset_number\."):
        add(removed, faults("X1", "X2"))
    assert store.edition is None


@pytest.mark.parametrize("seed", range(5))
def test_cohorts_never_lose_a_meter_and_never_count_one_twice(seed):
    editions = np.random.default_rng(seed).integers(10, size=(4, 2)).tolist()

    def cohorts(counts):
        rows = {"batch": ["a", "b"], "operation_date": START, "meters": counts}
        frame = pl.DataFrame(rows, schema_overrides={"batch": pl.Categorical, "meters": pl.UInt32})
        return frame.with_columns(_identity=pl.lit(None, str), removal_date=pl.lit(None, pl.Date))

    held = cohorts(editions[0])
    for day, counts in enumerate(editions[1:], start=1):
        left = departed(held, cohorts(counts), START)
        left = left.with_columns(pl.col("removal_date").fill_null(date(2024, 1, day)))
        held = pl.concat([cohorts(counts), left])
    totals = held.group_by("batch").agg(pl.sum("meters")).sort("batch")["meters"]
    assert totals.to_list() == [max(each) for each in zip(*editions, strict=True)]


def test_filling_keeps_what_a_ticket_says_and_its_order(store, add):
    tickets = faults("2", "77", None, "1", batch=[None, None, None, "b1"])
    assert store.fill(tickets).equals(tickets)
    add(listed([1, 2], manufacturer=["Acme", "Holley"], equipment_status="scrapped"))
    filled = store.fill(tickets)
    assert filled.select("batch", "manufacturer", "operation_date").rows() == [
        ("b1", "Holley", START),
        (None, None, None),
        (None, None, None),
        ("b1", "Acme", START),
    ]
    assert "equipment_status" not in filled


def test_an_alerts_file_has_the_failed_and_their_like_in_service(store, add):
    gone = [date(2024, 6, 1), None, date(2022, 1, 1), None]
    add(listed([1, 2, 3, 4], batch=["B1", "B1", "B1", "B2"], removal_date=gone))
    table = meters_concerned(store.fill(faults("1")), store.meters(), {"batch": "b1"}, 5)
    assert table.select("asset_number", "state", "within_warranty").rows() == [
        ("1", "failed", True),
        ("0002", "in service", None),
    ]
    assert meters_file("rate", 3, "../华立 / B1") == "rate-03-B1.csv"


def test_todays_meters_need_not_know_old_faults_even_after_many_have_gone(add):
    old = faults("X1", "X2", "X3", on=date(2023, 1, 1))
    records = pl.concat([old, faults("X4")])
    add(listed(range(1, 21)), records)
    assert add(listed(range(1, 17)), records).gone == 4
