"""Files that cannot be used when they come, that stall, or that come before their time."""

import json
import os
from datetime import date

import pytest

from meterdx.errors import InputError
from meterdx.exports import dates
from meterdx.history import History, preview, standing
from meterdx.settings import Settings
from tests.exports.samples import TOP
from tests.history.conftest import LONG_AGO

DAY_FIRST = Settings().changed({"reading": {"date_order": "day-first"}})


def row(asset, day="2023-04-03", kind="clock"):
    return f"{asset},m,b,,{day},{kind}"


def column(history, name="fault_type"):
    return history.records()[name].to_list()


def test_an_earlier_export_settles_a_later_one_for_good(workspace, history, export):
    first, second = export(row(1, "25/03/2023")), export(row(2, "03/04/2023"))
    history.add([first])
    assert preview([second], Settings(), workspace).counts["accepted"] == 1
    history.add([second])
    assert [list(each.date_orders.values()) for each in history.conventions()].count(["day-first"])
    history.forget(first)
    assert column(history, "fault_date") == [date(2023, 4, 3)]


def test_files_named_together_settle_one_another_and_keep_their_order(history, export):
    paths = [
        export(row(1, "03/04/2023")),
        export(row(1, "03/04/2023", "rust"), row(2, "13/04/2023")),
    ]
    assert preview(paths, Settings()).counts["accepted"] == 2
    assert [receipt.outcome for receipt in history.add(paths)] == ["added", "added"]
    assert column(history) == ["rust", "clock"]


def test_no_edition_of_a_rewritten_file_is_lost(workspace, history, export):
    for day in (11, 12):
        export(row(day, f"{day - 1}/12/2023"), name="daily.csv", at=day)
        assert [receipt.outcome for receipt in history.add_inbox(workspace.inbox)] == ["refused"]
    assert [refusal.file for refusal in standing(workspace).refused] == ["daily.csv"]
    export(row(13, "13/12/2023"), name="daily.csv", at=13)
    assert [receipt.outcome for receipt in history.add_inbox(workspace.inbox)] == ["added"] * 3
    assert column(history, "asset_number") == ["11", "12", "13"]
    assert standing(workspace).refused == []
    assert not any((workspace.history / "refused").iterdir())


@pytest.mark.parametrize("way", ["inbox", "named", "format 1"])
def test_a_file_that_is_accepted_late_undoes_no_later_correction(workspace, history, export, way):
    late, correction = export(row(1, "03/04/2023")), export(row(1, kind="rust"), at=10)
    later = History(workspace, DAY_FIRST)
    if way == "named":
        with pytest.raises(InputError, match="either way round"):
            history.add([late])
        history.add([correction])
        later.add([late])
    else:
        history.add_inbox(workspace.inbox)
        if way == "format 1":
            (workspace.history / "refused.json").unlink()
        later.add_inbox(workspace.inbox)
    assert column(later) == ["rust"]
    assert [held.name for held in later.exports()] == ["day1.csv", "day2.csv"]


def test_a_refusal_stands_from_its_first_edition_until_the_file_goes(workspace, history, export):
    export("nonsense", name="daily.csv")
    history.add_inbox(workspace.inbox)
    listed = workspace.history / "refused.json"
    listed.write_text(json.dumps([json.loads(listed.read_text())[0] | {"since": "2020"}]))
    path = export("more nonsense", name="daily.csv")
    history.add_inbox(workspace.inbox)
    assert [refusal.since for refusal in standing(workspace).refused] == ["2020"]
    path.unlink()
    history.add_inbox(workspace.inbox)
    assert standing(workspace).refused == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_completed_upload_supersedes_the_one_that_stalled(workspace, history, encoding):
    whole = "asset_number,fault_type,fault_date\n1,clock,2025-12-20\n2,rust,2025-12-21\n"
    path = workspace.inbox / "faults.csv"
    for text in (whole[:-2], whole):
        path.write_bytes(text.encode(encoding))
        os.utime(path, (LONG_AGO, LONG_AGO))
        history.add_inbox(workspace.inbox)
    assert column(history, "fault_date") == [date(2025, 12, 20), date(2025, 12, 21)]
    history.forget(path)
    assert history.records().is_empty()


def test_a_file_that_is_appended_to_says_nothing_twice(history, export):
    history.add([export(row(1), name="log.csv"), export(row(1, kind="rust"))])
    history.add([export(row(1), row(2, "2023-04-04"), name="log.csv")])
    assert column(history) == ["rust", "clock"]


def test_rows_from_the_future_come_back_in_their_time(workspace, history, export, monkeypatch):
    class SlowClock(dates.datetime):
        @classmethod
        def now(cls, zone):
            return cls(2023, 4, 3, tzinfo=zone)

    export(row(1), row(2), row(3, "2023-04-05"))
    export(row(4, "2023-04-06"), top=TOP)
    with monkeypatch.context() as patch:
        patch.setattr(dates, "datetime", SlowClock)
        history.add_inbox(workspace.inbox)
        assert column(history, "asset_number") == ["1", "2"]
    history.add_inbox(workspace.inbox)
    assert column(history, "asset_number") == ["1", "2", "3", "4"]
    assert history.rejected().is_empty()
