"""What becomes of each row and each column."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from polars import Series

from meterdx.errors import InputError
from meterdx.exports import fold
from tests.exports.samples import CODES, HEADER, TOP, as_text, read, records, values


def lines(*rows):
    return "\n".join([TOP, *rows]) + "\n"


def test_spellings_of_a_category_become_one(tmp_path):
    makers = [
        "00588",
        "588",
        "588.0",
        "５８８",
        "Acme  Ltd",
        " ACME LTD",
        "Ａｃｍｅ Ltd",
        " ",
        "NULL",
    ]
    rows = [["manufacturer", "fault_date"], *([maker, "2023-01-01"] for maker in makers)]
    export = read(tmp_path, rows, diagnosing=True)
    assert export.rows["manufacturer"].to_list() == ["00588"] * 4 + ["Acme Ltd"] * 3 + [None] * 2
    assert export.written["manufacturer"].to_list() == makers


def test_fold_joins_spellings_and_nothing_else():
    assert fold(Series(["Straße", "STRASSE"])).n_unique() == 1
    assert fold(Series(["10", "100", "1", "1.5", "1.05", "0", "0A", "A", None])).n_unique() == 9


def test_each_problem_row_has_its_line_and_reason(tmp_path):
    good = [f"{n},1,b,2015-01-01,2023-01-01,clock" for n in range(10, 17)]
    bad = {
        "1,1,b,2015-01-01,,clock": "missing",
        "2,1,b,2015-01-01,tuesday,clock": "unreadable",
        "3,1,b,2015-01-01,2199-01-01,clock": "in the future",
        "4,1,b,2015-01-01,2014-01-01,clock": "before the service date",
        "5,1,b,2015-01-01,2023-01-01": "wrong number of cells",
        "6,1,b,c,2015-01-01,2023-01-01,": "wrong number of cells",
    }
    rows = read(tmp_path, lines(*good, "", *bad)).rows.filter(_status="rejected")
    assert rows["_line"].to_list() == list(range(10, 16))
    for reason, expected in zip(rows["_reason"], bad.values(), strict=True):
        assert expected in reason


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_file_cut_short_does_not_end_in_an_open_fault(tmp_path, end):
    text = lines("1,1,b,,2023-01-01,clock", "2,1,b,,2023-01-01,clock").replace("\n", end)
    assert read(tmp_path, text + "3,1,b,,2023-01-1").rows["_status"][2] == "rejected"


def test_blanks_are_kept(tmp_path):
    export = read(tmp_path, lines("1, ,,,2023-01-01,clock", "2,1,b,,2023-01-01,"))
    assert export.rows["_status"].to_list() == ["accepted", "open"]
    assert export.rows["manufacturer"].to_list() == [None, "1"]


@pytest.mark.parametrize(
    ("first", "second", "duplicates"),
    [
        ("7,1,b,,2023-01-01,clock", "7,01,B,,2023/1/1,Clock", 1),
        ("7,1,b,,2023-01-01,clock", "7,1,b,,2023-01-01,battery", 0),
        ("7,1,b,,2023-01-01 08:00,clock", "7,1,b,,2023-01-01 09:00,clock", 0),
        ("8.1E+15,1,b,,2023-01-01,clock",) * 2 + (0,),
        ("8000000042733340.0,1,b,,2023-01-01,clock",) * 2 + (0,),
        (",1,b,,2023-01-01,clock",) * 2 + (0,),
    ],
)
def test_duplicates(tmp_path, first, second, duplicates):
    counts = read(tmp_path, lines(first, second)).counts
    assert (counts["accepted"], counts["duplicate"]) == (2 - duplicates, duplicates)


CELLS = st.tuples(
    st.sampled_from(["1", "2", "", "8.1E+15"]),
    st.sampled_from(["a", "A", 'x"y', "p,q", "two\nlines"]),
    st.just("b"),
    st.sampled_from(["", "2015-01-01", "2024-01-01", "?"]),
    st.sampled_from(["2023-01-01", "2023-01-02", "", "never", "2199-01-01"]),
    st.sampled_from(["clock", ""]),
    st.just("spare"),
)


@settings(max_examples=20, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(st.lists(st.tuples(CELLS, st.sampled_from([6, 6, 6, 5, 7])), min_size=1, max_size=25))
def test_every_row_is_counted_once(tmp_path_factory, rows):
    content = [HEADER, *(cells[:width] for cells, width in rows)]
    export = read(tmp_path_factory.getbasetemp(), content, diagnosing=True)
    counts = dict(export.counts)
    assert counts.pop("rows") == sum(counts.values()) == export.written.height == len(rows)
    assert sum(export.reasons.values()) == counts["rejected"]
    ragged = export.reasons.get("the row has the wrong number of cells", 0)
    assert ragged == sum(width != 6 for _, width in rows)


def test_only_known_or_named_columns_are_read(tmp_path):
    truth = records()
    extra = ["DETECT_DATE", "ORG_NAME", "ORG_NO", "REPAIR_NOTE"]
    export = read(tmp_path, [extra + CODES, *(["2015-1-1", "North", "07", "x", *r] for r in truth)])
    assert values(export.rows) == truth
    assert export.rows["power_supply_unit"][0] == "07"
    assert export.ignored == ["DETECT_DATE", "ORG_NAME", "REPAIR_NOTE"]
    assert "REPAIR_NOTE" not in export.rows


def test_named_columns(tmp_path):
    text = "When,CAUSE,fault_type,Pipe size,state,厂家,batch\n2023-01-01,rust,x,2.5,TX,9,b\n"
    columns = {"fault_date": "when", "fault_type": "CAUSE", "numeric": ["pipe_size"]}
    export = read(tmp_path, text, {"columns": columns | {"categorical": ["STATE", "厂家"]}})
    row = export.rows.row(0, named=True)
    assert [row[name] for name in ("fault_type", "pipe_size", "STATE")] == ["rust", 2.5, "TX"]
    assert row["manufacturer"] == "9"
    assert "batch" not in row


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"categorical": ["Fault Type"]}, "is the fault type"),
        ({"categorical": ["故障类型"]}, "is the fault type"),
        ({"fault_type": "batch", "numeric": ["BATCH"]}, "is the fault type"),
        ({"manufacturer": "fault_type"}, "fault.type"),
        ({"categorical": ["colour"]}, "no column for colour"),
        ({"fault_type": "CAUSE"}, "no column for fault_type .'CAUSE'"),
        ({"categorical": ["batch"], "numeric": ["batch"]}, "named twice"),
        ({"categorical": ["_line"]}, "starting with a letter"),
    ],
)
def test_column_settings_that_cannot_work(tmp_path, columns, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, [HEADER, *records()], {"columns": columns})


@pytest.mark.parametrize("diagnosing", [False, True])
def test_a_column_that_the_model_uses_must_be_there(tmp_path, diagnosing):
    with pytest.raises(InputError, match="no column for fault_source"):
        read(tmp_path, [HEADER, *records()], required=["fault_source"], diagnosing=diagnosing)


def numbers(folder, cells, separator=",", decimal=None):
    text = as_text([["size", "fault_date"], *([cell, "2023-01-01"] for cell in cells)], separator)
    changes = {"columns": {"numeric": ["size"]}, "reading": {"decimal": decimal}}
    return read(folder, text, changes, diagnosing=True).rows["size"].to_list()


def test_numbers(tmp_path):
    assert numbers(tmp_path, ["1,5", "1.234,5", "1.234", "1 234"]) == [1.5, 1234.5, 1234, 1234]
    assert numbers(tmp_path, ["1.5", "1,234", "-2e3", "1.125"]) == [1.5, 1234, -2000, 1.125]
    assert numbers(tmp_path, ["0,75-", "(2,5)", "1-2"]) == [-0.75, -2.5, None]
    assert numbers(tmp_path, ["", "NaN", "inf", "1e999", "big", "3"]) == [None] * 5 + [3]


@pytest.mark.parametrize(
    ("cell", "separator", "comma"), [("1,234", ",", 1.234), ("1.234", ";", 1234)]
)
def test_a_number_that_could_be_either_is_refused(tmp_path, cell, separator, comma):
    with pytest.raises(InputError, match=r"reading\.decimal"):
        numbers(tmp_path, [cell], separator)
    assert numbers(tmp_path, [cell], separator, "comma") == [comma]
