import tempfile
from datetime import date
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meterdx.diagnosis import workbook
from meterdx.schema import Kinds
from meterdx.settings import Settings

UNITS = ["North & East", "north & east ", "城南/供电所", None]
TABLE = pl.DataFrame(
    {
        "asset_number": ["007", "=1+1", "http://a.example", "4" * 22],
        "diagnosis": ["battery", "clock", "battery", "sound"],
        "diagnosis_probability": [0.7, 0.5, 0.6, 0.8],
        "most_probable": ["battery", "clock", "battery", "sound"],
        "candidates": ["battery", "clock | battery", "battery | clock", "sound"],
        "reasons": ["batch: 00588"] * 4,
        "note": pl.Series([None] * 4, dtype=pl.String),
        "fault_date": [date(2024, 5, day) for day in (4, 3, 2, 1)],
        "batch": ["00588"] * 4,
        "power_supply_unit": UNITS,
        "address": ["1 High St", "2 High St", "{=A1}", None],
        "p_battery": [0.7, 0.4, 0.6, 0.1],
        "p_clock": [0.2, 0.5, 0.3, 0.1],
        "p_sound": [0.1, 0.1, 0.1, 0.8],
    }
)


def written(folder, table=TABLE, language="en"):
    own = Settings().changed({"language": language, "fault_types": {"not_a_fault": ["Sound"]}})
    path, kinds = folder / "list.xlsx", Kinds(kept=("address",))
    workbook.write_workbook(table, path, settings=own, headers={"address": "住址"}, kinds=kinds)
    return openpyxl.load_workbook(path)


def test_a_program_reads_every_value_by_its_column_name(tmp_path):
    written(tmp_path)
    first = pl.read_excel(tmp_path / "list.xlsx", drop_empty_cols=False)
    second = pl.read_excel(tmp_path / "list.xlsx", sheet_name="Probabilities")
    assert second.columns == ["asset_number", "p_battery", "p_clock", "p_sound"]
    assert first.join(second, "asset_number", maintain_order="left").to_dicts() == TABLE.to_dicts()


def test_the_crews_columns_come_first_and_are_what_is_printed(tmp_path):
    sheet = written(tmp_path).active
    assert [cell.value for cell in sheet[1][:8]] == [
        *("asset_number", "diagnosis", "diagnosis_probability", "candidates"),
        *("address", "power_supply_unit", "reasons", "note"),
    ]
    assert sheet.print_area == "'Work list'!$A$1:$H$5"
    assert (sheet.print_title_rows, sheet.page_setup.orientation) == ("$1:$1", "landscape")
    assert sheet.sheet_properties.pageSetUpPr.fitToPage


def test_a_row_is_as_tall_as_its_longest_text(tmp_path):
    table = TABLE.with_columns(reasons=pl.Series(["short", "故" * 50, "a\nb\nc\nd", "x" * 9999]))
    rows = written(tmp_path, table).active.row_dimensions
    heights = [rows[line].height or 15 for line in range(2, 6)]
    assert heights == pytest.approx([15, 76, 60, 409], abs=0.5)


def test_users_text_is_neither_formula_nor_link_on_any_sheet(tmp_path):
    cells = [cell for sheet in written(tmp_path) for row in sheet.rows for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]


def test_stock_leaves_out_what_is_no_fault_and_each_unit_has_its_rows(tmp_path):
    book = written(tmp_path)
    assert [*book["Stock"].values][1:] == [("battery", 1.8), ("clock", 1.1)]
    assert ("North & East", 2, 1.1, 0.7) in book["Stock by unit"].values
    assert {sheet.title: [c.value for c in sheet["A"][1:]] for sheet in book.worksheets[4:]} == {
        "North & East": ["007", "=1+1"],
        "城南 供电所": ["http://a.example"],
        "No supply unit": ["4" * 22],
    }
    assert "North && East" in book["North & East"].oddHeader.left.text


@pytest.mark.parametrize("limit", ["MOST_UNITS", "MOST_PRINTED"])
def test_a_list_too_long_to_hand_out_is_not_split(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(workbook, limit, 2)
    assert written(tmp_path).sheetnames == ["Work list", "Probabilities", "Stock", "Stock by unit"]


def test_an_empty_list_keeps_its_headings(tmp_path):
    assert written(tmp_path, TABLE.clear()).active["A1"].value == "asset_number"


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["Stock", "'", "history", "?", "𠮷" * 40]) | st.text(), min_size=4))
def test_whatever_the_units_are_called_each_row_is_on_one_units_sheet(names):
    table = TABLE.with_columns(power_supply_unit=pl.Series([*names[:3], "other"]))
    with tempfile.TemporaryDirectory() as folder:
        sheets = written(Path(folder), table).worksheets[4:]
    assets = [cell.value for sheet in sheets for cell in sheet["A"][1:]]
    assert sorted(assets) == sorted(TABLE["asset_number"])


def test_in_chinese_our_headings_are_translated_and_the_users_own_are_the_exports(tmp_path):
    book = written(tmp_path, language="zh")
    assert book.sheetnames[:3] == ["派工清单", "各类故障概率", "备件需求"]
    assert next(book.active.values)[:5] == ("资产编号", "诊断结果", "概率", "候选类型", "住址")
    assert next(book["各类故障概率"].values) == ("资产编号", "battery", "clock", "sound")
