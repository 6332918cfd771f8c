"""Exports without asset or ticket numbers."""

import random
from datetime import date, timedelta

import pytest

from meterdx.wording import words
from tests.history.conftest import merged

TOP = "manufacturer,batch,fault_date,fault_type"


def faults(seed=0, days=30):
    rng = random.Random(seed)
    return [
        (rng.choice("abc"), rng.choice("xyz"), day, rng.choice(["clock", "rust", "display"]))
        for day in range(days)
        for _ in range(rng.randint(2, 9))
    ]


def dump(rows, today):
    """A fault is confirmed after five days."""
    return [
        f"{maker},{batch},{date(2023, 1, 1) + timedelta(day)},{kind if day <= today - 5 else ''}"
        for maker, batch, day, kind in rows
        if day <= today
    ]


def held(*dumps):
    records = merged(*dumps, top=TOP).records.select(TOP.split(",")).fill_null("")
    return sorted(",".join(map(str, row)) for row in records.rows())


def test_cumulative_dumps_close_faults():
    dumps = [dump(faults(), today) for today in (3, 4, 9, 12, 29)]
    assert held(*dumps) == sorted(dumps[-1])


@pytest.mark.parametrize(
    "change",
    [
        lambda n, row: (f"{row[0]} Ltd", *row[1:]),
        lambda n, row: (row[0].replace("a", "b"), *row[1:]),
        lambda n, row: (*row[:3], f"{row[3]} fault"),
        lambda n, row: (*row[:3], "fire") if n == 7 else ("d", *row[1:]) if n == 50 else row,
    ],
    ids=["all renamed", "two merged", "types renamed", "two corrections"],
)
def test_a_dump_may_rename_and_correct(change):
    later = dump([change(n, row) for n, row in enumerate(faults())], 29)
    assert held(dump(faults(), 25), later[::-1]) == sorted(later)


def test_a_stale_dump_opens_nothing_again():
    assert held(dump(faults(), 29), dump(faults(), 20)) == sorted(dump(faults(), 29))


def test_a_dump_may_lose_or_gain_its_asset_numbers():
    rows = dump(faults(), 29)
    numbered, blank = [f"{n + 1},{row}" for n, row in enumerate(rows)], [f",{row}" for row in rows]
    for dumps in ([numbered, blank], [blank, numbered]):
        assets = merged(*dumps, top=f"asset_number,{TOP}").records["asset_number"]
        assert (len(assets), assets.null_count()) == (len(rows), 0)


def test_another_regions_faults_are_added_with_a_word(history, export):
    north = dump(faults(), 40)
    south = dump([(f"{row[0]}2", *row[1:]) for row in faults(seed=1)], 40)
    history.add([export(*north, top=TOP), export(*south, top=TOP)])
    assert history.records().height == len(north) + len(south)
    [notice] = history.notices()
    assert "meterdx forget day2.csv" in words(notice)


def test_a_fault_whose_text_was_rewritten_is_still_known():
    def described(rows):
        return [f"{row},{'call' if row.endswith(',') else 'lab'} {n}" for n, row in enumerate(rows)]

    first, second = (described(dump(faults(), today)) for today in (20, 29))
    found = merged(first, second, second[90:100], top=f"{TOP},note", columns={"text": ["note"]})
    assert found.records.height == len(second)
    assert found.records["note"].head(len(first)).to_list() == [r.split(",")[-1] for r in first]
