import gzip
import io
import random

import openpyxl
import pytest

from meterdx.errors import InputError
from meterdx.exports import limits
from tests.exports.samples import (
    HEADER,
    TOP,
    as_gzip,
    as_parquet,
    as_text,
    as_xls,
    as_xlsx,
    read,
    records,
    workbook,
)

ROWS = [HEADER, *records()]
REFUSED = {
    "empty": (b"", "empty"),
    "white space": (b"\xef\xbb\xbf \r\n", "empty"),
    "header alone": (TOP, "no rows"),
    "noise": (random.Random(0).randbytes(3000), "binary"),
    "zeros": (bytes(3000), "binary"),
    "prose": ("Dear team,\nthe export follows.\n", "no column for fault_date"),
    "web page": ("<html><table><tr><td>fault_date", "HTML"),
    "web archive": ("MIME-Version: 1.0\r\n\r\n<html>", "HTML"),
    "no header": (ROWS[1:], "no column for fault_date"),
    "no fault type": ([row[:5] for row in ROWS], "no column for fault_type"),
    "verified date": ("DETECT_DATE,FAULT_TYPE\n2023-01-01,4\n", "no column for fault_date"),
    "rival columns": ("fault_date,fault_type,Fault Type\n2023-01-01,a,b\n", "could each be"),
    "mostly rejected": (
        f"{TOP}\n1,1,b,,x,a\n2,1,b,,y,a\n3,1,b,,2023-01-01,a",
        "2 of its 3.*line 2",
    ),
    "no service date read": (TOP + "\n1,1,b,long ago,2023-01-01,a" * 3, "cannot be read as dates"),
    "cut gzip": (as_gzip(ROWS)[:-20], "gzip"),
    "cut xlsx": (as_xlsx(ROWS)[:-200], "workbook"),
    "cut xls": (as_xls(ROWS)[:900], "workbook"),
    "empty xlsx": (as_xlsx([]), "empty"),
    "cut parquet": (as_parquet(ROWS)[:-20], "Parquet"),
    "long cell": ([*ROWS, [*ROWS[1][:5], "x" * 40_000]], "line 14 has a cell of more"),
    "long line": (f"{TOP}\n" + "," * 3_000_000, "a line of more"),
    "wide": ([[*row, *range(600)] for row in ROWS], "more than 500 columns"),
    "free text": ([HEADER, *([*ROWS[1][:5], f"t{n}"] for n in range(1001))], "fault types"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused_whole_with_the_cause(tmp_path, case):
    content, cause = REFUSED[case]
    with pytest.raises(InputError, match=rf"export\[1\]\.csv.*{cause}"):
        read(tmp_path, content)


@pytest.mark.parametrize("form", [as_text, as_xlsx, as_parquet])
@pytest.mark.parametrize(("limit", "cause"), [("MAX_ROWS", "11 rows"), ("MAX_CELLS", "11 cells")])
def test_too_many_rows_or_cells(tmp_path, monkeypatch, form, limit, cause):
    monkeypatch.setattr(limits, limit, 11)
    with pytest.raises(InputError, match=cause):
        read(tmp_path, form(ROWS))


def test_size_is_judged_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 20_000)
    rows = [HEADER, *[ROWS[1]] * 500]
    for content in (gzip.compress(as_text(rows).encode()), as_xlsx(rows)):
        assert len(content) < 20_000
        with pytest.raises(InputError, match="holds more than"):
            read(tmp_path, content)


@pytest.mark.parametrize("top", [[], [["fault_date", "fault_type", "address"]]])
def test_a_refusal_quotes_nobodys_address(tmp_path, top):
    with pytest.raises(InputError) as refusal:
        read(tmp_path, [*top, ["7 Elm Road", "a", "2024-01-01"]])
    assert "Elm" not in str(refusal.value)


def as_shared_xlsx(rows):
    return workbook(lambda _, sheet: [sheet.write_row(at, 0, row) for at, row in enumerate(rows)])


@pytest.mark.parametrize("form", [as_parquet, as_shared_xlsx, as_xls])
def test_text_that_is_stored_once_counts_each_time_it_is_used(tmp_path, monkeypatch, form):
    monkeypatch.setattr(limits, "MAX_BYTES", 200_000)
    content = form([["fault_date", "fault_type", "note"], *[["2024-01-01", "a", "x" * 9000]] * 50])
    assert len(content) < 20_000
    with pytest.raises(InputError, match="holds more than"):
        read(tmp_path, content)


def test_a_far_cell_is_refused_but_far_formatting_is_not(tmp_path):
    def saved(book):
        out = io.BytesIO()
        book.save(out)
        return out.getvalue()

    book = openpyxl.load_workbook(io.BytesIO(as_xlsx(ROWS)))
    book.active["KZ900000"].number_format = "0.00"
    assert read(tmp_path, saved(book)).counts["accepted"] == 12
    book.active["KZ900000"] = "stray"
    with pytest.raises(InputError, match="spans more than"):
        read(tmp_path, saved(book))
