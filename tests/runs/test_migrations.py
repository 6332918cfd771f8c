import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import meterdx
from meterdx.diagnosis.track_record import score
from meterdx.history import History
from meterdx.releasing.by_hand import rollback
from meterdx.reporting.status import status
from meterdx.stages.pipeline import refresh_latest
from meterdx.workspace import FORMAT, Workspace
from tests import pipeline

# Written once by the meterdx of each format, and never changed.
STORED = Path(__file__).parents[1] / "workspaces"
BLEND = {
    "columns": {"categorical": ["communication_mode", "manufacturer", "batch"], "numeric": ["load"]}
}


def opened(name, tmp_path):
    return Workspace.open(shutil.copytree(STORED / name, tmp_path / "workspace"))


def assert_diagnoses(workspace, name, column="p_clock"):
    expected = pl.read_csv(STORED / f"{name}-diagnoses.csv")
    table = meterdx.load(workspace.root).diagnose(STORED / f"{name}-diagnoses.csv")
    assert table["p_clock"].to_list() == pytest.approx(expected[column].to_list(), abs=1e-4)
    assert column != "p_clock" or table["diagnosis"].equals(expected["diagnosis"])


@pytest.mark.parametrize(
    ("name", "changes", "records", "diagnosed"),
    [("format-1", {}, 300, 20), ("format-1-blend", BLEND, 640, 40)],
)
def test_a_stored_workspace_opens_whole_and_retrains(name, changes, records, diagnosed, tmp_path):
    workspace = opened(name, tmp_path)
    settings = pipeline.settings_with("linear,trees,blend", **changes)
    log = json.loads(workspace.releases.read_bytes())["log"]
    assert_diagnoses(workspace, name)
    assert workspace.format == FORMAT
    keys = ("at", "action", "run", "reason", "previous")
    decisions = status(workspace)["decisions"]
    assert [[d[key] for key in keys] for d in decisions] == [[d[key] for key in keys] for d in log]
    held = History(workspace, settings).records()
    assert held.height == records
    assert score(workspace, held, settings.fault_types).kept == diagnosed

    newest = max(workspace.runs.iterdir())
    assert pipeline.completed(workspace.root, None, settings).folder > newest


def test_a_workspace_of_this_format_gives_what_it_gave_when_it_was_stored(tmp_path):
    assert_diagnoses(opened(f"format-{FORMAT}", tmp_path), f"format-{FORMAT}")


def test_an_earlier_champion_can_be_rolled_back_to(tmp_path):
    workspace = opened("format-1-blend", tmp_path)
    rollback(workspace)
    refresh_latest(workspace)
    assert_diagnoses(workspace, "format-1-blend", "earlier_p_clock")
    assert pl.read_csv(workspace.latest / "work-list.csv").height == 20


def test_labels_that_were_held_back_are_set_aside_by_the_next_run(tmp_path):
    workspace = opened("format-1-blend", tmp_path)
    settings = pipeline.settings_with(**BLEND)
    pipeline.taken(workspace.root, None, settings)
    assert [bool(e.set_aside) for e in History(workspace, settings).exports()] == [0, 0, 1]


def test_a_migration_that_is_killed_after_any_write_loses_nothing(tmp_path, monkeypatch):
    workspace, swap, writes = opened("format-1-blend", tmp_path), Path.replace, []

    def killed_after_a_new_write(draft, target):
        swap(draft, target)
        if target not in writes:
            writes.append(target)
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", killed_after_a_new_write)
        while workspace.format < FORMAT:
            with pytest.raises(KeyboardInterrupt):
                status(workspace)
    assert len(writes) >= 5
    assert_diagnoses(workspace, "format-1-blend")
    assert len(status(workspace)["decisions"]) == 3


def test_a_stored_setting_that_no_longer_exists_is_passed_over(tmp_path):
    workspace = opened("format-1", tmp_path)
    (path,) = workspace.runs.glob("*/run.json")
    manifest = json.loads(path.read_bytes())
    manifest["settings"]["training"]["gone"] = manifest["settings"]["gone"] = 1
    path.write_text(json.dumps(manifest))
    assert_diagnoses(workspace, "format-1")


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "workspace.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(meterdx.InputError, match="Upgrade meterdx"):
        meterdx.load(tmp_path)
