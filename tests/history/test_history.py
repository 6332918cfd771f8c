import json
import os
import shutil
from pathlib import Path

import polars as pl
import pytest

from meterdx.errors import DamagedError, InputError
from meterdx.history import History
from meterdx.settings import Settings
from meterdx.workspace import Workspace
from tests.exports.samples import TOP

CLOCK, BATTERY = "1,m,b,,2023-01-01,clock", "1,m,b,,2023-01-01,battery"
OTHER = "2,m,b,,2023-01-05,"


def summary(workspace):
    return json.loads((workspace.history / "summary.json").read_text())


def test_an_empty_history(history):
    assert history.records().is_empty()
    assert history.rejected().is_empty()
    assert (history.counts()["records"], history.exports()) == (0, [])


def test_counts_summary_and_rejected_rows(workspace, history, export):
    history.add([export(CLOCK, CLOCK, OTHER, "3,m,b,,never,clock")])
    counts = history.counts()
    assert [counts[name] for name in ("accepted", "open", "duplicate", "rejected")] == [1] * 4
    assert history.rejected().rows() == [("day1.csv", 5, "3", "the fault date is unreadable")]
    expected = {"records": 1, "open": 1, "exports": 1, "newest_fault_date": "2023-01-05"}
    assert summary(workspace) == expected


def test_one_refused_export_stores_none(workspace, history, export):
    before = history.fingerprint()
    with pytest.raises(InputError, match=r"day2\.csv.*no column for batch"):
        history.add([export(CLOCK), export("2023-01-01,a", top="fault_date,fault_type")], ["batch"])
    assert history.fingerprint() == before
    assert not list(workspace.history.rglob("*.parquet"))


def test_a_column_that_a_register_supplies_is_not_required(history, export):
    path = export("2023-01-01,a", top="fault_date,fault_type")
    [receipt] = history.add([path], required=["batch"], supplied=["batch"])
    assert (receipt.new, receipt.path) == (1, str(path))


def test_forget_restores_and_naming_it_again_brings_it_back(workspace, history, export):
    first, second = export(CLOCK), export(BATTERY, OTHER)
    history.add([first])
    before, fingerprint = history.records(), history.fingerprint()
    history.add([second])
    first.unlink()
    assert history.fingerprint() != fingerprint
    history.forget(second.name)
    assert history.records().equals(before)
    assert (history.fingerprint(), summary(workspace)["open"]) == (fingerprint, 0)
    assert history.add([second])[0].corrected == 1


def test_forget_asks_which_of_two_with_one_name(history, export):
    history.add([export(CLOCK, name="daily.csv")])
    history.add([export(OTHER, name="daily.csv")])
    with pytest.raises(InputError, match="Several exports"):
        history.forget("daily.csv")
    history.forget(history.exports()[0].sha256[:12])
    assert history.records()["asset_number"].to_list() == ["2"]


def test_a_linked_records_file_never_changes(tmp_path, history, export):
    history.add([export(CLOCK)])
    os.link(history.records_path(), tmp_path / "run.parquet")
    history.add([export(BATTERY)])
    assert pl.read_parquet(tmp_path / "run.parquet")["fault_type"].to_list() == ["clock"]


def test_column_settings_can_change_after_the_files_are_gone(workspace, history, export):
    history.add([export(f"{CLOCK},TX", top=f"{TOP},state")])
    shutil.rmtree(workspace.inbox)
    workspace.inbox.mkdir()
    columns = {"categorical": ["state"], "numeric": ["size"], "fault_type": "CAUSE"}
    later = History(workspace, Settings().changed({"columns": columns}))
    assert later.fingerprint() != history.fingerprint()
    assert History(workspace, Settings(seed=5)).fingerprint() == history.fingerprint()
    later.add([export("2023-01-02,rust,OH,2", top="fault_date,CAUSE,state,size")])
    rows = later.records().select("state", "size", "fault_type").rows()
    assert rows == [("TX", None, "clock"), ("OH", 2.0, "rust")]
    assert history.records()["fault_type"].to_list() == ["clock", "rust"]


