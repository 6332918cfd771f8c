"""Workbooks and Parquet, whose cells are not always what they hold."""

import io
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt

from meterdx.errors import InputError
from meterdx.exports import xlsx
from tests.exports.samples import as_xlsx, read, workbook

TOP = ["asset_number", "fault_date", "fault_type", "size"]
DAY = "2024-04-17"


def in_xlsx(rows, merges=()):
    """The table starts at B2. A cell may be a value and its number format."""

    def fill(book, sheet):
        for top, bottom, at in merges:
            sheet.merge_range(top + 1, at + 1, bottom + 1, at + 1, None)
        for line, at, value, style in cells_of(rows):
            sheet.write(line, at, value, book.add_format({"num_format": style}))

    return workbook(fill)


def in_xls(rows, merges=()):
    book, out = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("S", cell_overwrite_ok=True)
    for top, bottom, at in merges:
        sheet.merge(top + 1, bottom + 1, at + 1, at + 1)
    for line, at, value, style in cells_of(rows):
        sheet.write(line, at, value, xlwt.easyxf(num_format_str=style))
    book.save(out)
    return out.getvalue()


def cells_of(rows):
    for line, row in enumerate([TOP, *rows], 1):
        for at, cell in enumerate(row, 1):
            if cell is not None:
                yield line, at, *(cell if isinstance(cell, tuple) else (cell, "General"))


@pytest.fixture(params=[in_xlsx, in_xls])
def form(request, monkeypatch):
    monkeypatch.setattr(xlsx, "BLOCK_BYTES", 1000)
    return request.param


def test_long_numbers_get_no_invented_digits_and_identify_no_meter(tmp_path, form):
    export = read(tmp_path, form([[4.13000100000012e21, DAY, "a"]] * 2 + [[10**14 + 1, DAY, "a"]]))
    assert export.rows["asset_number"].to_list() == ["4.13000100000012E+21"] * 2 + [str(10**14 + 1)]
    assert export.counts["accepted"] == 3


def test_sixteen_digits_that_a_program_wrote_are_kept(tmp_path):
    assets = [4130001000000123, 4130001000000120]
    export = read(tmp_path, as_xlsx([TOP, *([asset, DAY, "a"] for asset in assets)]))
    assert export.rows["asset_number"].to_list() == list(map(str, assets))


def test_numbers_have_the_zeros_that_excel_shows(tmp_path, form):
    labels = [(1.1, "0.0"), (1.1, "0.00_ "), (2, "00"), (1.256, "0.00")]
    rows = read(tmp_path, form([[(7, "0000"), DAY, label] for label in labels])).rows
    assert rows["fault_type"].to_list() == ["1.1", "1.10", "02", "1.256"]
    assert rows["asset_number"][0] == "0007"


def test_a_numeric_cell_has_a_decimal_point_whatever_the_setting(tmp_path, form):
    changes = {"columns": {"numeric": ["size"]}, "reading": {"decimal": "comma"}}
    assert read(tmp_path, form([[1, DAY, "a", 1.234]]), changes).rows["size"][0] == 1.234


def test_a_merged_cell_speaks_for_each_of_its_rows(tmp_path, form):
    rows = [[1, DAY, "a"], [2], [3, None, "b"], [4, DAY]]
    export = read(tmp_path, form(rows, merges=[(1, 3, 1), (1, 2, 2)]))
    assert export.rows["fault_type"].to_list() == ["a", "a", "b", None]
    assert export.counts["rejected"] == 0


def test_a_record_that_spans_two_rows_is_not_doubled(tmp_path, form):
    rows = [[1, DAY, "a", 5], [None, None, None, 6], [2, DAY, "b"]]
    export = read(tmp_path, form(rows, merges=[(1, 2, at) for at in range(3)]))
    assert export.counts["accepted"] == 2


def test_an_error_value_is_blank(tmp_path):
    errors = ["#SPILL!", "#DIV/0!", "#NAME?", "#N/A"]
    rows = [TOP, *([at, DAY, error, 1] for at, error in enumerate(errors))]

    def fill(_, sheet):
        for line, row in enumerate(rows):
            sheet.write_row(line, 0, row)
            if line:
                sheet.write_formula(line, 2, "=A1", None, "#REF!")

    with (
        zipfile.ZipFile(io.BytesIO(workbook(fill))) as book,
        zipfile.ZipFile(out := io.BytesIO(), "w") as copy,
    ):
        for name in book.namelist():
            copy.writestr(name, book.read(name).replace(b"#REF!", b"#SPILL!"))
    for content in (rows, out.getvalue()):
        assert read(tmp_path, content).counts["open"] == 4


@pytest.mark.parametrize("form", [lambda rows: as_xlsx([TOP, *rows]), in_xlsx])
def test_formulas_without_results_matter_only_in_a_column_in_use(tmp_path, form):
    with pytest.raises(InputError, match="column 'fault_type' has formulas"):
        read(tmp_path, form([[1, DAY, "=D2", "a"]]))
    assert read(tmp_path, form([[1, DAY, "a", "=A2"]])).counts["accepted"] == 1


def parquet(options=None, **columns):
    out = io.BytesIO()
    table = pa.table({"fault_date": [DAY], "fault_type": ["a"]} | columns)
    pq.write_table(table, out, **options or {})
    return out.getvalue()


@pytest.mark.parametrize("kind", [pa.decimal128(38, 10), pa.decimal256(50, 10)])
def test_a_decimal_asset_number(tmp_path, kind):
    content = parquet(asset_number=pa.array([Decimal(4130001000000123450)], kind))
    assert read(tmp_path, content).rows["asset_number"][0] == "4130001000000123450"


def test_bytes_need_their_encoding_and_lists_are_joined(tmp_path):
    content = parquet(fault_type=["电池".encode("gbk")], alarms=[["E1", "E7"]], place=[{"x": "a"}])
    with pytest.raises(InputError, match=r"'fault_type' holds bytes.*reading\.encoding"):
        read(tmp_path, content)
    changes = {"reading": {"encoding": "gbk"}, "columns": {"text": ["alarms"]}}
    rows = read(tmp_path, content, changes).rows
    assert rows.select("fault_type", "alarms").row(0) == ("电池", "E1, E7")


def test_timestamps_keep_their_day(tmp_path):
    def moment(hour, zone):
        return pa.array([datetime(2024, 4, 16, hour, tzinfo=UTC)], pa.timestamp("ms", zone))

    content = parquet(fault_date=moment(20, "+05:30"))
    assert read(tmp_path, content).rows["fault_date"][0] == date(2024, 4, 17)
    old = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    export = read(tmp_path, parquet(old, operation_date=[datetime(9999, 12, 31)]))
    assert export.rows.select("operation_date", "_status").row(0) == (None, "accepted")
    content = parquet(fault_date=moment(16, "UTC"))
    with pytest.raises(InputError, match=r"reading\.time_zone"):
        read(tmp_path, content)
    export = read(tmp_path, content, {"reading": {"time_zone": "Asia/Shanghai"}})
    assert export.rows["fault_date"][0] == date(2024, 4, 17)
