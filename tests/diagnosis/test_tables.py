from datetime import date

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import meterdx
from tests.fleet import easy_export, opened

FORMS = {
    "pandas": pl.DataFrame.to_pandas,
    "indexed": lambda frame: frame.to_pandas().set_index("asset_number"),
    "nullable": lambda frame: frame.to_pandas().convert_dtypes(),
    "categories": lambda frame: frame.to_pandas().astype({"manufacturer": "category"}),
    "pandas' dicts": lambda frame: frame.to_pandas().to_dict("records"),
    "arrow": pl.DataFrame.to_arrow,
    "batch": lambda frame: frame.to_arrow().combine_chunks().to_batches()[0],
    "lazy": pl.DataFrame.lazy,
    "dicts": pl.DataFrame.to_dicts,
    "sparse": lambda frame: [{k: v for k, v in row.items() if v} for row in frame.to_dicts()],
    "more fields": lambda frame: [row | {"customer": {"id": [7]}} for row in frame.to_dicts()],
    "columns": lambda frame: frame.to_dict(as_series=False),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_table_gives_the_same_list(champion, form):
    export = opened(easy_export(6))
    export[0, "manufacturer"] = export[1, "operation_date"] = None
    assert champion.diagnose(FORMS[form](export)).equals(champion.diagnose(export))


def test_one_record_and_none(champion):
    export = easy_export(1)
    assert champion.diagnose(export.row(0, named=True)).equals(champion.diagnose(export))
    assert champion.diagnose([]).drop("ticket_number").equals(champion.diagnose(export).clear())


@pytest.mark.parametrize("form", [list, pd.DataFrame])
def test_mixed_values_and_long_numbers_are_kept(champion, form):
    first = easy_export(1).row(0, named=True)
    rows = [
        first | {"asset_number": 10**21 + 7, "manufacturer": 588, "fault_date": "2024-03-01"},
        first | {"asset_number": None, "manufacturer": "Acme"},
    ]
    table = champion.diagnose(form(rows))
    assert table["asset_number"].to_list() == ["1000000000000000000007", None]
    assert table["manufacturer"].to_list() == ["588", "Acme"]
    assert table["fault_date"].to_list() == [date(2024, 3, 1), first["fault_date"]]
    assert not table["note"].str.contains("new").any()


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (7, "Cannot use a value of type int"),
        ([{"a": 1}, "b"], "Record 2"),
        ([easy_export(1).to_dicts()[0] | {"batch": {"a": 1}}], "'batch'"),
        ({"a": [1], "b": []}, "differ in length"),
        (pa.table([[1], [2]], names=["a", "a"]), "two columns named 'a'"),
    ],
)
def test_what_is_no_table_is_refused(champion, table, cause):
    with pytest.raises(meterdx.InputError, match=cause):
        champion.diagnose(table)
