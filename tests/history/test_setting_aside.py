import subprocess
import sys

import pytest

from meterdx.errors import InputError
from meterdx.history import standing
from meterdx.wording import notice

DOUBT = notice("doubt", share=0.4)


def row(asset, kind="clock"):
    return f"{asset},m,b,,2023-01-01,{kind}"


def labels(records):
    return records.select("asset_number", "fault_type", "_export").rows()


@pytest.fixture
def ids(history, export):
    history.add([export(row(1), row(2), row(3, ""))])
    history.add([export(row(1), row(2, "rust"), row(3, "rust"), row(4, "rust"), row(5, ""))])
    history.add([export(row(4, "battery"), "1,n,b,,2023-01-01,clock")])
    return [held.id for held in history.exports()]


def test_a_record_names_the_export_that_gave_its_fault_type(history, ids):
    assert history.records()["_export"].to_list() == [ids[0], ids[1], ids[1], ids[2], None]


def test_an_export_set_aside_gives_only_its_open_rows_until_it_is_taken_back(history, ids):
    before = history.records()
    history.set_aside([ids[1]], DOUBT)
    assert labels(history.records()) == [
        ("1", "clock", ids[0]),
        ("2", "clock", ids[0]),
        ("3", None, None),
        ("5", None, None),
        ("4", "battery", ids[2]),
    ]
    assert [held.set_aside for held in history.exports()] == [None, DOUBT, None]
    doubted = history.labelled_rows(ids[1])
    assert doubted.columns == before.columns
    assert labels(doubted) == [(asset, "rust", ids[1]) for asset in "234"]
    history.take_back([ids[1]])
    assert history.records().equals(before)
    assert [held.accepted for held in history.exports()] == [False, True, False]


def test_the_same_bytes_stay_set_aside(workspace, history, ids):
    history.set_aside([ids[1]], DOUBT)
    [receipt] = history.add([workspace.inbox / "day2.csv"])
    assert (receipt.outcome, history.exports()[1].set_aside) == ("known", DOUBT)
    assert f"meterdx accept {ids[1]}" in receipt.message


def test_a_handle_takes_exactly_its_export(history, export):
    for asset, name in enumerate(["daily.csv", "a b.csv", "once.csv", "daily.csv"], 1):
        history.add([path := export(row(asset), name=name)])
    held = history.exports()
    assert [each.handle for each in held] == [held[0].id, held[1].id, "once.csv", held[3].id]
    assert [history.find(each.handle) for each in held] == held
    with pytest.raises(InputError, match=f"(?s)Several exports.*{held[0].id}.*{held[3].id}"):
        history.forget(path)


def test_a_path_tells_namesakes_in_two_folders_apart(workspace, history, export):
    for year in (2022, 2023):
        (workspace.inbox / str(year)).mkdir()
        history.add([export(row(year), name=f"{year}/faults.csv")])
    assert history.find(workspace.inbox / "2022" / "faults.csv") == history.exports()[0]


def test_the_standing_needs_neither_polars_nor_the_summary(workspace, history, export, ids):
    history.set_aside([ids[1]], DOUBT)
    export("nonsense", name="bad.csv")
    history.add_inbox(workspace.inbox)
    state = standing(workspace)
    assert (state.records, state.open, state.exports) == (3, 2, 3)
    assert [held.id for held in state.set_aside] == [ids[1]]
    assert [refusal.file for refusal in state.refused] == ["bad.csv"]
    assert state.last_usable_export == history.exports()[2].added
    (workspace.history / "summary.json").write_text("{")
    assert standing(workspace) == state
    probe = "import sys; from meterdx.history import standing; sys.exit('polars' in sys.modules)"
    subprocess.run([sys.executable, "-c", probe], check=True)