def test_a_date_order_can_be_mended_and_is_remembered(workspace, export):
    def under(order):
        return History(workspace, Settings().changed({"reading": {"date_order": order}}))

    under("day-first").add([export("1,m,b,,03/04/2023,clock")])
    orders = ("month-first", None)
    assert [under(order).records()["fault_date"][0].month for order in orders] == [3, 4]


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"[1")])
def test_what_can_be_rebuilt_is(workspace, history, export, damage):
    export(CLOCK, OTHER), export("nonsense")
    history.add_inbox(workspace.inbox)
    before, counts = history.records(), summary(workspace)
    for pattern in ("merged/*.json", "merged/*.parquet", "[irs]*.json"):
        for path in list(workspace.history.glob(pattern)):
            damage(path)
        history.add_inbox(workspace.inbox)
        assert (history.records().equals(before), summary(workspace)) == (True, counts)
    history.records_path().write_bytes(bytes(history.records_path().stat().st_size))
    assert history.records().equals(before)


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"[1")])
def test_a_lost_ledger_stops_everything_and_deletes_nothing(workspace, history, export, damage):
    history.add([export(CLOCK)])
    ledger = workspace.history / "ledger.json"
    backup = ledger.read_bytes()
    history.add([export(OTHER)])
    damage(ledger)
    files = set(workspace.history.rglob("*"))
    for command in (history.records, lambda: history.add([export(BATTERY, name="new.csv")])):
        with pytest.raises(DamagedError, match=r"ledger\.json is .* Restore it"):
            command()
    assert set(workspace.history.rglob("*")) == files
    ledger.write_bytes(backup)
    history.add([workspace.inbox / "new.csv"])
    assert len(list((workspace.history / "exports").iterdir())) == 3


def test_a_workspace_that_has_runs_never_starts_its_history_afresh(workspace, history, export):
    (run := workspace.runs / "00001").mkdir(parents=True)
    (run / "run.json").touch()
    with pytest.raises(DamagedError, match=r"ledger\.json is missing"):
        history.add([export(CLOCK)])


def test_a_lost_copy_is_named_and_can_be_mended_or_forgotten(workspace, history, export):
    paths = [export(CLOCK), export(BATTERY), export(OTHER)]
    history.add(paths)
    before = history.records()
    for path in (workspace.history / "exports").iterdir():
        path.write_bytes(b"torn")
    with pytest.raises(DamagedError, match=r"copy of day1\.csv"):
        history.add([export("3,m,b,,2023-01-05,")])
    history.add(paths)
    shutil.rmtree(workspace.history / "merged")
    assert history.records().equals(before)
    shutil.rmtree(workspace.history / "exports")
    for path in paths[:2]:
        with pytest.raises(DamagedError, match="is missing"):
            history.forget(path)
    history.forget(paths[2])
    assert history.records().is_empty()


@pytest.mark.long
def test_a_stop_at_any_write_loses_nothing(tmp_path, workspace, history, export, monkeypatch):
    history.add([export(CLOCK)])
    export(BATTERY, OTHER)
    stops, replace = [], Path.replace

    def keep_a_copy(draft, target):
        stops.append(shutil.copytree(workspace.root, tmp_path / f"stop{len(stops)}"))
        return replace(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", keep_a_copy)
        history.add_inbox(workspace.inbox)
    assert len(stops) > 5
    for stopped in map(Workspace.open, stops):
        with stopped.locked():
            resumed = History(stopped, Settings())
            assert resumed.records()["fault_type"].to_list() in (["clock"], ["battery", None])
            resumed.add_inbox(stopped.inbox)
        assert resumed.records().equals(history.records())
        assert summary(stopped) == summary(workspace)
        assert len(list(stopped.history.rglob("*"))) == len(list(workspace.history.rglob("*")))
