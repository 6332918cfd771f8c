import random
import tomllib
from datetime import date, timedelta

import polars as pl
import pytest

from meterdx.history import History
from meterdx.history.notices import about_labels
from meterdx.history.renames import likely_renames
from meterdx.settings import Settings
from meterdx.wording import words
from tests.history.conftest import merged

TYPES = ["clock", "battery", "display"]
WORD = "stage 2"


def row(asset, kind, day=0):
    return f"{asset + 1},m,b,,{date(2023, 1, 1) + timedelta(day)},{kind}"


def dump(today, label):
    """Five faults a day. `label` is given a fault's number and its age in days."""
    return [row(n, label(n, today - n // 5), n // 5) for n in range(5 * (today + 1))]


def with_queue(n, age):
    return WORD if age < 20 else TYPES[n % 3]


@pytest.mark.parametrize("word", ["待确认", "Pending", "unknown", "原因不明"])
def test_a_word_that_says_nothing_never_replaces_a_confirmed_type(word):
    records = merged([row(0, "clock")], [row(0, word)]).records
    assert records.select("fault_type", "_export").rows() == [("clock", "0")]


def test_unknown_can_be_an_outcome_and_can_be_improved_on():
    exports = [row(0, ""), row(1, "")], [row(0, "unknown"), row(1, "unknown")], [row(1, "rust")]
    assert merged(*exports).records["fault_type"].to_list() == ["unknown", "rust"]


def test_a_label_that_crowds_the_newest_rows_and_is_replaced_counts_as_open(history, export):
    history.add([export(*dump(99, with_queue))])
    assert [notice.code for notice in history.notices()] == ["label_may_be_pending"]
    history.add([export(row(0, WORD))])
    [receipt] = history.add([export(*dump(100, with_queue)[1:])])
    assert (receipt.confirmed, receipt.corrected, receipt.open) == (5, 0, 100)
    records = history.records()
    assert (records["fault_type"].null_count(), records["fault_type"][0]) == (100, "clock")
    assert set(records["confirmed_date"].drop_nulls()) == {date(2023, 1, 1) + timedelta(100)}
    [notice] = history.notices()
    assert (notice.code, WORD in words(notice)) == ("label_is_pending", True)


def test_a_queue_that_is_worked_in_no_order_is_found_too():
    waits = [random.Random(n).expovariate(1 / 10) for n in range(600)]
    dumps = [
        dump(day, lambda n, age: WORD if age < waits[n] else TYPES[n % 3]) for day in (99, 106)
    ]
    assert merged(*dumps).pending == (WORD,)


@pytest.mark.parametrize(
    "relabelled",
    [lambda n: n > 440 and n % 14 == 0, lambda n: n > 300 and n % 5 < 2],
    ids=["a few corrections", "a scrambled dump"],
)
def test_a_new_fault_type_in_the_newest_rows_is_learned(relabelled):
    def label(n, age):
        return "arcing" if n > 400 and n % 2 == 0 else TYPES[n % 3]

    later = dump(101, lambda n, age: TYPES[(n + 1) % 3] if relabelled(n) else label(n, age))
    found = merged(dump(100, label), later)
    assert found.pending == ()
    assert about_labels(found.records, (), ()) == []


def test_names_apply_over_the_whole_history_and_keep_the_spelling(workspace, history, export):
    history.add([export(row(0, "02"), row(1, "07")), export(row(2, "Cell"), row(1, "7"))])
    before = history.records()
    assert before["fault_type"].to_list() == ["02", "07", "Cell"]
    names = {"fault_types": {"names": {"02": "battery", "cell": "battery"}}}
    after = History(workspace, Settings().changed(names)).records()
    assert after["fault_type"].to_list() == ["battery", "07", "battery"]
    assert after.drop("fault_type").equals(before.drop("fault_type"))


def fleet(seed, rename, size=3000):
    rng = random.Random(seed)
    kinds = rng.choices([*TYPES, "rust", "arcing"], [50, 20, 20, 7, 1], k=size)
    return pl.DataFrame(
        {
            "fault_type": [rename(n, kind) for n, kind in enumerate(kinds)],
            "maker": [kind if rng.random() < 0.5 else "any" for kind in kinds],
            "fault_date": [date(2020, 1, 1) + timedelta(n // 5) for n in range(size)],
        }
    ).with_columns(confirmed_date=pl.lit(None, pl.Date))


@pytest.mark.parametrize("start", [1000, 2850])
def test_a_type_that_stops_as_another_starts_gets_the_line_to_add(start):
    new = {"battery": 'cell "2"', "display": "屏幕"}
    records = fleet(0, lambda n, kind: new.get(kind, kind) if n >= start else kind)
    lines = [notice.arguments["line"] for notice in about_labels(records, (), ["maker"])]
    assert tomllib.loads("\n".join(lines)) == new


@pytest.mark.parametrize("seed", range(3))
def test_no_rename_is_suggested_for_types_that_come_and_go_at_different_times(seed):
    def change(n, kind):
        gone, come = kind == "battery" and n > 1500, kind == "clock" and n > 2500 and n % 2
        return "rust" if gone else "flood" if come else kind

    assert likely_renames(fleet(seed, change), ["maker"]) == []
