"""What can be rebuilt is. Anything else stops the command, names the file, and is left alone."""

import pytest

import meterdx
from meterdx.errors import DamagedError
from meterdx.releasing.by_hand import promote
from meterdx.reporting.status import status
from meterdx.runs.releases import Decision
from meterdx.workspace import Workspace
from tests import pipeline
from tests.fleet import day
from tests.pipeline import settings_with


def cut(path):
    path.write_bytes(path.read_bytes()[:40])


def remove(path):
    path.unlink()


@pytest.mark.parametrize("damage", [cut, remove])
def test_without_its_releases_a_workspace_stops_until_a_champion_is_named(root, damage):
    damage(root / "releases.json")
    with pytest.raises(DamagedError, match=r"releases\.json.*meterdx promote"):
        pipeline.completed(root, day(1), settings_with())
    promote(Workspace.open(root), "1")
    assert meterdx.load(root).id.startswith("00001")


@pytest.mark.parametrize("damage", [cut, remove])
@pytest.mark.parametrize("name", ["candidate/linear/model.onnx", "candidate/card.json", "run.json"])
def test_a_damaged_champion_is_named_and_can_be_replaced(root, name, damage):
    (path,) = root.glob(f"runs/*/{name}")
    damage(path)
    with pytest.raises(DamagedError, match=rf"{path.name}.*train --force"):
        meterdx.load(root)
    with pytest.raises(DamagedError, match=path.name):
        pipeline.completed(root, day(1), settings_with())
    assert pipeline.completed(root, None, settings_with(), force=True).get(Decision).promoted


@pytest.mark.parametrize("name", ["evaluate", "report", "complete"])
def test_a_damaged_result_is_worked_out_again(root, name):
    cut(*root.glob(f"runs/*/stages/{name}.json"))
    assert pipeline.completed(root, None, settings_with()).complete


@pytest.mark.parametrize("damage", [cut, remove])
@pytest.mark.parametrize("name", ["run.json", "trial/train.parquet", "trial/linear/evidence.npz"])
def test_an_unfinished_run_with_a_damaged_file_is_not_built_on(root, name, damage):
    run = pipeline.evaluated(root, day(1), settings_with())
    damage(run.folder / name)
    assert status(Workspace.open(root))["champion"]
    assert pipeline.completed(root, None, settings_with()).get(Decision).promoted
