import gzip
from datetime import date

import polars as pl
import pytest

from meterdx.errors import InputError
from meterdx.register import blocks
from meterdx.register.reading import read_register
from meterdx.settings import Settings

PLAIN = """\
asset_number,manufacturer,batch,operation_date,removal_date
001,华立,B1,2020-01-15,
002,华立,B1,2020-02-20,2023-05-31
003,"Acme, Inc.",B2,2021-03-25,
"""


def read(tmp_path, content, settings=None, also=()):
    path = tmp_path / "register"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_register(path, settings or Settings(), also)


def codes(listing):
    return {note.code: note.arguments for note in listing.notes}


def test_a_register_as_people_save_it_reads_like_a_clean_one(tmp_path):
    clean = read(tmp_path, PLAIN).meters
    assert clean["removal_date"].to_list() == [None, date(2023, 5, 31), None]
    chinese = (
        "在运电能表清单\r\n资产编号;生产厂家;到货批次号;安装日期;拆除日期;设备状态\r\n"
        "001;华立;B1;15/01/2020;9999-12-31;运行\r\n002;华立 ;b1;20/02/2020;31/05/2023;报废\r\n"
        "003;Acme, Inc.;B2;25/03/2021;NULL;运行\r\n合计;3;;;;\r\n"
    )
    typed = pl.read_csv(PLAIN.encode(), schema_overrides={"asset_number": pl.String})
    typed.write_parquet(tmp_path / "typed")
    typed.write_excel(tmp_path / "book.xlsx")
    forms = [chinese.encode("gb18030"), PLAIN.encode("utf-16"), gzip.compress(PLAIN.encode())]
    for content in (*forms, *((tmp_path / n).read_bytes() for n in ("typed", "book.xlsx"))):
        assert read(tmp_path, content).meters.equals(clean)


def test_blocks_add_up_to_the_whole_with_true_line_numbers(tmp_path, monkeypatch):
    rows = [f'{n},"B{n % 3}\nnew",2020-01-{n % 28 + 1:02},' for n in range(1, 41)]
    text = "\n".join(["A title", "asset_number,batch,operation_date,removal_date", *rows, "41,B1"])
    whole = read(tmp_path, text)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 200)
    parts = read(tmp_path, text)
    assert parts.meters.equals(whole.meters)
    assert codes(parts) == codes(whole) == {"register_ragged": {"rows": 1, "line": 83}}


def test_bad_rows_are_counted_and_a_meter_is_in_one_place_at_a_time(tmp_path):
    more = "1,华立,B1,2020-01-15,\n3,Acme,B2,2024-01-01,\n4,Acme,B2,2020-01-01,2019-01-01\n"
    listing = read(tmp_path, PLAIN + more + "5,Acme,B2,2020-01-01,soon\n6,Acme,B2,,\n")
    assert {code: each["rows"] for code, each in codes(listing).items()} == {
        "register_bad_removal": 1,
        "register_removed_early": 1,
        "register_repeats": 1,
        "register_undated": 1,
    }
    moved = listing.meters.filter(_identity="3").sort("operation_date")
    assert moved["removal_date"].to_list() == [date(2024, 1, 1), None]


def test_cohorts_under_headers_that_the_settings_name(tmp_path):
    settings = Settings().changed({"columns": {"meters": "n", "batch": "only in the exports"}})
    text = 'batch,district,operation_date,n\nB1,N,2020-03,"1,200"\nB2,S,2021,15\nB3,S,2021,-2\n'
    listing = read(tmp_path, text, settings, ["district"])
    assert listing.meters.select("batch", "district", "operation_date", "meters").rows() == [
        ("B1", "N", date(2020, 3, 1), 1200),
        ("B2", "S", date(2021, 1, 1), 15),
    ]
    assert "register_bad_count" in codes(listing)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("asset_number,batch\n1,B1\n", "no column for operation_date"),
        ("batch,operation_date,size\nB1,2020-01-01,5\n", "size of each cohort"),
        ("asset_number,operation_date\n", "no rows"),
        ("asset_number,operation_date\n1,old\n2,older\n", "no readable operation_date"),
        (gzip.compress(PLAIN.encode())[:-12], "to its end"),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"Cannot use the register register: .*{cause}"):
        read(tmp_path, content)
