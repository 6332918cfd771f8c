import json
from dataclasses import asdict

import pytest

from meterdx.history import History, inbox
from meterdx.settings import Settings
from tests.history.conftest import OPEN_FOR_WRITING


def row(asset, kind="clock"):
    return f"{asset},m,b,,2023-01-01,{kind}"


@pytest.fixture
def take(workspace, history):
    return lambda: [(each.file, each.outcome) for each in history.add_inbox(workspace.inbox)]


def test_a_bad_file_is_reported_and_the_rest_go_on(workspace, history, export, take):
    files = [export(row(1)), export("nonsense"), export(row(2)), export(row(3), name="~$day.xlsx")]
    before = [(path.read_bytes(), path.stat().st_mtime_ns) for path in files]
    receipts = history.add_inbox(workspace.inbox)
    assert [each.outcome for each in receipts] == ["added", "refused", "added"]
    assert "day2.csv" in json.dumps(asdict(receipts[1])["message"])
    assert take() == [("day2.csv", "still-refused")]
    assert [(path.read_bytes(), path.stat().st_mtime_ns) for path in files] == before
    export(row(4), name="day2.csv")
    assert take() == [("day2.csv", "added")]


def test_a_refused_file_is_tried_again_under_new_settings(workspace, export, take):
    export("1,m,b,,03/04/2023,clock")
    assert take() == [("day1.csv", "refused")]
    later = History(workspace, Settings().changed({"reading": {"date_order": "day-first"}}))
    assert later.add_inbox(workspace.inbox)[0].outcome == "added"


def test_taken_files_are_not_opened_again(export, take, monkeypatch):
    export(row(1))
    take()
    monkeypatch.setattr(inbox, "read_bytes", lambda path: pytest.fail(f"{path} was read"))
    assert take() == []


def test_files_are_known_by_content_and_not_by_name(history, export, take):
    export(row(1), name="daily.csv")
    take()
    export(row(1), name="copy.csv")
    export(row(2), name="daily.csv", at=100)
    assert take() == [("copy.csv", "known"), ("daily.csv", "added")]
    assert history.records().height == 2


def test_the_inbox_does_not_bring_back_a_forgotten_export(history, export, take):
    path = export(row(1))
    take()
    history.forget(path)
    assert take() == []
    export(row(1))
    assert take() == [("day2.csv", "forgotten")]
    assert history.records().is_empty()


def test_order_is_by_time_and_by_name_among_files_copied_together(export, take):
    for number, (name, at) in enumerate([("a", 500), ("day10", 0), ("day9", 1)]):
        export(row(number + 1), name=f"{name}.csv", at=at)
    assert [name for name, _ in take()] == ["day9.csv", "day10.csv", "a.csv"]


def test_a_file_open_for_writing_waits(export, take, monkeypatch):
    monkeypatch.setattr(inbox, "_open_for_writing", OPEN_FOR_WRITING)
    with export(row(1)).open("a"):
        assert take() == [("day1.csv", "waiting")]
    assert take() == [("day1.csv", "added")]


def test_a_young_file_is_taken_unless_it_grows(export, take, monkeypatch):
    growing, complete = export(row(1)), export(row(2))
    growing.touch()
    complete.touch()

    def grow(seconds):
        with growing.open("a") as file:
            file.write(row(3))

    monkeypatch.setattr(inbox.time, "sleep", grow)
    assert take() == [("day1.csv", "waiting"), ("day2.csv", "added")]
