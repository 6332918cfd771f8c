import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from meterdx.history import History
from meterdx.settings import Settings
from meterdx.wording import notice
from meterdx.workspace import Workspace
from meterdx_cli.main import app
from tests.exports.samples import save

STORED = Path(__file__).parents[1] / "workspaces" / "format-1"


@pytest.fixture
def trained(tmp_path):
    """A workspace whose champion learned from export-0.csv, and not from later.csv."""
    workspace = Workspace.open(shutil.copytree(STORED, tmp_path / "trained"))
    history = History(workspace, Settings())
    history.add([save(tmp_path / "later.csv", "fault_date,fault_type\n2023-01-01,clock\n")])
    return workspace, history


def run(workspace, *arguments):
    result = CliRunner().invoke(app, [*arguments, "--workspace", str(workspace.root), "--json"])
    return json.loads(result.stdout), result.stderr


@pytest.mark.parametrize("name", ["export-0.csv", "later.csv"])
def test_forget_advises_a_rollback_only_if_the_champion_learned_from_it(trained, name):
    printed, said = run(trained[0], "forget", name)
    assert printed["forgotten"]["name"] == name
    assert ("rollback" in said) == (name == "export-0.csv")


def test_accept_takes_an_export_back(trained):
    workspace, history = trained
    later = history.exports()[1]
    history.set_aside([later.id], notice("doubt"))
    printed, _ = run(workspace, "accept", later.handle)
    assert (printed["records"], printed["accepted"]["accepted"]) == (281, True)
