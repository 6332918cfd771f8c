"""The short cuts for a few values change no result."""

from datetime import date

import polars as pl
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from meterdx.exports import values
from meterdx.exports.assets import identity, read_assets
from meterdx.exports.dates import read_dates

PIECES = [
    "0",
    "000",
    "1",
    "588",
    ".",
    ",",
    "-",
    " ",
    "\n",
    "'",
    "=",
    "e",
    "E+",
    "n",
    "A",
    "/",
    "无",
]
TEXTS = st.lists(st.sampled_from([*PIECES, "null", "none", "1" * 15, "ß", "１"]), max_size=4)
DAYS = st.sampled_from(["2025-03-04", "2025-02-30", "1900-01-01", "1999-12-31", "9999-12-31"])
CLOCKS = st.sampled_from(["", " 00:00:00", " 13:05", "T01:02:03.5Z", "T23:59:00+08:00", " 25:61"])
QUICK = settings(
    max_examples=40, derandomize=True, deadline=None, database=None, phases=[Phase.generate]
)


def few_and_many(cells):
    return pl.Series(cells, dtype=pl.String), pl.Series(cells * 99 + [" "], dtype=pl.String)


@QUICK
@given(st.lists(st.none() | TEXTS.map("".join), min_size=1, max_size=2))
def test_text(cells):
    few, many = few_and_many(cells)
    for read in (
        values.plain,
        values.spelled,
        values.fold,
        values.read_text,
        read_assets,
        identity,
    ):
        assert read(few).to_list() == read(many).to_list()[: len(few)]


@QUICK
@given(st.lists(st.none() | st.tuples(DAYS, CLOCKS).map("".join), min_size=1, max_size=2))
def test_dates(cells):
    few, many = (read_dates(each, "", date(2026, 1, 1)) for each in few_and_many(cells))
    for column in (0, 1):
        assert few.read("day-first")[column].equals(many.read("day-first")[column][: len(cells)])
    assert few.minutes.equals(many.minutes[: len(cells)])
