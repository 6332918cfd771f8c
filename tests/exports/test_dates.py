from datetime import date

import pytest

from meterdx.errors import InputError
from tests.exports.samples import read

APRIL_7 = [
    "2023-4-7",
    "2023/04/07",
    "2023.4.7",
    "20230407",
    "20230407.0",
    "２０２３－０４－０７",
    "2023年4月7日",
    "23年4月7日",
    "7 April 2023",
    "Friday, April 7th, 2023",
    "07-APR-23",
    "07APR2023",
    "07-4月 -23",
    "45023",
    "2023-04-07+08:00",
]
APRIL_7_AT_1419 = [
    "2023-4-7 下午 02:19:48",
    "2023-4-7 下午 2:19:0",
    "2023-04-07 14:19",
    "2023-04-07T14:19:48.123+08:00",
    "2023年4月7日14时19分",
    "Apr  7 2023  2:19PM",
    "Fri Apr 07 14:19:48 CST 2023",
    "07-APR-23 02.19.48.000000 PM",
    "07APR2023:14:19:48",
    "20230407141948",
    "45023.5970",
    "1680877188",
]


def dates(folder, faults, services=None, order=None):
    services = services or [""] * len(faults)
    rows = [["fault_date", "operation_date"], *zip(faults, services, strict=True)]
    return read(folder, rows, {"reading": {"date_order": order}}, diagnosing=True)


def test_spellings_mixed_in_one_column(tmp_path):
    spellings = APRIL_7 + APRIL_7_AT_1419
    export = dates(tmp_path, spellings)
    found = dict(zip(spellings, export.rows["fault_date"], strict=True))
    assert found == dict.fromkeys(spellings, date(2023, 4, 7))
    assert export.minutes.tail(len(APRIL_7_AT_1419)).unique().to_list() == [14 * 60 + 19]


def test_times_after_a_numeric_date(tmp_path):
    export = dates(tmp_path, ["4/27/2023 2:19 PM", "4/7/2023 12:05 AM", "4/8/2023"])
    assert export.rows["fault_date"].dt.day().to_list() == [27, 7, 8]
    assert export.minutes.to_list() == [859, 5, None]


@pytest.mark.parametrize(
    "cell", ["2023-02-30", "2023", "soon", "12", "2023-04-07 x", "2023-4", "٢٠٢٣-٠١-٠١ ١٠:٣٠"]
)
def test_what_is_not_a_day_is_not_read_as_one(tmp_path, cell):
    rows = dates(tmp_path, [cell, "2023-01-01 10:00"]).rows
    assert rows["_reason"].to_list() == ["the fault date is unreadable", None]


@pytest.mark.parametrize("gap", "/.-")
def test_either_way_round_is_refused_until_the_order_is_set(tmp_path, gap):
    cells = [cell.replace("/", gap) for cell in ("03/04/2023", "05/05/2023")]
    with pytest.raises(InputError, match=rf"'fault_date'.*{cells[0]}.*reading\.date_order"):
        dates(tmp_path, cells)
    assert dates(tmp_path, cells, order="day-first").rows["fault_date"][0] == date(2023, 4, 3)
    assert dates(tmp_path, cells, order="month-first").rows["fault_date"][0] == date(2023, 3, 4)


def test_the_other_column_settles_the_order(tmp_path):
    assert dates(tmp_path, ["03/04/2023"], ["28/01/2015"]).rows["fault_date"][0].month == 4
    assert dates(tmp_path, ["04/28/2023"], ["02/01/2015"]).rows["operation_date"][0].month == 2


def test_a_short_year_may_be_at_either_end(tmp_path):
    with pytest.raises(InputError, match="year-first"):
        dates(tmp_path, ["23-04-07"])
    assert dates(tmp_path, ["23-04-07"], order="year-first").rows["fault_date"][0].year == 2023
    rows = dates(tmp_path, ["4/27/23"], ["5/6/98"]).rows
    assert rows.select("fault_date", "operation_date").row(0) == (
        date(2023, 4, 27),
        date(1998, 5, 6),
    )


def test_one_slip_is_a_bad_row_but_two_orders_are_a_bad_file(tmp_path):
    day_first = [f"{day}/01/2023" for day in range(13, 29)]
    assert dates(tmp_path, [*day_first, "01/30/2023"]).counts["rejected"] == 1
    with pytest.raises(InputError, match="mixes day-first"):
        dates(tmp_path, [*day_first[:2], "01/30/2023"])


def test_a_file_that_contradicts_the_setting(tmp_path):
    plain = ["01/02/2023", "01/20/2023", "01/21/2023", "01/22/2023"]
    assert dates(tmp_path, plain, order="day-first").rows["fault_date"][0] == date(2023, 1, 2)
    with pytest.raises(InputError, match="01/20/2023"):
        dates(tmp_path, plain[:2], order="day-first")


def test_a_column_half_converted_by_a_spreadsheet_is_refused(tmp_path):
    cells = [f"2023-{day:02}-01" if day <= 12 else f"{day}/01/2023" for day in range(1, 29)]
    with pytest.raises(InputError, match="swapped"):
        dates(tmp_path, cells)


def test_rough_and_stand_in_service_dates(tmp_path):
    services = ["2015", "2015-06", "1 Jan 1900", "0000-00-00", "9999-12-31 00:00:00", "old"]
    export = dates(tmp_path, ["2023-01-01"] * 6, services)
    assert (
        export.rows["operation_date"].to_list() == [date(2015, 1, 1), date(2015, 6, 1)] + [None] * 4
    )
    assert export.counts["rejected"] == 0
    assert "the one on line 7" in export.notes[0]


def test_a_service_month_and_year_in_any_order(tmp_path):
    cells = ["Mar-18", "March 2018", "03/2018", "201803", "2018-Mar", "????", "??/??/????"]
    rows = [
        ["operation_date", "fault_date", "fault_type"],
        *([c, "2024-01-01", "a"] for c in cells),
    ]
    export = read(tmp_path, rows)
    assert export.rows["operation_date"].to_list() == [date(2018, 3, 1)] * 5 + [None] * 2
    assert export.notes == []


def test_a_named_month_between_two_short_numbers(tmp_path):
    rows = [["fault_date", "fault_type"], *([f"24-Apr-{n}", "a"] for n in (17, 18, 19))]
    with pytest.raises(InputError, match="seem to start with the year"):
        read(tmp_path, rows)
    for order, day in (("year-first", date(2024, 4, 17)), ("day-first", date(2017, 4, 24))):
        assert read(tmp_path, rows, {"reading": {"date_order": order}}).rows["fault_date"][0] == day
