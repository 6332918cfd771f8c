from datetime import date, timedelta

import pytest

from meterdx.errors import InputError
from meterdx.history import preview
from meterdx.settings import Settings
from tests.history.conftest import merged

TOP = "ticket_number,asset_number,manufacturer,fault_date,fault_type"
LAB = "ticket_number,fault_type"


def faults(records):
    return [
        (ticket, day.day, kind)
        for ticket, day, kind in records.select("ticket_number", "fault_date", "fault_type").rows()
    ]


@pytest.mark.parametrize("asset", ["1", ""])
@pytest.mark.parametrize("step", [1, -1])
def test_a_record_with_another_date_is_the_same_fault(asset, step):
    exports = [["T1,1,m,2023-01-01,"], [f"t1,{asset},m,2023-01-09,clock"]][::step]
    [(_, day, kind)] = faults(merged(*exports, top=TOP).records)
    assert (day, kind) == (1, "clock")


def test_a_file_of_tickets_and_types_confirms_and_corrects(history, export):
    history.add([export("T1,1,m,2023-01-01,", "T2,2,m,2023-01-02,clock", top=TOP)])
    lab = export("T1,clock", "T2,battery", "T3,rust", top=LAB)
    [receipt] = history.add([lab], ["manufacturer"])
    assert (receipt.new, receipt.confirmed, receipt.corrected) == (0, 1, 1)
    assert "1 rows wait" in receipt.message
    assert faults(history.records()) == [("T1", 1, "clock"), ("T2", 2, "battery")]
    assert history.rejected()["_line"].to_list() == [4]

    [receipt] = history.add([export("T3,3,n,2023-01-03,", top=TOP)])
    assert (receipt.new, receipt.confirmed, receipt.corrected) == (1, 0, 0)
    assert history.records().select("manufacturer", "fault_type").row(2) == ("n", "rust")
    assert history.rejected().is_empty()


def test_a_laboratorys_file_waits_for_its_tickets(workspace, history, export):
    lab = export("T1,clock", name="lab.csv", top=LAB)
    [receipt] = history.add_inbox(workspace.inbox)
    assert (receipt.outcome, "1 of its 1 tickets are new" in receipt.message) == ("refused", True)
    tickets = export("T1,1,m,2023-01-01,", top=TOP, at=100)
    assert preview([lab, tickets], Settings()).counts["open"] == 0
    assert {receipt.outcome for receipt in history.add_inbox(workspace.inbox)} == {"added"}
    assert faults(history.records()) == [("T1", 1, "clock")]
    assert preview([lab], Settings(), workspace).counts["accepted"] == 1


def test_an_ordinary_export_that_lost_a_column_is_still_refused(history, export):
    history.add([export("T1,1,m,2023-01-01,", "T2,2,m,2023-01-01,", top=TOP)])
    rows = "T1,2023-01-01,clock", "T2,2023-01-01,", "T3,2023-01-02,"
    with pytest.raises(InputError, match="no column for manufacturer"):
        history.add([export(*rows, top="ticket,fault_date,fault_type")], ["manufacturer"])


@pytest.mark.parametrize(
    "exports",
    [
        [["T1,1,m,2023-01-01,clock"], ["T2,1,m,2023-01-01,rust"]],
        [["T1,1,m,2023-01-01,clock"], ["T1,2,m,2023-01-01,rust"]],
        [["T1,,m,2023-01-01,clock", "T1,,m,2023-01-01,"]],
        [["TBD,1,m,2023-01-01,clock"], ["TBD,1,m,2023-01-05,rust"]],
        [[f"{n},,{maker},2023-01-0{day},clock" for n in "123"] for day, maker in ("1m", "2n")],
    ],
    ids=["two tickets", "two meters", "a work order", "no number yet", "a counter in each file"],
)
def test_separate_faults_stay_apart(exports):
    assert merged(*exports, top=TOP).records.height == sum(map(len, exports))


def test_a_report_and_its_result_in_one_export_are_one_fault(export):
    rows = "T1,1,m,2023-01-09,clock", "T2,2,m,2023-01-02,", "T1,1,m,2023-01-01,"
    assert faults(merged(rows, top=TOP).records) == [("T1", 1, "clock"), ("T2", 2, None)]
    assert preview([export(*rows, top=TOP)], Settings()).counts["duplicate"] == 1


def test_a_dump_that_renumbers_its_tickets_is_not_counted_again():
    dumps = ([f"{mark}{n},{n},m,2023-01-0{n},clock" for n in range(1, 7)] for mark in "AB")
    assert merged(*dumps, top=TOP).records["ticket_number"].to_list() == [f"B{n}" for n in "123456"]


def confirmed_days(*exports, **options):
    dates = merged(*exports, **options).records["confirmed_date"]
    return [day and (day - date(2023, 1, 1)).days + 1 for day in dates]


def row(asset, day, kind=""):
    return f"{asset},m,b,,{date(2023, 1, 1) + timedelta(day - 1)},{kind}"


def test_a_label_is_dated_by_the_newest_fault_when_it_first_came():
    first = [row(1, 1, "clock"), row(2, 1), row(3, 2)]
    second = [row(2, 1, "rust"), row(4, 3, "rust"), row(5, 4), row(6, 400)]
    third = [row(2, 1, "clock"), row(3, 2, "rust"), row(7, 6)]
    assert confirmed_days(first, second, third) == [None, 4, 6, 4, None, None, None]


@pytest.mark.parametrize("day", [-300, 300], ids=["an archive", "the next year"])
def test_a_bulk_export_dates_nothing(day):
    bulk = [row(2, day, "rust"), row(3, day + 1, "rust")]
    assert confirmed_days([row(1, 1, "clock")], bulk) == [None] * 3


def test_the_exports_own_date_of_confirmation_wins():
    first = ["1,2023-01-01,clock,2023-01-03", "2,2023-01-01,,2023-01-02", "3,2023-01-01,,"]
    second = ["2,2023-01-01,rust,2023-01-05", "3,2023-01-01,rust,", "4,2023-01-09,,"]
    top = "asset_number,fault_date,fault_type,confirmed_date"
    assert confirmed_days(first, top=top) == [3, None, None]
    assert confirmed_days(first, second, top=top) == [3, 5, 9, None]


@pytest.mark.parametrize("together", [False, True])
def test_a_text_stays_as_it_was_while_the_fault_was_open(together):
    reports = ["T1,1,2023-01-01,dark,", "T2,2,2023-01-01,,", "T3,3,2023-01-01,slow,"]
    results = [
        f"T{n},{n},2023-01-01,{text},rust" for n, text in enumerate(["a", "b", "slow", "c"], 1)
    ]
    exports = [reports + results] if together else [reports, results, results]
    top = "ticket,asset_number,fault_date,symptom,fault_type"
    found = merged(*exports, top=top, columns={"text": ["symptom"]})
    texts = found.records.select("symptom", "_rewritten:symptom").rows()
    assert texts == [("dark", True), (None, True), ("slow", False), ("c", None)]
    assert [step.counts["corrected"] for step in found.steps] == [0] * len(exports)
