"""The same records, however they were saved."""

import csv
import gzip
from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from meterdx.errors import InputError
from meterdx.exports import find_exports, read_export, splitting, text
from meterdx.settings import Settings
from tests.exports.samples import (
    CHINESE,
    CODES,
    HEADER,
    TOP,
    as_gzip,
    as_parquet,
    as_text,
    as_xls,
    as_xlsx,
    read,
    records,
    values,
)

SPELLINGS = [
    "%Y-%m-%d",
    "%d.%m.%Y",
    "%m/%d/%Y",
    "%Y%m%d",
    "%Y年%m月%d日",
    "%d-%b-%y",
    "%Y-%m-%d 上午 12:00:0",
    "%Y-%m-%dT00:00:00Z",
]


@settings(max_examples=25, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(
    seed=st.integers(0, 99),
    header=st.sampled_from([HEADER, CHINESE, CODES, [f" {n.title()} " for n in HEADER]]),
    order=st.permutations(range(len(HEADER))),
    spelling=st.sampled_from(SPELLINGS),
    code=st.sampled_from(["{}", "'{}", "{}.0", " {} "]),
    titles=st.sampled_from([[], [["故障清单"], []], [['The "daily" list; all units, by date']]]),
    between=st.sampled_from(["nothing", "blank", "empty cells", "page"]),
    separator=st.sampled_from(",;\t|，"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    form=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gb18030", "gzip", "xlsx", "xls"]),
)
def test_any_mix_of_forms_gives_the_same_records(
    tmp_path_factory,
    seed,
    header,
    order,
    spelling,
    code,
    titles,
    between,
    separator,
    end,
    quoting,
    form,
):
    truth = records(seed=seed)
    body = [
        [asset, code.format(maker), batch, start.strftime(spelling), day.strftime(spelling), kind]
        for asset, maker, batch, start, day, kind in truth
    ]
    top, *body = [[row[at] for at in order] for row in [header, *body]]
    gap = {"nothing": [], "blank": [[]], "empty cells": [[""] * 6], "page": [*titles, top]}[between]
    rows = [*titles, top, *body[:5], *gap, *body[5:]]
    written = as_text(rows, separator, end, quoting)
    makers = {
        "gzip": lambda: gzip.compress(written.encode()),
        "xlsx": lambda: as_xlsx([["Notes"]], rows),
        "xls": lambda: as_xls(rows),
    }
    content = makers[form]() if form in makers else written.encode(form)

    export = read(tmp_path_factory.getbasetemp(), content)

    assert values(export.rows) == truth
    assert export.counts["accepted"] == len(truth)
    assert export.rows["_line"][-1] == len(rows)


@pytest.mark.parametrize("form", [as_xlsx, as_xls, as_parquet, as_gzip])
def test_typed_cells(tmp_path, form):
    truth = records()
    typed = [[row[0], float(row[1]), *row[2:]] for row in truth]
    assert values(read(tmp_path, form([HEADER, *typed])).rows) == truth


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16-le"])
def test_western_text(tmp_path, encoding):
    truth = records(types=["Zähler gestört", "Écran éteint"])
    assert values(read(tmp_path, as_text([HEADER, *truth]).encode(encoding)).rows) == truth


@pytest.mark.parametrize("kind", ["é", "€5", "Ⅱ类", "→"])
def test_a_lone_symbol_in_utf8(tmp_path, kind):
    export = read(tmp_path, [HEADER, *records(1, types=[kind])])
    assert export.written["fault_type"][0] == kind


def test_encoding_that_shows_only_late(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "SAMPLE_BYTES", 500)
    truth = records(40, types=["clock"]) + records(9, seed=1)
    assert values(read(tmp_path, as_text([HEADER, *truth]).encode("gb18030")).rows) == truth


def test_encoding_can_be_set(tmp_path):
    truth = records(types=["сбой часов"])
    content = as_text([HEADER, *truth]).encode("cp1251")
    assert values(read(tmp_path, content, {"reading": {"encoding": "cp1251"}}).rows) == truth
    with pytest.raises(InputError, match="line 2 is not utf-8"):
        read(tmp_path, content, {"reading": {"encoding": "utf-8"}})
    with pytest.raises(InputError, match="unknown encoding"):
        read(tmp_path, content, {"reading": {"encoding": "morse"}})


@pytest.mark.parametrize(
    ("encoding", "types"),
    [("big5", ["電池故障", "顯示故障"]), ("cp1250", ["błąd zegara", "poškozený"])],
)
def test_other_encodings(tmp_path, encoding, types):
    truth = records(types=types)
    assert values(read(tmp_path, as_text([HEADER, *truth]).encode(encoding)).rows) == truth


@pytest.mark.parametrize("encoding", ["gb18030", "utf-8"])
def test_a_cut_character_garbles_nothing_else(tmp_path, encoding):
    text = as_text([[*HEADER, "note"], *([*row, "已换"] for row in records())])
    content = text.encode(encoding).replace("换".encode(encoding), "换".encode(encoding)[:1], 1)
    with pytest.raises(InputError, match=r"reading\.encoding"):
        read(tmp_path, content)
    export = read(tmp_path, content, {"reading": {"encoding": encoding}})
    assert values(export.rows) == records()
    assert "line 2" in export.notes[-1]


def test_utf8_is_not_garbled_by_a_setting_meant_for_other_files(tmp_path):
    export = read(tmp_path, [HEADER, *records()], {"reading": {"encoding": "gb18030"}})
    assert values(export.rows) == records()


def test_records_that_run_over_two_sheets(tmp_path):
    truth = records()
    summary = [["fault_type", "count"], ["计量超差", 3]]
    export = read(tmp_path, as_xlsx([HEADER, *truth[:7]], summary, [[], CHINESE, *truth[7:]]))
    assert values(export.rows) == truth
    assert export.rows.select("_file", "_line").row(7) == ("export[1].csv [S2]", 3)
    assert "'S1'" in export.notes[0]


@pytest.mark.parametrize("block", [60, 10_000])
def test_stray_quotes_and_line_breaks_lose_no_row(tmp_path, monkeypatch, block):
    monkeypatch.setattr(splitting, "BLOCK_BYTES", block)
    monkeypatch.setattr(splitting, "OVERLAP_BYTES", 90)
    batches = ['5" case', '"two\nlines"', '"never closed', '"a ""b"", c"', "plain"] * 3
    lines = [f"{n},1,{batch},,2023-01-02,clock" for n, batch in enumerate(batches, 1)]
    rows = read(tmp_path, "\n".join([TOP, *lines])).rows
    expected = ['5" case', "two lines", '"never closed', 'a "b", c', "plain"]
    assert rows["batch"].to_list() == expected * 3
    assert rows["_line"].to_list() == [n for n in range(2, 20) if n % 6 != 4]


@pytest.mark.parametrize(("opens", "closes"), [(2, 2), (5, 5), (2, 5), (5, 1)])
@pytest.mark.parametrize("distance", [1, 30])
def test_two_stray_quotes_never_swallow_records(tmp_path, opens, closes, distance):
    rows = [[str(n), "1", "b", "", "2023-01-02", "clock"] for n in range(40)]
    rows[3][opens], rows[3 + distance][closes] = '"no display', 'gap of 5"'
    with pytest.raises(InputError, match="quote on line 5 is not closed"):
        read(tmp_path, "\n".join([TOP, *map(",".join, rows)]))


def test_a_story_with_commas_dates_and_line_breaks_is_one_cell(tmp_path):
    story = "Called,\n2023-01-02, dark, cold, wet, dead, gone, lost\nback on, 2023-01-03, yes"
    export = read(
        tmp_path, [["first", *HEADER, "last"], *([story, *row, story] for row in records(3))]
    )
    assert values(export.rows) == records(3)


def test_quotes_that_were_not_doubled(tmp_path):
    lines = ['"1","OOO "Bolt"","","","2023-01-02","a"', '2,"a" or "b",,,2023-01-02,a']
    rows = read(tmp_path, "\n".join([TOP, *lines])).rows
    assert rows["manufacturer"].to_list() == ['OOO "Bolt"', '"a" or "b"']


@pytest.mark.parametrize("form", [as_text, as_xlsx])
def test_a_header_of_two_rows(tmp_path, form):
    top = [[CHINESE[0], "设备", None, None, "故障", None], [None, *CHINESE[1:]]]
    assert values(read(tmp_path, form([*top, *records()])).rows) == records()


def test_a_separator_after_every_row_and_a_total(tmp_path):
    truth = records()
    rows = [HEADER, ["----"] * 6, *([*row, ""] for row in truth), ["Total", 12]]
    assert values(read(tmp_path, rows).rows) == truth


def test_a_header_in_two_languages(tmp_path):
    truth = records()
    assert values(read(tmp_path, [CHINESE, CODES, *truth]).rows) == truth


def test_a_second_header_in_another_order_is_refused(tmp_path):
    swapped = [HEADER[0], HEADER[2], HEADER[1], *HEADER[3:]]
    with pytest.raises(InputError, match="line 14 is a second header"):
        read(tmp_path, [HEADER, *records(), swapped, *records(seed=1)])


def test_a_frame_keeps_every_row_whatever_its_types():
    frame = pl.DataFrame(
        {
            "Asset No": [17, None, None],
            "manufacturer": [588.0, float("nan"), None],
            "batch": pl.Series(["a", "A", None], dtype=pl.Categorical),
            "fault_date": [datetime(2023, 1, 2, 23, 30), datetime(2023, 1, 3), None],
            "readings": [[1], [2], None],
            "photo": [b"\xff", b"", None],
        }
    ).with_columns(pl.col("fault_date").dt.replace_time_zone("America/Lima"))
    assert values(read_export(frame, Settings(), diagnosing=True).rows) == [
        ["17", "588", "a", None, date(2023, 1, 2), None],
        [None, None, "a", None, date(2023, 1, 3), None],
        [None] * 6,
    ]
    assert read_export(frame.clear(), Settings(), diagnosing=True).counts["rows"] == 0


def test_folders_give_their_exports_in_natural_order(tmp_path):
    (tmp_path / "later").mkdir()
    with pytest.raises(InputError, match="holds no exports"):
        find_exports([tmp_path])
    wanted = ["day2.CSV", "day10.csv.gz", "later/a.xlsx"]
    for name in [*wanted, "~$a.xlsx", ".~lock.a.csv#", "README.md"]:
        (tmp_path / name).touch()
    assert find_exports([tmp_path]) == [tmp_path / name for name in wanted]
    with pytest.raises(InputError, match="no file or folder"):
        find_exports([tmp_path / "absent.csv"])


@pytest.mark.parametrize("separator", "^\x01")
def test_a_file_that_starts_like_a_zlib_stream_is_read_as_text(tmp_path, separator):
    text = "x,fault_date,fault_type\n1,2024-01-31,clock\n".replace(",", separator)
    (path := tmp_path / "x.csv").write_text(text)
    assert read_export(path, Settings()).rows["fault_type"].to_list() == ["clock"]
