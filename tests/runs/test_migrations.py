import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import meterdx
from meterdx.history import History
from meterdx.reporting.status import status
from meterdx.stages.release import rollback
from meterdx.workspace import FORMAT, Workspace
from tests import pipeline
from tests.fleet import easy_export

# Written once by the meterdx of each format, and never changed.
STORED = Path(__file__).parents[1] / "workspaces"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_workspace_of_each_format_opens_whole(version, tmp_path):
    root = shutil.copytree(STORED / f"format-{version}", tmp_path / "workspace")
    workspace, settings = Workspace.open(root), pipeline.settings_with("linear,trees,blend")
    expected = pl.read_csv(STORED / f"format-{version}-diagnoses.csv")
    table = meterdx.load(root).diagnose(STORED / f"format-{version}-diagnoses.csv")
    assert table["diagnosis"].equals(expected["diagnosis"])
    assert table["p_clock"].to_list() == pytest.approx(expected["p_clock"].to_list(), abs=1e-4)
    assert status(workspace)["records"] == 280
    assert History(workspace, settings).records().height == 300

    run = pipeline.completed(root, easy_export(340)[280:], settings)
    assert run["release"]["promoted"]
    assert run["monitor"]["track_record"]["confirmed"] == 20
    assert rollback(workspace)["run"] == run["release"]["previous"]


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "workspace.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(meterdx.InputError, match="Upgrade meterdx"):
        meterdx.load(tmp_path)
