from pathlib import Path

import pytest

from flows.server.forms import checked
from meterdx.errors import InputError
from meterdx.workspace import Workspace


@pytest.fixture
def form(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "a.csv").touch()
    return {"workspace": Workspace.create("fleet").root, "export": Path("a.csv")}


def test_pasted_paths_mean_what_was_meant(form, tmp_path):
    typed = {
        "output": Path("~/list.xlsx"),
        "exports": [Path("a.csv\n"), Path(), Path(' "a.csv"')],
        "config": Path(),
        "models": " linear\n",
    }
    assert checked(form | typed, None) == {
        "workspace": tmp_path / "fleet",
        "export": tmp_path / "a.csv",
        "output": tmp_path / "home" / "list.xlsx",
        "exports": [tmp_path / "a.csv"] * 2,
        "config": None,
        "models": "linear",
    }


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"workspace": Path("flet")}, "no workspace at {here}/flet on"),
        ({"workspace": Path(" ")}, "workspace is blank"),
        ({"output": Path(r"C:\Users\li\list.xlsx")}, "Windows path"),
        ({"output": Path(r"\\files\lists\list.xlsx")}, "Windows path"),
        ({"exports": [Path("b.csv")]}, "no file or folder {here}/b.csv on"),
        ({"models": "tree"}, "nearest is 'trees'"),
    ],
)
def test_a_mistake_is_named_and_makes_nothing(form, tmp_path, typed, message):
    with pytest.raises(InputError) as raised:
        checked(form | typed, str(form["workspace"]))
    assert message.format(here=tmp_path) in str(raised.value)
    assert {path.name for path in tmp_path.iterdir()} == {"a.csv", "fleet"}


def test_a_work_pools_first_run_may_make_its_deployments_workspace(form, tmp_path):
    assert checked({"workspace": Path("new")}, "new") == {"workspace": tmp_path / "new"}
