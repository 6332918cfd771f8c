import csv
from datetime import date

import openpyxl
import polars as pl
import pytest

from meterdx.errors import InputError
from meterdx.exports import read_export, sheets, write_table
from meterdx.settings import Settings
from tests.exports.samples import HEADER, records, values

AWKWARD = ["=1+1", "+A1", "-B2", "@x", "'quoted", '="7"x', "http://a.example", "-5", 'a "b", c']


def table():
    rows = records(len(AWKWARD))
    for row, batch in zip(rows, AWKWARD, strict=True):
        row[2] = batch
    return pl.DataFrame(rows, schema=HEADER, orient="row")


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_what_is_written_reads_back_the_same(tmp_path, ending):
    write_table(table(), tmp_path / f"out.{ending}")
    assert values(read_export(tmp_path / f"out.{ending}", Settings()).rows) == values(table())
    assert len(list(tmp_path.iterdir())) == 1


def test_csv_holds_no_formula(tmp_path):
    write_table(table().rename({"batch": "=batch"}), tmp_path / "out.csv")
    text = (tmp_path / "out.csv").read_text(encoding="utf-8")
    assert text.startswith("\ufeff")
    cells = [cell for row in csv.reader(text.splitlines()) for cell in row]
    assert [cell for cell in cells if cell[0] in "=+-@"] == ["-5"]


def test_xlsx_keeps_text_as_text(tmp_path):
    shares = pl.Series("p_clock", [0.25, float("nan")] + [None] * 7)
    write_table(table().with_columns(shares), tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert sheet.freeze_panes == "A2"
    assert sheet["A2"].value == table()["asset_number"][0]
    assert [(cell.value, cell.data_type) for cell in sheet["C"][1:]] == [(t, "s") for t in AWKWARD]
    assert sheet["E2"].value.date() == date(2023, 1, 29)
    assert (sheet["G2"].value, sheet["G3"].value) == (0.25, None)


def test_refusals_leave_the_old_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "EXCEL_ROWS", 5)
    for name, cause in (("out.xlsx", "Excel holds 5 rows"), ("out.json", "must end in")):
        (tmp_path / name).write_text("old")
        with pytest.raises(InputError, match=cause):
            write_table(table(), tmp_path / name)
        assert (tmp_path / name).read_text() == "old"
