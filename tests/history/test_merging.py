import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meterdx.history import History
from meterdx.settings import Settings
from meterdx.workspace import Workspace
from tests.exports.samples import HEADER, as_text, save
from tests.history.conftest import merged


def row(asset, kind="clock", day="2023-01-01", maker="m"):
    return f"{asset},{maker},b,2015-01-01,{day},{kind}"


def types(history):
    return history.records()["fault_type"].to_list()


def types_after(*exports):
    return merged(*exports).records["fault_type"].to_list()


STEADY = [row(n) for n in range(11, 16)]
NEWER = row(20, day="2023-01-02")


def test_a_correction_replaces_the_record_and_its_origin(history, export):
    history.add([export(row(1), row(2))])
    [receipt] = history.add([export(row(3), row(2), row("001", "battery", maker="n"))])
    assert (receipt.new, receipt.corrected) == (1, 1)
    assert history.records().select("manufacturer", "fault_type", "_file", "_line").rows() == [
        ("n", "battery", "day2.csv", 4),
        ("m", "clock", "day1.csv", 3),
        ("m", "clock", "day2.csv", 2),
    ]


@pytest.mark.parametrize("spelling", ["0012345", "12345.0", '"12,345"', '="12345"', "12345\t"])
def test_an_asset_number_is_known_in_a_spreadsheets_spelling(spelling):
    records = merged([row(12345)], [row(spelling, "battery")]).records
    assert records.select("asset_number", "fault_type").rows() == [("12345", "battery")]


def test_a_blank_erases_nothing_and_an_open_fault_is_confirmed():
    found = merged([row(1), row(2, "")], [row(1, "", maker=""), row(2, "battery")])
    assert found.records.select("manufacturer", "fault_type").rows() == [
        ("m", "clock"),
        ("m", "battery"),
    ]
    assert [found.steps[1].counts[name] for name in ("confirmed", "corrected")] == [1, 0]


def test_records_that_share_asset_and_date_stay_apart():
    first = [row(1), row(1, ""), row(1, "display")]
    second = [row(1, "display"), row(1, "battery"), row(1)]
    assert types_after(first, second, [row(1)]) == ["clock", "battery", "display"]


def test_times_of_day_keep_faults_apart_and_a_bare_date_still_matches():
    assert types_after(
        [row(1, day="2023-01-01 08:00:31")],
        [row(1, "battery", day="2023-01-01 17:00")],
        [row(1, "battery"), row(1)],
        [row(1, day="2023/1/1 8:00")],
        [row(1, "display", day="2023-01-01 17:00")],
    ) == ["clock", "display"]


@pytest.mark.parametrize("asset", ["8.1E+15", "", "unknown"])
def test_records_without_identity_are_not_doubled(asset):
    later = [*[row(asset)] * 3, row(asset, "battery")]
    assert types_after([row(asset)] * 2, later) == ["clock"] * 3 + ["battery"]


@pytest.mark.parametrize("step", [1, -1])
def test_a_dump_that_a_spreadsheet_damaged_is_not_counted_again(step):
    whole = ["0001164115433906158532", "0001164115433906158533"]
    dumps = [[*map(row, whole)], [row("1.16412E+18")] * 2][::step]
    assert merged(*dumps).records["asset_number"].to_list() == whole


def test_a_stale_dump_does_not_undo_a_correction(history, export):
    history.add([export(row(1), *STEADY[:4]), export(row(1, "battery"))])
    [receipt] = history.add([export(row(1), *STEADY[:4], row(9, day="2022-12-01"))])
    assert (receipt.new, receipt.corrected, types(history)[0]) == (1, 0, "battery")
    assert "older than a correction" in receipt.message


def test_an_older_dump_that_was_never_seen_does_not_undo_a_newer_one(history, export):
    history.add([export(row(1, "battery"), *STEADY, NEWER, at=86_400)])
    history.add([export(row(1), *STEADY, at=0)])
    assert types(history)[0] == "battery"


@pytest.mark.parametrize(
    "third",
    [
        [row(1)],
        [row(1), *STEADY, NEWER],
        [row(1), *STEADY, NEWER, row(21, day="2023-01-03")],
        [row(1, "display"), *STEADY],
    ],
    ids=["taken back alone", "in the same dump", "in a newer dump", "in an old period"],
)
def test_a_real_correction_always_applies(third):
    kinds = types_after([row(1), *STEADY], [row(1, "battery"), *STEADY, NEWER], third)
    assert kinds[0] == third[0].split(",")[-1]


def test_the_first_spelling_stays():
    last = [row(2, "HARDWARE"), row(1, "software")]
    assert types_after([row(1, "Hardware")], [row(1, "Software")], last) == ["Software", "Hardware"]


EXPORTS = st.lists(
    st.lists(
        st.tuples(
            st.sampled_from(["1", "2", "3", "", "8.1E+15"]),
            st.sampled_from(["m", "M", "n", ""]),
            st.just("b"),
            st.just(""),
            st.sampled_from(["2023-01-01", "2023-01-01 08:00", "2023-01-01 09:00", "2023-01-02"]),
            st.sampled_from(["clock", "battery", ""]),
        ),
        min_size=1,
        max_size=8,
    ),
    min_size=1,
    max_size=3,
)


@pytest.mark.long
@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(EXPORTS)
def test_twice_equals_once_and_a_rebuild_equals_both(tmp_path_factory, exports):
    folder = tmp_path_factory.mktemp("twice")
    workspace = Workspace.create(folder / "work")
    history = History(workspace, Settings())
    paths = [save(folder / f"{n}.csv", [HEADER, *rows]) for n, rows in enumerate(exports)]
    for path in paths:
        history.add([path])
    once = history.records()

    assert {receipt.outcome for receipt in history.add(paths)} == {"known"}
    last = history.exports()[-1].name
    again = as_text([HEADER, *exports[int(last[0])]], ";")
    [receipt] = history.add([save(folder / "again.csv", again)])
    assert (receipt.new, receipt.corrected) == (0, 0)
    assert history.records().equals(once)

    shutil.rmtree(workspace.history / "merged")
    assert history.records().equals(once)
