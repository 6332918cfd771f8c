"""Ticket numbers, dates of confirmation, free text and kept columns."""

from datetime import date

import pytest

from meterdx.errors import InputError
from meterdx.exports import kinds_of
from meterdx.schema import Kinds
from meterdx.settings import Columns
from tests.exports.samples import read

TOP = "工单号,fault_date,确认日期,fault_type\n"


def test_tickets_and_confirmations_are_columns_only_where_an_export_has_them(tmp_path):
    rows = read(tmp_path, TOP + "007,2024-03-01,2024/3/9,a\n008,2024-03-01,,\n").rows
    assert rows["ticket_number"].to_list() == ["007", "008"]
    assert rows["confirmed_date"].to_list() == [date(2024, 3, 9), None]
    rows = read(tmp_path, "fault_date,fault_type\n2024-03-01,a\n").rows
    assert not {"ticket_number", "confirmed_date"} & set(rows.columns)


@pytest.mark.parametrize("cell", ["soon", "2020-01-01", "2999-01-01", "03/04/2024"])
def test_a_bad_date_of_confirmation_costs_no_row(tmp_path, cell):
    export = read(tmp_path, TOP + f"1,2024-03-01,{cell},a\n" * 5)
    assert export.counts["accepted"] == 5
    assert export.rows["confirmed_date"].count() == 0
    assert "确认日期" in export.notes[0]


def test_rival_ticket_columns_are_ignored(tmp_path):
    export = read(tmp_path, "ticket,ticket,fault_date,fault_type\n1,2,2024-03-01,a\n")
    assert export.ignored == ["ticket"]


def test_text_and_kept_columns_stay_as_written(tmp_path):
    story = "Ｅ-04， 屏幕黑\n" * 9000 + "end"
    content = [
        ["fault_date", "fault_type", "symptom", "address", "manufacturer"],
        ["2024-03-01", "a", f" {story} ", "007", "N/A"],
        ["2024-03-01", "a", "NULL", "7 ", "x"],
    ]
    columns = {"text": ["symptom"], "keep": ["address", "manufacturer", "asset_number"]}
    rows = read(tmp_path, content, {"columns": columns}).rows
    assert rows["symptom"].to_list() == [story, None]
    assert rows["address"].to_list() == ["007", "7 "]
    kinds = kinds_of(rows.columns, Columns(**columns))
    assert kinds == Kinds(text=("symptom",), kept=("manufacturer", "address"))


def test_the_fault_type_cannot_be_read_as_text(tmp_path):
    with pytest.raises(InputError, match="it is the answer"):
        read(tmp_path, TOP, {"columns": {"text": ["故障类型"]}})
