"""What earlier exports showed settles what a later one of their form cannot."""

from datetime import date

import polars as pl
import pytest

from meterdx.errors import InputError
from meterdx.exports import read_export
from meterdx.settings import Settings
from tests.exports.samples import read

TOP = "fault_date,size,fault_type\n"
SIZE = {"columns": {"numeric": ["size"]}}
UNCLEAR = TOP + "03/04/2024,1.234,a\n"


@pytest.fixture
def shown(tmp_path):
    return read(tmp_path, TOP + '23/03/2024,"1,5",a\n', SIZE).shown


def first(export):
    return export.rows.select("fault_date", "size").row(0)


def test_a_later_file_follows_and_shows_nothing_itself(tmp_path, shown):
    later = read(tmp_path, UNCLEAR, SIZE, remembered=[shown])
    assert first(later) == (date(2024, 4, 3), 1234)
    assert (later.shown.date_orders, later.shown.decimal) == ({}, None)
    again = read(tmp_path, UNCLEAR, SIZE, remembered=[later.recalled], diagnosing=True)
    assert first(again) == first(later)


def test_what_a_file_shows_or_the_settings_say_comes_first(tmp_path, shown):
    clear = read(tmp_path, UNCLEAR + "03/24/2024,1.5,a\n", SIZE, remembered=[shown])
    reading = {"reading": {"date_order": "month-first", "decimal": "point"}}
    told = read(tmp_path, UNCLEAR, SIZE | reading, remembered=[shown])
    assert first(clear) == first(told) == (date(2024, 3, 4), 1.234)
    with pytest.raises(InputError, match="either way round"):
        read(tmp_path, UNCLEAR, SIZE, remembered=[shown, clear.shown])


@pytest.mark.parametrize("change", [(",", "\t"), ("/", "-"), ("fault_date", "Failure date")])
def test_a_file_of_another_form_is_not_settled(tmp_path, shown, change):
    with pytest.raises(InputError, match="either way round"):
        read(tmp_path, UNCLEAR.replace(*change), SIZE, remembered=[shown])


def test_faults_to_diagnose_need_not_have_every_column(tmp_path, shown):
    listed = "fault_date,size,crew\n03/04/2024,1.234,x\n"
    export = read(tmp_path, listed, SIZE, remembered=[shown], diagnosing=True)
    assert first(export) == (date(2024, 4, 3), 1234)


@pytest.mark.parametrize(("size", "meant"), [("1.234", 1234), (1.234, 1.234)])
def test_text_in_a_frame_follows_but_a_number_is_a_number(shown, size, meant):
    frame = pl.DataFrame({"fault_date": ["03/04/2024"], "size": [size]})
    export = read_export(frame, Settings().changed(SIZE), diagnosing=True, remembered=[shown])
    assert first(export) == (date(2024, 4, 3), meant)


def test_the_encoding_is_remembered(tmp_path):
    top = "故障日期,故障类型,备注\n2024-01-01,电池故障,现场检查后已经更换电能表".encode("gbk")
    shown = read(tmp_path, top).shown
    with pytest.raises(InputError, match=r"reading\.encoding"):
        read(tmp_path, top + b"\xb1\n")
    export = read(tmp_path, top + b"\xb1\n", remembered=[shown])
    assert export.rows["fault_type"][0] == "电池故障"
    assert "line 2" in export.notes[1]
